"""What users install stands alone."""

import os
import re
import sys

import numpy as np
import pytest

import proa
from tests import build_tree, tiny_models
from tests.build_tree import BUILD, ROOT, output_of
from tests.project.pages import blocks, hub_with_the_model

SYSTEM_LIBRARY = r"lib(c|m|gcc_s|stdc\+\+|pthread|dl)\.so|ld-linux"
# Inside each copy of the source, where ccache can share one build's results with the next.
BUILD_FOLDER = "-Cbuild-dir=build/wheel"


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
    ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?proa::|proa_\w+$")
    assert [symbol for symbol in symbols if not ours.match(symbol)] == []


def installed(venv, *arguments):
    """A new environment with what pip installs, and the names of the packages in it."""
    output_of(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin" / "python")
    output_of(*pip, "install", "--no-cache-dir", *arguments)
    return {file.name.partition("-")[0] for file in venv.glob("lib/*/site-packages/*.dist-info")}


def assert_runs_the_readme(venv, folder):
    (program,) = blocks("README.md", "python")
    with hub_with_the_model(folder / "cache") as variables:
        python = venv / "bin" / "python"
        printed = output_of(python, "-I", "-c", program, cwd=folder, env=os.environ | variables)
    assert printed.splitlines() == [f"{{'y': (1, 16, 48, {width})}}" for width in (320, 96, 700)]


@pytest.mark.slow
def test_the_sdist_gives_a_small_wheel_that_needs_only_numpy(tmp_path):
    # This makes the sdist, and builds the wheel from that, in a folder that it then removes.
    output_of(sys.executable, "-m", "build", BUILD_FOLDER, "--outdir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob(f"proa-{proa.__version__}-*.whl")
    assert wheel.stat().st_size < 15_000_000

    venv = tmp_path / "venv"
    assert installed(venv, wheel) == {"proa", "numpy"}
    (module,) = venv.glob("lib/*/site-packages/proa/_core*.so")
    assert_stands_alone(module, venv)
    assert {"py.typed", "_core.pyi"} <= {file.name for file in module.parent.iterdir()}
    assert_runs_a_model(venv / "bin" / "proa", tmp_path)
    program = "import onnxruntime, paddle.nn; print(paddle.inference.Config.__module__)"
    printed = output_of(venv / "bin" / "python", "-m", "proa.compat", "-c", program, cwd=tmp_path)
    assert printed.startswith("proa.compat")

    installed(venv, f"{wheel}[hub]")
    assert_runs_the_readme(venv, tmp_path)


@pytest.mark.slow
def test_pip_installs_the_last_commit_from_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip(f"{ROOT} is not a git repository")
    without_cuda = "-Ccmake.define.PROA_CUDA=OFF"
    # Older versions of pip take no URL without a host.
    url = ROOT.as_uri().replace("file://", "git+file://localhost")
    installed(tmp_path / "venv", BUILD_FOLDER, without_cuda, f"proa[hub] @ {url}")
    assert_runs_the_readme(tmp_path / "venv", tmp_path)
