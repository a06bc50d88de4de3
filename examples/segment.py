"""Splits Chinese sentences into words with LAC, in one ragged batch that needs no padding."""

import argparse
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import proa
from sentences import read_sentences

SAMPLE_SENTENCES = ("今天天气很好", "我们坐火车去北京", "他在图书馆学习自然语言处理")
UNKNOWN_CHARACTER = "OOV"
# A tag's last letter places a character in its word: it begins it, or is a word by itself.
FIRST_IN_WORD = ("B", "S")


class Segmenter:
    def __init__(self, model: Path, dictionaries: Path, threads: int | None) -> None:
        self._engine = proa.load(model, threads=threads)
        if [info.lod_level for info in self._engine.inputs] != [1]:
            raise ValueError(f"{model} is not a segmenter: its inputs are {self._engine.inputs}")
        self._ids = {text: int(id) for id, text in _read_pairs(dictionaries / "word.dic")}
        if UNKNOWN_CHARACTER not in self._ids:
            raise ValueError(f"{dictionaries / 'word.dic'} has no entry {UNKNOWN_CHARACTER}")
        self._plain_forms = dict(_read_pairs(dictionaries / "q2b.dic"))
        tags = _read_pairs(dictionaries / "tag.dic")
        self._opening_tags = [int(id) for id, tag in tags if tag.endswith(FIRST_IN_WORD)]

    def split(self, sentences: Sequence[str]) -> list[list[str]]:
        batch = proa.Ragged.from_sequences(
            [[self._id_of(character)] for character in sentence] for sentence in sentences
        )
        (tags,) = self._engine.run({self._engine.inputs[0].name: batch}).values()
        words = []
        for sentence, own in zip(sentences, tags, strict=True):
            starts = np.flatnonzero(np.isin(own, self._opening_tags)).tolist()
            cuts = sorted({0, *starts, len(sentence)})
            words.append([sentence[start:end] for start, end in pairwise(cuts)])
        return words

    def _id_of(self, character: str) -> int:
        plain = self._plain_forms.get(character, character)
        return self._ids.get(plain, self._ids[UNKNOWN_CHARACTER])


def _read_pairs(file: Path) -> list[tuple[str, str]]:
    # Not splitlines(), which also breaks at characters that a dictionary may list.
    rows = (line.partition("\t") for line in file.read_text(encoding="utf-8").split("\n"))
    return [(key, value) for key, tab, value in rows if tab]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="the folder of LAC's segmentation model")
    add("--dictionaries", type=Path, help="where its .dic files are (default: that folder)")
    add("--file", type=Path, help="the sentences, one to a line (default: a few samples)")
    add("--threads", type=int, help="default: one for each physical core")
    options = parser.parse_args(argv)
    try:
        sentences = read_sentences(options.file) if options.file else SAMPLE_SENTENCES
        segmenter = Segmenter(options.model, options.dictionaries or options.model, options.threads)
        for words in segmenter.split(sentences):
            print(*words, sep=" / ")
    except (proa.Error, OSError, ValueError) as error:
        print(f"segment: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
