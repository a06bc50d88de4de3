import numpy as np
import pytest
from tokenizers import Tokenizer

import hub
import search
from bench.engines import OnnxRuntime


def ranking(output):
    return [line.split(maxsplit=1)[1] for line in output.splitlines()]


@pytest.mark.usefixtures("minilm")
def test_the_sample_ranks_navigation_first(run_example):
    result = run_example("search")
    assert result.returncode == 0, result.stderr
    best = " ".join(ranking(result.stdout)[:2])
    assert "sextant" in best
    assert "navigators" in best
    assert " ms" in result.stderr


@pytest.mark.usefixtures("minilm")
def test_ranks_a_file_by_meaning_and_not_by_shared_words(tmp_path, capsys):
    fillers = [f"Bus number {number} leaves from the old market." for number in range(40)]
    lines = [*fillers, "", "I have my keys on a ring.", "Take an aspirin for the pain.", "z " * 900]
    (tmp_path / "notes.txt").write_text("\n".join(lines))
    assert search.main(["I have a headache", f"--file={tmp_path / 'notes.txt'}", "--top=1"]) == 0
    assert ranking(capsys.readouterr().out) == ["Take an aspirin for the pain."]


def test_batching_leaves_each_sentence_its_own_vector(minilm):
    sentences = [f"{'very ' * (count * 7 % 23)}good" for count in range(search.BATCH + 3)]
    tokenizer_file = hub.download(search.REPOSITORY, "tokenizer.json")
    vectors = search.Embedder(minilm, tokenizer_file, threads=2).embed(sentences)

    tokenizer, run = Tokenizer.from_file(tokenizer_file).compile(), OnnxRuntime(minilm, 1).load()
    for sentence, vector in zip(sentences, vectors, strict=True):
        ids = np.array([tokenizer.encode(sentence, padding=None).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = run(inputs)[0][0].mean(axis=0)
        assert np.linalg.norm(vector - mean / np.linalg.norm(mean)) < 1e-4


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"\n \n", "holds no sentences"), (b"\xff\xfe", "is not UTF-8")],
)
def test_a_bad_file_is_named(content, cause, tmp_path, capsys):
    file = tmp_path / "notes.txt"
    if content:
        file.write_bytes(content)
    assert search.main([f"--file={file}"]) == 1
    message = capsys.readouterr().err
    assert cause in message
    assert str(file) in message


@pytest.mark.usefixtures("refusing_hub")
def test_a_refusing_hub_gives_status_3(run_example):
    result = run_example("search")
    assert result.returncode == 3
    assert "did not serve Xenova/all-MiniLM-L6-v2" in result.stderr
