"""Turns the small files that other tests have written into a corpus for each reader."""

import hashlib
from contextlib import suppress

import proa

LARGEST = 48_000
SEPARATOR = b"\n--weights--\n"
WHOLE_FILES = {
    ".onnx": "onnx",
    ".nb": "nb",
    ".npy": "npy",
    ".npz": "npz",
    ".pdtensors": "pdtensors",
}
PROGRAMS = {".pdmodel": "program-desc", ".json": "pir"}
READERS = [*PROGRAMS.values(), "weights", "proa", *WHOLE_FILES.values()]


def seeds_of(file):
    """Pairs of a reader and an input for it."""
    weights = file.with_suffix(".pdiparams")
    if file.suffix in WHOLE_FILES:
        yield WHOLE_FILES[file.suffix], file.read_bytes()
    elif file.suffix in PROGRAMS:
        stored = weights.read_bytes() if is_small(weights) else b""
        for reader in [PROGRAMS[file.suffix]] + ["weights"] * bool(stored):
            yield reader, file.read_bytes() + SEPARATOR + stored
    with suppress(proa.Error):
        if file.suffix in (".onnx", *PROGRAMS):
            yield "proa", proa.load(file, threads=1).to_bytes()


def is_small(file):
    return file.is_file() and file.stat().st_size <= LARGEST


def collect(folder, corpora):
    for reader in READERS:
        (corpora / reader).mkdir(parents=True, exist_ok=True)
    for file in filter(is_small, folder.rglob("*")):
        for reader, contents in seeds_of(file):
            if len(contents) <= LARGEST:
                (corpora / reader / hashlib.sha1(contents).hexdigest()).write_bytes(contents)
