"""Each engine behind one interface, with its best FP32 settings.

An engine's constructor imports its library, so that a process holds only the one that it times and
so that `load` can be timed without the import.
"""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from bench.agreement import TOLERANCE
from bench.zoo.inputs import LOD, Array, Inputs, Shape

Run = Callable[[Inputs], list[Array]]

# The variable that holds OpenVINO to an instruction set. proa is then held to the same.
INSTRUCTION_SET = "ONEDNN_MAX_CPU_ISA"


class Engine(ABC):
    """A way to run a model file. `fixed`, if given, promises the shape of each input."""

    name: ClassVar[str]
    # The PyPI package whose version the report gives.
    package: ClassVar[str | None] = None
    forms: ClassVar[tuple[str, ...]]
    # How far its answers may be from FP32's.
    tolerance: ClassVar[float] = TOLERANCE

    def __init__(self, model: Path, threads: int, fixed: Mapping[str, Shape] | None = None) -> None:
        self.model = model
        self.threads = threads
        self.fixed = fixed
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Imports the library, and does whatever else is no part of loading a model."""

    @abstractmethod
    def load(self) -> Run:
        """Returns a function from named inputs to outputs that the caller owns."""

    def comparable(self, inputs: Inputs, outputs: list[Array]) -> list[Array]:
        """Puts the outputs in the layout that the other engines give. This is not timed."""
        return outputs


class Proa(Engine):
    name = "proa"
    forms: ClassVar[tuple[str, ...]] = ("onnx", "paddle", "lite")
    precision = "fp32"

    def prepare(self) -> None:
        import proa

        self._proa = proa

    def engine(self) -> Any:
        held = os.environ.get(INSTRUCTION_SET, "").lower()
        return self._proa.load(
            self.model, threads=self.threads, precision=self.precision, instruction_set=held
        )

    def load(self) -> Run:
        engine, ragged = self.engine(), self._proa.Ragged
        levels = {info.name: info.lod_level for info in engine.inputs}
        if not any(info.lod_level for info in engine.bindings):
            return lambda inputs: list(engine.run(inputs).values())

        def run(inputs: Inputs) -> list[Array]:
            given = {
                name: ragged(inputs[name], [inputs[name + LOD]]) if level else inputs[name]
                for name, level in levels.items()
            }
            return [y.values if isinstance(y, ragged) else y for y in engine.run(given).values()]

        return run


class ProaInt16(Proa):
    name = "proa-int16"
    precision = "int16"
    tolerance = 1e-2


class OnnxRuntime(Engine):
    name = package = "onnxruntime"
    forms = ("onnx",)

    def prepare(self) -> None:
        import onnxruntime

        self._session = onnxruntime.InferenceSession
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = self.threads
        self._options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        self._options.log_severity_level = 3
        if self.fixed:
            self._fix_sizes(self.fixed)

    def _fix_sizes(self, shapes: Mapping[str, Shape]) -> None:
        import onnx

        # Kept, since the memory that it would free would be the session's to use unmeasured.
        self._graph = onnx.load(self.model).graph
        for declared in self._graph.input:
            axes = declared.type.tensor_type.shape.dim
            for axis, size in zip(axes, shapes[declared.name], strict=True):
                if axis.dim_param:
                    self._options.add_free_dimension_override_by_name(axis.dim_param, size)

    def load(self) -> Run:
        session = self._session(self.model, self._options, providers=["CPUExecutionProvider"])
        return lambda inputs: list(session.run(None, inputs))


class OpenVino(Engine):
    name = package = "openvino"
    forms = ("onnx", "paddle")
    # The default is bf16 where the CPU has it.
    precision = "f32"

    def prepare(self) -> None:
        import openvino

        self._core = openvino.Core()
        self._core.get_versions("CPU")  # Loads the plug-in, which is part of the library.

    def load(self) -> Run:
        model = self._core.read_model(self.model)
        if self.fixed:
            model.reshape({name: list(shape) for name, shape in self.fixed.items()})
        settings = {
            "INFERENCE_PRECISION_HINT": self.precision,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.threads,
        }
        compiled = self._core.compile_model(model, "CPU", settings)
        if compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() != self.precision:
            raise RuntimeError(f"it has no {self.precision} on this CPU")
        request = compiled.create_infer_request()
        return lambda inputs: list(request.infer(inputs, share_inputs=True).to_tuple())


class OpenVinoBf16(OpenVino):
    """With AVX-512 but no bf16 instructions, OpenVINO emulates them."""

    name = "openvino-bf16"
    precision = "bf16"
    tolerance = math.inf


class Paddle(Engine):
    """Paddle Inference on its own CPU kernels."""

    name = "paddle"
    package = "paddlepaddle"
    forms = ("paddle",)

    def prepare(self) -> None:
        import paddle.inference

        self._inference = paddle.inference

    def configure(self, config: Any) -> None:
        config.disable_onednn()

    def _files(self) -> list[Path]:
        """Paddle 1 kept the weights in one file named `params`, or in a file each."""
        if self.model.name != "__model__":
            return [self.model, self.model.with_suffix(".pdiparams")]
        combined = self.model.with_name("params")
        return [self.model, combined] if combined.exists() else [self.model.parent]

    def load(self) -> Run:
        config = self._inference.Config(*map(str, self._files()))
        config.disable_gpu()
        config.disable_glog_info()
        # With a PIR program, this setting makes the predictor throw.
        config.enable_memory_optim(self.model.suffix != ".json")
        config.set_cpu_math_library_num_threads(self.threads)
        self.configure(config)
        predictor = self._inference.create_predictor(config)

        def run(inputs: Inputs) -> list[Array]:
            for name, values in inputs.items():
                handle = predictor.get_input_handle(name.removesuffix(LOD))
                if name.endswith(LOD):
                    handle.set_lod([values.tolist()])
                else:
                    handle.copy_from_cpu(values)
            predictor.run()
            names = predictor.get_output_names()
            return [predictor.get_output_handle(name).copy_to_cpu() for name in names]

        return run


class PaddleOneDnn(Paddle):
    name = "paddle-onednn"

    def configure(self, config: Any) -> None:
        config.enable_onednn()


class PaddleUnoptimized(Paddle):
    """Paddle running the program as written: the oracle of the tests, and no peer."""

    name = "paddle-unoptimized"

    def configure(self, config: Any) -> None:
        config.disable_onednn()
        config.switch_ir_optim(False)
        config.enable_memory_optim(False)
