"""`python -m proa.compat` and `install()`, in an environment that also has the originals."""

import subprocess
import sys

import pytest

from tests.build_tree import output_of
from tests.tiny_models import PADDLE_LINEAR

LAUNCHER = (sys.executable, "-m", "proa.compat")
WHOSE = "import onnxruntime; print(onnxruntime.InferenceSession.__module__)"

APP = f"""
import multiprocessing, subprocess, sys
import paddle

def predict(value):
    predictor = paddle.inference.create_predictor(
        paddle.inference.Config({str(PADDLE_LINEAR)!r}, "inference")
    )
    (y,) = predictor.run([paddle.to_tensor([[value] * 3], "float32", paddle.CPUPlace())])
    return type(predictor).__module__, y.numpy().tolist()

if __name__ == "__main__":
    print(sys.argv[1:], flush=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(predict, [1]), flush=True)
    subprocess.run([sys.executable, "-c", {WHOSE!r}])
    sys.exit(7)
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


@pytest.mark.parametrize("program", [["app.py"], ["-m", "app"]])
def test_a_program_and_its_children_run_on_proa(program, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    result = run(*LAUNCHER, *program, "-m", "two words", cwd=tmp_path)
    assert result.stdout.splitlines() == [
        "['-m', 'two words']",
        "proa.compat.paddle_inference [[16.0, 29.0]]",
        "proa.compat.onnxruntime",
    ], result.stderr
    assert result.returncode == 7


@pytest.mark.parametrize("words", ["-O -m proa.compat", "-Om proa.compat", "-O -mproa.compat"])
def test_the_interpreters_options_are_kept(words):
    assert output_of(sys.executable, *words.split(), "-c", "print(__debug__)") == "False\n"


def test_it_does_not_run_a_program_on_the_originals():
    result = run(sys.executable, "-E", "-m", "proa.compat", "-c", WHOSE)
    assert (result.returncode, result.stdout) == (1, "")
    assert "PYTHONPATH" in result.stderr


def test_without_a_program_it_shows_its_usage():
    result = run(*LAUNCHER)
    assert (result.returncode, result.stderr[:6]) == (2, "usage:")


def test_install_works_only_before_an_original_is_imported():
    install = "import proa.compat; proa.compat.install()"
    twice = f"{install}; {WHOSE}; {install}"
    assert output_of(sys.executable, "-c", twice) == "proa.compat.onnxruntime\n"
    late = run(sys.executable, "-c", f"import onnxruntime; {install}")
    assert "onnxruntime is already imported" in late.stderr


def test_the_rest_of_paddle_can_be_imported_and_says_so_when_used():
    program = """
import paddle, paddle.distributed.fleet as fleet, proa
from paddle.io import Dataset
from paddle.nn import functional

class Pages(Dataset):
    pass

assert not isinstance([], (paddle.Tensor, Dataset)) and paddle.distributed.get_rank() == 0
for call in (Pages, functional.relu, fleet.init, paddle.zeros, paddle.utils.run_check):
    try:
        call()
    except proa.UnsupportedError as error:
        print(str(error).partition(" is not available")[0])
"""
    assert output_of(*LAUNCHER, "-c", program).split() == [
        "paddle.io.Dataset",
        "paddle.nn.functional.relu",
        "paddle.distributed.fleet.init",
        "paddle.zeros",
        "paddle.utils.run_check",
    ]
