"""Setting up an OCR library with local models, and running it offline."""

import json
import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import yaml

import proa
from bench.clients import program
from bench.environments import python_with
from bench.zoo import models
from bench.zoo.sources import Published

RELEASES = {
    "rapidocr_onnxruntime": "rapidocr==3.10.1",
    "rapidocr_paddle": "rapidocr==3.10.1",
    "paddleocr_3": "paddleocr==3.8.0",
    "paddleocr_2": "paddleocr==2.10.0",
}
PAGES = (Published("images/page-en/img_12.jpg"), Published("images/scene-ch/test.jpg"))
# Paddle can deadlock.
TIMEOUT_SECONDS = 600

_OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
}
_NETWORKS = {"det": models.V4_DET, "rec": models.V4_REC, "cls": models.V2_CLS}
_SETTINGS = {
    "det": Published("programs-only/ppocr-v5-mobile-det/inference.yml"),
    "rec": Published("programs-only/ppocr-v4-mobile-rec-pir/inference.yml"),
}


@dataclass(frozen=True)
class Run:
    """The lines of each page, and seconds: in the engine's calls, and for the whole process."""

    texts: list[list[str]]
    on_proa: bool
    loading: float
    running: float
    whole: float


def lay_out_models(published: Path, folder: Path) -> None:
    """PP-OCRv4 in the form of the official folders."""
    for task, source in _NETWORKS.items():
        (folder / task).mkdir()
        for suffix in (".pdmodel", ".pdiparams"):
            file = source.locate(published).with_suffix(suffix)
            (folder / task / f"inference{suffix}").symlink_to(file)
    for task, file_of_settings in _SETTINGS.items():
        settings = yaml.load(file_of_settings.locate(published).read_bytes(), yaml.CSafeLoader)
        settings["Global"]["model_name"] = f"PP-OCRv4_mobile_{task}"
        (folder / task / "inference.yml").write_text(yaml.dump(settings, Dumper=yaml.CSafeDumper))
    (folder / "keys.txt").symlink_to(Published("onnx/ppocr_keys_v1.txt").locate(published))


def read(client: str, folder: Path, pages: Sequence[Path], *, on_proa: bool) -> Run:
    """The library's environment has no engine. It is lent either proa or the originals."""
    python = python_with(RELEASES[client])
    launcher = ["-m", "proa.compat"] if on_proa else []
    originals = [] if on_proa else ["--originals", sysconfig.get_path("purelib")]
    with tempfile.TemporaryDirectory() as home:
        report = Path(home, "report.json")
        arguments = [program.__file__, client, str(folder), str(report), *map(str, pages)]
        environment = {
            **os.environ,
            **_OFFLINE,
            "HOME": home,
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": str(Path(proa.__file__).parents[1]) if on_proa else "",
        }
        start = perf_counter()
        process = subprocess.run(
            [python, *launcher, *arguments, *originals],
            cwd=home,
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        whole = perf_counter() - start
        if process.returncode:
            raise RuntimeError(f"{client} failed:\n{process.stderr}")
        return Run(**json.loads(report.read_text()), whole=whole)
