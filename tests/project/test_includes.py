"""Each folder includes only from the folders that it may know."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# A room may use those before it.
ROOMS = ["base", "tensor", "graph", "ops", "formats", "optimize", "runtime", "cpu", "cuda", "api"]


def includes(folder):
    """Pairs of a file and a path that it includes, in either spelling."""
    files = [file for file in (ROOT / folder).rglob("*") if file.suffix in (".h", ".cc")]
    assert files
    pattern = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
    return [(file, path) for file in files for path in pattern.findall(file.read_text())]


def reaching_into(rooms, folder):
    return [
        f"{file.relative_to(ROOT)} includes {path}"
        for file, path in includes(folder)
        if path.split("/")[0] in [*rooms, ".."]
    ]


def test_every_room_has_its_place():
    assert sorted(folder.name for folder in (ROOT / "src").iterdir()) == sorted(ROOMS)


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_uses_only_those_before_it(room):
    assert reaching_into(ROOMS[ROOMS.index(room) + 1 :], f"src/{room}") == []


def test_the_back_ends_do_not_know_each_other():
    assert reaching_into(["cpu"], "src/cuda") == []


@pytest.mark.parametrize("folder", ["cli", "python"])
def test_an_interface_uses_only_the_public_headers(folder):
    assert reaching_into(ROOMS, folder) == []


def test_public_headers_need_only_the_standard_library():
    def is_public(file, path):
        places = (ROOT / "include" / path, file.parent / path)
        return any(p.is_file() and p.resolve().is_relative_to(ROOT / "include") for p in places)

    foreign = {path for file, path in includes("include") if not is_public(file, path)}
    assert [path for path in foreign if not re.fullmatch(r"[a-z_]+|std\w+\.h", path)] == []
