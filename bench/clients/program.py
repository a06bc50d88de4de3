"""Reads pages with one OCR library, and times the calls that it makes into its engine.

It runs in that library's own environment, and knows nothing of proa.
"""

import argparse
import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

Reader = Callable[[str], list[str]]


def rapidocr_onnxruntime(models: Path) -> Reader:
    """With its defaults: the PP-OCRv6 models in its wheel."""
    ocr = import_module("rapidocr").RapidOCR()
    return lambda page: list(ocr(page).txts)


def rapidocr_paddle(models: Path) -> Reader:
    rapidocr = import_module("rapidocr")
    params = {"Rec.rec_keys_path": str(models / "keys.txt")}
    for task in ("Det", "Cls", "Rec"):
        params[f"{task}.engine_type"] = rapidocr.EngineType.PADDLE
        params[f"{task}.ocr_version"] = rapidocr.OCRVersion.PPOCRV4
        params[f"{task}.model_type"] = rapidocr.ModelType.MOBILE
        params[f"{task}.model_dir"] = str(models / task.lower())
    ocr = rapidocr.RapidOCR(params=params)
    return lambda page: list(ocr(page).txts)


def paddleocr_3(models: Path) -> Reader:
    ocr = import_module("paddleocr").PaddleOCR(
        text_detection_model_name="PP-OCRv4_mobile_det",
        text_detection_model_dir=str(models / "det"),
        text_recognition_model_name="PP-OCRv4_mobile_rec",
        text_recognition_model_dir=str(models / "rec"),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
    )
    return lambda page: list(ocr.predict(page)[0]["rec_texts"])


def paddleocr_2(models: Path) -> Reader:
    ocr = import_module("paddleocr").PaddleOCR(
        **{f"{task}_model_dir": str(models / task) for task in ("det", "cls", "rec")},
        rec_char_dict_path=str(models / "keys.txt"),
        use_angle_cls=True,
    )
    return lambda page: [text for _, (text, _) in ocr.ocr(page)[0]]


READERS = {
    reader.__name__: reader
    for reader in (rapidocr_onnxruntime, rapidocr_paddle, paddleocr_3, paddleocr_2)
}


def time_calls(owner: object, names: list[str], seconds: list[float]) -> None:
    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = perf_counter()
            result = function(*arguments, **options)
            seconds.append(perf_counter() - start)
            return result

        return call

    for name in names:
        setattr(owner, name, timed(getattr(owner, name)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("models", type=Path)
    parser.add_argument("report", type=Path)
    parser.add_argument("pages", nargs="+")
    parser.add_argument("--originals", help="a folder of packages that has the original engines")
    options = parser.parse_args()
    if options.originals:
        sys.path.append(options.originals)

    loading: list[float] = []
    running: list[float] = []
    if options.reader == rapidocr_onnxruntime.__name__:
        engine = import_module("onnxruntime")
        time_calls(engine.InferenceSession, ["__init__"], loading)
        time_calls(engine.InferenceSession, ["run"], running)
    else:
        engine = import_module("paddle.inference")
        time_calls(engine, ["create_predictor"], loading)
        time_calls(engine.Predictor, ["run", "try_shrink_memory"], running)
        time_calls(engine.Tensor, ["reshape", "copy_from_cpu", "copy_to_cpu"], running)

    read = READERS[options.reader](options.models)
    report = {
        "texts": [read(page) for page in options.pages],
        "on_proa": "proa" in sys.modules,
        "loading": sum(loading),
        "running": sum(running),
    }
    options.report.write_text(json.dumps(report))


if __name__ == "__main__":
    main()
