"""Ranks sentences by how near they are in meaning to a query, with MiniLM."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import hub
import proa
from sentences import read_sentences

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The length that the model's authors cut their inputs to.
MAX_TOKENS = 256
BATCH = 16

SAMPLE_QUERY = "How do sailors find their way at sea?"
SAMPLE_SENTENCES = (
    "Knead the dough for ten minutes, then leave it somewhere warm to rise.",
    "The central bank raised interest rates by half a point.",
    "Pacific navigators steered their canoes by the stars and the ocean swell.",
    "A compiler turns source code into machine instructions.",
    "The striker scored twice in the last five minutes of the match.",
    "A ship's position can be fixed with a sextant and an accurate clock.",
    "Cats sleep for most of the day and hunt at dusk.",
    "Take the tablets with water, and see a doctor if the fever lasts.",
)


class Embedder:
    def __init__(self, model: Path, tokenizer: Path, threads: int | None) -> None:
        self._engine = proa.load(model, threads=threads)
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()

    def embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """Returns a unit vector for each sentence. Like lengths share a batch, to pad little."""
        order = np.argsort([len(sentence) for sentence in sentences])
        batches = np.split(order, range(BATCH, len(order), BATCH))
        vectors = [self._embed_batch([sentences[index] for index in batch]) for batch in batches]
        return np.concatenate(vectors)[np.argsort(order)]

    def _embed_batch(self, sentences: list[str]) -> NDArray[np.float32]:
        # Padded only to the longest of the batch: proa has no need of a fixed length.
        encodings = self._tokenizer.encode_batch(
            sentences, padding=Padding(), truncation=Truncation(MAX_TOKENS)
        )
        mask = np.array([encoding.attention_mask for encoding in encodings])
        outputs = self._engine.run(
            {
                "input_ids": np.array([encoding.ids for encoding in encodings]),
                "attention_mask": mask,
                "token_type_ids": np.zeros_like(mask),
            }
        )
        total = outputs["last_hidden_state"].sum(axis=1, where=mask[..., None] == 1)
        return np.asarray(total / np.linalg.norm(total, axis=1, keepdims=True))


def search(options: argparse.Namespace) -> None:
    sentences = read_sentences(options.file) if options.file else SAMPLE_SENTENCES
    model = hub.download(REPOSITORY, "onnx/model.onnx")
    tokenizer = hub.download(REPOSITORY, "tokenizer.json")

    start = perf_counter()
    embedder = Embedder(model, tokenizer, options.threads)
    loaded = perf_counter()
    vectors = embedder.embed([options.query, *sentences])
    finished = perf_counter()

    similarity = vectors[1:] @ vectors[0]
    print(f"Nearest to: {options.query}\n", file=sys.stderr)
    for index in np.argsort(-similarity, kind="stable")[: options.top]:
        print(f"{similarity[index]:5.2f}  {sentences[index]}", flush=True)
    print(
        f"\nSentences ranked: {len(sentences)}. Loading took {1e3 * (loaded - start):.0f} ms "
        f"and embedding {1e3 * (finished - loaded):.0f} ms.",
        file=sys.stderr,
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("query", nargs="?", default=SAMPLE_QUERY, help="default: %(default)s")
    add("--file", type=Path, help="the sentences to rank, one to a line (default: a few samples)")
    add("--top", type=int, default=10, help="how many to print (default: %(default)s)")
    add("--threads", type=int, help="default: one for each physical core")
    options = parser.parse_args(argv)
    if options.top < 1:
        parser.error(f"--top must be at least 1, got {options.top}")
    try:
        search(options)
    except hub.RefusedError as error:
        print(f"search: {error}", file=sys.stderr)
        return hub.REFUSED_STATUS
    except (proa.Error, OSError, ValueError) as error:
        print(f"search: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
