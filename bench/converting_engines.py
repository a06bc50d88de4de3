"""The peers that need a model converted first. That is done once, and is no part of a load."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.engines import Engine, Run
from bench.zoo.inputs import Array, Inputs
from bench.zoo.sources import DEFAULT_MODELS, Derived, InWheel, Published, Source

# Its wheel asks for PyTorch, which converting ONNX does not need.
PNNX = InWheel("pnnx==20261020", "pnnx/pnnx")


@dataclass(frozen=True)
class _Converted(Derived):
    """The suffix tells which peer it is for."""

    onnx: Path
    suffix: str

    def origins(self) -> tuple[Source, ...]:
        return (Published(str(self.onnx.resolve())),)

    def file_name(self, origins: list[Path]) -> str:
        return f"model{self.suffix}"

    def make(self, origins: list[Path], target: Path) -> None:
        if self.suffix == ".mnn":
            # The package's own command would also report its use over the network.
            program = "import sys, _tools; _tools.mnnconvert(sys.argv)"
            command: list[str | Path] = [
                sys.executable,
                "-c",
                program,
                "-f",
                "ONNX",
                "--modelFile",
                origins[0],
                "--MNNModel",
                target,
            ]
        else:
            # pnnx writes beside its input.
            (link := target.with_name("model.onnx")).symlink_to(origins[0])
            command = [PNNX.locate(DEFAULT_MODELS), link, "fp16=0"]
        subprocess.run(command, cwd=target.parent, capture_output=True, check=False)
        if not target.exists():
            raise RuntimeError("its converter did not take the model")

    def path(self) -> Path:
        return self.locate(DEFAULT_MODELS)


class Mnn(Engine):
    name = "mnn"
    package = "MNN"
    forms = ("onnx",)

    def prepare(self) -> None:
        import MNN
        import onnx

        self._mnn = MNN
        self._converted = _Converted(self.model, ".mnn").path()
        # Kept, since the memory that it would free would be the engine's to use unmeasured.
        self._graph = onnx.load(self.model).graph

    def load(self) -> Run:
        nn, expr = self._mnn.nn, self._mnn.expr
        names = [x.name for x in self._graph.input]
        runtime = nn.create_runtime_manager(
            ({"backend": 0, "precision": "high", "numThread": self.threads},)
        )
        module = nn.load_module_from_file(
            str(self._converted),
            names,
            [y.name for y in self._graph.output],
            runtime_manager=runtime,
        )

        def variable(x: Array) -> object:
            if x.dtype.kind == "f":
                return expr.const(x, x.shape, expr.NCHW, expr.float)
            return expr.const(x.astype(np.int32), x.shape, expr.NCHW, expr.int)

        def run(inputs: Inputs) -> list[Array]:
            outputs = module.forward([variable(inputs[name]) for name in names])
            return [
                np.array((plain := expr.convert(y, expr.NCHW)).read()).reshape(plain.shape)
                for y in outputs
            ]

        return run


class Ncnn(Engine):
    """It has no batches, so it takes a batch's items in turn."""

    name = package = "ncnn"
    forms = ("onnx",)

    def prepare(self) -> None:
        import ncnn

        self._ncnn = ncnn
        self._converted = _Converted(self.model, ".ncnn.param").path()

    def load(self) -> Run:
        net = self._ncnn.Net()
        net.opt.num_threads = self.threads
        for narrow in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
            setattr(net.opt, f"use_{narrow}", False)
        if net.load_param(str(self._converted)) or net.load_model(
            str(self._converted.with_suffix(".bin"))
        ):
            raise RuntimeError("it cannot load the converted model")

        def run_one(item: Array) -> Array:
            # A Mat borrows the array's memory and takes no notice of its strides.
            dense = np.ascontiguousarray(item)
            with net.create_extractor() as extractor:
                extractor.input("in0", self._ncnn.Mat(dense))
                status, output = extractor.extract("out0")
                if status != 0:
                    raise RuntimeError("it cannot run the converted model")
                return np.array(output)

        def run(inputs: Inputs) -> list[Array]:
            if len(inputs) > 1:
                raise RuntimeError("only models with one input are run on it")
            return [np.stack([run_one(item) for x in inputs.values() for item in x])]

        return run
