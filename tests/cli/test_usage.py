import subprocess
import sys
from pathlib import Path

import pytest

import proa
from tests import failures
from tests.build_tree import COMMAND, command, output_of


@pytest.mark.parametrize("name", ["inspect", "run", "bench", "ops"])
def test_help_goes_to_standard_output(name):
    assert name in output_of(COMMAND, "--help")
    assert "--json" in output_of(COMMAND, name, "--help")


def test_python_hands_over_to_the_same_command():
    assert output_of(sys.executable, "-m", "proa", "--version") == f"proa {proa.__version__}\n"


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("", "give a command"),
        ("fly", "fly"),
        ("run", "MODEL"),
        ("inspect m --colour", "--colour"),
        ("run m --threads many", "--threads"),
        ("run m --threads -1", "--threads"),
        ("bench m --runs 0", "--runs"),
        ("bench m --runs 1 --seconds 1", "excludes"),
        ("bench m --shape x=1,,3", "'' is not a size"),
        ("bench m --shape x=6-1", "'6-1' is not a size"),
        ("bench m --shape x=-1", "'-1' is not a size"),
        ("bench m --shape x=1x3", "'1x3' is not a size"),
    ],
)
def test_wrong_usage_exits_with_2(line, phrase):
    result = command(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert phrase in result.stderr


@failures.each_bad_model
@pytest.mark.parametrize("name", ["inspect", "run", "bench"])
def test_a_bad_model_is_explained(tmp_path, name, case):
    result = command(name, case.make(tmp_path), "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert not failures.unmatched(case, result.stderr, tmp_path), result.stderr


def test_a_device_that_is_not_there_is_an_error(linear):
    result = command("inspect", linear, "--device", "cuda:99")
    assert result.returncode == 1
    assert "cuda" in result.stderr


def test_output_that_is_lost_is_an_error():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([COMMAND, "ops"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr
