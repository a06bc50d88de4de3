"""The examples of README.md and docs/ run, with a small stand-in for the model that they name."""

import os
import shlex
import sys

import numpy as np
import pytest

from tests import build_tree, tiny_models
from tests.build_tree import COMMAND, output_of
from tests.project.pages import PAGES, blocks, hub_with_the_model

# The tests of a cluster run this one.
LOCAL_PAGES = [page for page in PAGES if page != "docs/cluster.md"]


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("proa ")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PROA_CUDA_LIBRARY", str(build_tree.GPU_EMULATOR))
    tiny_models.save(tiny_models.convolution(), tmp_path / "PP-OCRv5_mobile_rec" / "model.onnx")
    np.save(tmp_path / "line.npy", tiny_models.line(320))
    return tmp_path


def test_the_readme_shows_each_interface():
    assert blocks("README.md", "python")
    assert blocks("README.md", "cpp")
    assert commands("README.md")


@pytest.mark.parametrize("page", [page for page in LOCAL_PAGES if blocks(page, "python")])
def test_python_examples_run(page, folder):
    program = "\n".join(blocks(page, "python"))
    with hub_with_the_model(folder / "cache") as variables:
        output_of(
            sys.executable, "-W", "error", "-c", program, cwd=folder, env=os.environ | variables
        )


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands_run(page, folder):
    for _, name, *arguments in commands(page):
        brief = name == "bench" and not {"--runs", "--seconds"} & set(arguments)
        assert output_of(COMMAND, name, *arguments, *["--runs=2"] * brief, cwd=folder)


def test_cpp_examples_build_against_an_installation_and_run(folder):
    prefix = build_tree.install(folder / "prefix")
    (project,) = blocks("docs/cpp.md", "cmake")
    (folder / "CMakeLists.txt").write_text(project)
    (folder / "main.cc").touch()
    output_of("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)

    # C++ with no main function is excerpted from the library itself.
    for program in (code for page in PAGES for code in blocks(page, "cpp") if "int main" in code):
        (folder / "main.cc").write_text(program)
        output_of("cmake", "--build", "build", "--clean-first", cwd=folder)
        output_of(folder / "build" / "app", cwd=folder)


def test_the_c_example_builds_against_a_moved_installation_and_runs(folder):
    prefix = build_tree.install(folder / "first").rename(folder / "moved")
    (project,), (program,) = blocks("docs/c.md", "cmake"), blocks("docs/c.md", "c")
    (folder / "CMakeLists.txt").write_text(project)
    (folder / "main.c").write_text(program)
    strict = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -Wpedantic -Werror"
    output_of("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", strict, cwd=folder)
    output_of("cmake", "--build", "build", cwd=folder)
    assert output_of(folder / "build" / "app", cwd=folder) == "y starts with 0\n"
