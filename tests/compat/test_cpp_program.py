"""A C++11 program for Paddle Inference builds against an installation, and agrees with Paddle."""

import shutil
from pathlib import Path

import numpy as np

import proa
from bench.zoo import models
from tests import build_tree
from tests.build_tree import output_of

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(segment CXX)
set(CMAKE_CXX_STANDARD 11)
find_package(proa REQUIRED)
find_package(Threads REQUIRED)
add_executable(segment segment.cc)
target_compile_options(segment PRIVATE -Wall -Wextra -Wpedantic -Werror)
set_target_properties(segment PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_link_libraries(segment PRIVATE proa::paddle_inference Threads::Threads)
"""


def test_lod_and_clone_give_paddles_answers(locate, paddle26, tmp_path):
    model = locate(models.LAC_SEG)
    prefix = build_tree.install(tmp_path / "prefix")
    shutil.copy(Path(__file__).with_name("segment.cc"), tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    output_of("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    assert "++11" in output_of("cmake", "--build", "build", "--verbose", cwd=tmp_path)

    rng = np.random.default_rng(0)
    sentences = [rng.integers(0, 8224, (length, 1)) for length in (9, 1, 40, 17, 3)]
    inputs = {"words": proa.Ragged.from_sequences(sentences)}
    (expected,) = paddle26.exchange("model", inputs, tmp_path, str(model), "").values()
    arguments = [" ".join(map(str, sentence.ravel())) for sentence in sentences]
    printed = output_of(tmp_path / "build" / "segment", model.parent, *arguments)
    tags = [list(map(int, line.split())) for line in printed.splitlines()]
    assert tags == [own.ravel().tolist() for own in expected]
