"""ONNX models as ONNX Runtime's tools quantize them."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bench.zoo.inputs import Content, Shape
from bench.zoo.sources import Derived, Source

CALIBRATION_SAMPLES = 4


@dataclass(frozen=True)
class StaticallyQuantized(Derived):
    """In the QDQ form, with the types that are fastest on x86, as its tools advise for a CNN."""

    model: Source
    content: Content
    sample_shape: Shape

    def origins(self) -> tuple[Source, ...]:
        return (self.model,)

    def make(self, origins: list[Path], target: Path) -> None:
        from onnxruntime import quantization

        rng = np.random.default_rng(0)
        samples = (self.content(self.sample_shape, rng) for _ in range(CALIBRATION_SAMPLES))
        folded = target.with_name("folded.onnx")
        quantization.quant_pre_process(origins[0], folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            target,
            SimpleNamespace(get_next=lambda: next(samples, None)),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        folded.unlink()


@dataclass(frozen=True)
class DynamicallyQuantized(Derived):
    """With each activation's range found during the run, as its tools advise for a transformer."""

    model: Source

    def origins(self) -> tuple[Source, ...]:
        return (self.model,)

    def make(self, origins: list[Path], target: Path) -> None:
        import onnx
        from onnxruntime import quantization

        quantization.quantize_dynamic(onnx.load(origins[0]), target)
