"""The Ray Data stage, on a real cluster."""

import os
import signal

import numpy as np
import pytest

import proa
from bench.zoo import models
from tests import tiny_models

ray = pytest.importorskip("ray", reason="`./dev test --full` installs Ray")

from proa.ray._actor import load_in_actor  # noqa: E402
from proa.ray.data import infer  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cluster")]

CONVOLUTION = tiny_models.convolution().SerializeToString()


def by_id(dataset):
    return sorted(dataset.take_all(), key=lambda row: row["id"])


def test_rows_of_any_shape_get_their_own_answers_and_a_bad_one_fails_alone():
    lines = [tiny_models.line(width) for width in (8, 20, 8, 33, 12, 9)]
    rows = [{"id": index, "line": line[0]} for index, line in enumerate(lines)]
    rows[4]["line"] = rows[4]["line"][:2]
    dataset = ray.data.from_items(rows, override_num_blocks=2)

    results = by_id(
        infer(dataset, CONVOLUTION, columns={"x": "line"}, error_column="why", actors=1)
    )

    assert [set(row) for row in results] == [{"id", "y", "why"}] * 6
    bad = results.pop(4)
    assert "'x'" in bad["why"]
    assert bad["y"].size == 0
    for row in results:
        expected = tiny_models.convolution_answer(lines[row["id"]])[0]
        np.testing.assert_allclose(row["y"], expected, atol=1e-5, strict=True)
        assert row["why"] == ""


def test_without_a_column_for_errors_a_bad_row_fails_the_job():
    dataset = ray.data.from_items([{"x": np.ones(3, np.uint8)}])
    with pytest.raises(Exception, match=r"'x'.*uint8"):
        infer(dataset, tiny_models.PADDLE_LINEAR, actors=1).take_all()


def test_a_cell_is_one_sequence_of_a_ragged_input(locate, paddle26, tmp_path):
    model, rng = locate(models.RUMOR_LSTM), np.random.default_rng(0)
    sentences = [rng.integers(0, 4410, (length, 1)) for length in (5, 30, 1)]
    inputs = {"words": proa.Ragged.from_sequences(sentences)}
    (expected,) = paddle26.exchange("model", inputs, tmp_path, str(model), "").items()
    dataset = ray.data.from_items([{"id": n, "words": words} for n, words in enumerate(sentences)])
    name, scores = expected
    actual = [row[name] for row in by_id(infer(dataset, model, actors=1))]
    np.testing.assert_allclose(actual, scores, atol=1e-5, strict=True)


def test_each_row_comes_once_though_an_actor_is_killed(tmp_path):
    x, tombstone = tiny_models.rows(200), tmp_path / "killed"

    def row_of(row):
        # Ray fuses this into the stage after it, so it runs in that stage's actors.
        if row["id"] == 110 and not tombstone.exists():
            tombstone.write_text(ray.get_runtime_context().get_actor_id() or "")
            os.kill(os.getpid(), signal.SIGKILL)
        return {**row, "x": x[row["id"]]}

    dataset = ray.data.from_items([{"id": n} for n in range(200)], override_num_blocks=10)
    results = by_id(infer(dataset.map(row_of), tiny_models.PADDLE_LINEAR, actors=2, batch_size=4))

    assert tombstone.read_text()
    assert [row["id"] for row in results] == list(range(200))
    answers = [row["fetch_name_0"].tolist() for row in results]
    assert answers == tiny_models.linear_answer(x).tolist()


def test_an_actor_has_a_thread_for_each_of_its_cpus():
    @ray.remote(num_cpus=1)
    class Actor:
        def threads(self, model, **options):
            return load_in_actor(model, options).threads

    actor = Actor.remote()
    assert ray.get(actor.threads.remote(CONVOLUTION)) == 1
    assert ray.get(actor.threads.remote(CONVOLUTION, threads=3)) == 3
