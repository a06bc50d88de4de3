"""What users install stands alone."""

import re
import sys

import numpy as np
import pytest

import proa
from tests import build_tree, tiny_models
from tests.build_tree import BUILD, ROOT, output_of

SYSTEM_LIBRARY = r"lib(c|m|gcc_s|stdc\+\+|pthread|dl)\.so|ld-linux"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    return build_tree.install(folder / "first").rename(folder / "moved")


def assert_stands_alone(program, folder):
    """All that it links is in the folder, or part of the C and C++ runtimes. So no OpenMP."""
    linked = dict(re.findall(r"(\S+) => (\S+)", output_of("ldd", program)))
    assert any(name.startswith("libproa.so") for name in linked)
    for name, path in linked.items():
        assert re.match(SYSTEM_LIBRARY, name) or path.startswith(str(folder)), (name, path)


def assert_runs_a_model(program, folder):
    x, y = folder / "x.npz", folder / "y.npy"
    np.savez_compressed(x, x=tiny_models.rows(2))
    output_of(program, "run", tiny_models.PADDLE_LINEAR, "-i", x, "-o", y)
    assert np.load(y).tolist() == tiny_models.linear_answer(tiny_models.rows(2)).tolist()


def test_the_installed_command_needs_no_build_folder(prefix, tmp_path):
    assert_stands_alone(prefix / "bin" / "proa", prefix)
    assert_runs_a_model(prefix / "bin" / "proa", tmp_path)


def test_the_library_exports_only_its_own_symbols():
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", BUILD / "libproa.so")
    symbols = [line.split(" ", 2)[2] for line in listing.splitlines()]
    assert any(symbol.startswith("proa::Load(") for symbol in symbols)
    ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?proa::")
    assert [symbol for symbol in symbols if not ours.match(symbol)] == []


@pytest.mark.slow
def test_pip_installs_the_package_and_the_command(tmp_path):
    venv = tmp_path / "venv"
    output_of(sys.executable, "-m", "venv", venv)
    output_of(venv / "bin" / "pip", "install", ROOT)

    (module,) = venv.glob("lib/*/site-packages/proa/_core*.so")
    assert_stands_alone(module, venv)
    assert {"py.typed", "_core.pyi"} <= {file.name for file in module.parent.iterdir()}
    assert_runs_a_model(venv / "bin" / "proa", tmp_path)
    program = f"""
import importlib.metadata, numpy, proa
(y,) = proa.load({str(tiny_models.PADDLE_LINEAR)!r}).run({{"x": numpy.ones((1, 3))}}).values()
print(importlib.metadata.version("proa"), y.tolist())
"""
    printed = output_of(venv / "bin" / "python", "-I", "-c", program)
    assert printed == f"{proa.__version__} [[16.0, 29.0]]\n"
