"""The rows of `--integers`: float models in int16, and models that come quantized."""

from dataclasses import replace

from bench.all_models import ALL_MODELS
from bench.engines import OnnxRuntime, OpenVino, OpenVinoBf16, Proa, ProaInt16
from bench.suite import ENGINES, ROWS, Row
from bench.zoo import models
from bench.zoo.sources import Source

INT16_TARGETS = {
    "det-stream": 4,
    "rec-stream": 3,
    "det-fixed": 2,
    "rec-fixed": 2,
    "resnet50": 2,
    "minilm-stream": 1.5,
}
INT8_TARGET = 1.5


def _in_int16(row: Row, target: float) -> Row:
    """Against the FP32 peers. proa in FP32 comes first, so all errors are from its answers."""
    return replace(
        row,
        name=f"{row.name}-int16",
        target=target,
        own_engines=(Proa, ProaInt16, *ENGINES[1:], OpenVinoBf16),
        aside=(Proa, OpenVinoBf16),
        shape_costs=False,
    )


def _quantized(row: Row, model: Source) -> Row:
    return replace(
        row,
        name=f"{row.name}-int8",
        forms=(model,),
        target=INT8_TARGET,
        incomparable="a value that tips into the next level takes others with it",
        own_engines=(Proa, OnnxRuntime, OpenVino),
        shape_costs=False,
    )


INTEGER_ROWS = {
    row.name: row
    for row in (
        *(_in_int16(ROWS[name], target) for name, target in INT16_TARGETS.items()),
        replace(ALL_MODELS["mobilenet-int8"], target=INT8_TARGET),
        _quantized(ROWS["resnet50"], models.RESNET50_INT8),
        _quantized(ROWS["minilm-stream"], models.MINILM_INT8),
    )
}
