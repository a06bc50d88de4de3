"""Single operators, in proa and in the peer that has their like. A "model" is their weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.engines import Engine, OnnxRuntime, Proa, Run
from bench.zoo.inputs import LOD, Array, Inputs, Shape, ragged_offsets
from bench.zoo.sources import Derived, Source

GRU_WIDTH = 128
SPARSE_SIZE = 2000


class Weights(Derived):
    def origins(self) -> tuple[Source, ...]:
        return ()

    def file_name(self, origins: list[Path]) -> str:
        return "weights.npz"


@dataclass(frozen=True)
class GruWeights(Weights):
    width: int = GRU_WIDTH

    def make(self, origins: list[Path], target: Path) -> None:
        both = np.random.default_rng(0).standard_normal((2, 3, self.width, self.width), np.float32)
        np.savez(target, Wi=both[0] / self.width**0.5, Wh=both[1] / self.width**0.5)


def gru_inputs(shape: Shape, rng: Generator) -> Inputs:
    """The same sequences both packed and padded, so that no engine is timed rearranging them."""
    offsets = ragged_offsets(shape, rng)
    lengths = np.diff(offsets)
    packed = rng.standard_normal((offsets[-1], GRU_WIDTH), np.float32)
    padded = np.zeros((lengths.max(), len(lengths), GRU_WIDTH), np.float32)
    padded.swapaxes(0, 1)[np.arange(len(padded)) < lengths[:, None]] = packed
    return {"x": packed, "x" + LOD: offsets, "padded": padded, "lengths": lengths.astype(np.int32)}


class ProaGru(Proa):
    forms = ("weights",)

    def engine(self) -> Any:
        b = self._proa.Builder()
        weights = {slot: b.constant(array) for slot, array in np.load(self.model).items()}
        x = b.input("x", np.float32, ("rows", GRU_WIDTH), lod_level=1)
        b.output("y", b.apply_paddle("search_grnn", {"X": x, **weights})[0])
        return b.build(threads=self.threads)


class OnnxRuntimeGru(OnnxRuntime):
    forms = ("weights",)

    def prepare(self) -> None:
        from onnx import TensorProto, helper, numpy_helper

        super().prepare()
        # ONNX has the same three gates in the reverse order.
        weights = [
            numpy_helper.from_array(array[::-1].reshape(1, -1, GRU_WIDTH), name)
            for name, array in np.load(self.model).items()
        ]
        node = helper.make_node(
            "GRU",
            ["padded", "Wi", "Wh", "", "lengths"],
            ["y"],
            hidden_size=GRU_WIDTH,
            linear_before_reset=1,
        )
        inputs = [
            helper.make_tensor_value_info(
                "padded", TensorProto.FLOAT, ["steps", "batch", GRU_WIDTH]
            ),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["batch"]),
        ]
        output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
        graph = helper.make_graph([node], "gru", inputs, [output], weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
        self._bytes = model.SerializeToString()

    def load(self) -> Run:
        session = self._session(self._bytes, self._options)
        return lambda given: list(
            session.run(None, {name: given[name] for name in ("padded", "lengths")})
        )

    def comparable(self, inputs: Inputs, outputs: list[Array]) -> list[Array]:
        (padded,) = outputs
        return [padded[:, 0].swapaxes(0, 1)[np.arange(len(padded)) < inputs["lengths"][:, None]]]


@dataclass(frozen=True)
class SparseWeights(Weights):
    density: float
    size: int = SPARSE_SIZE

    def make(self, origins: list[Path], target: Path) -> None:
        from scipy import sparse

        matrix = sparse.random_array(
            (self.size, self.size), density=self.density, format="csr", dtype=np.float32, rng=0
        )
        sparse.save_npz(target, matrix, compressed=False)


class SciPy(Engine):
    """Its product runs on one thread."""

    name = package = "scipy"
    forms = ("weights",)

    def prepare(self) -> None:
        from scipy import sparse

        self._read = sparse.load_npz

    def load(self) -> Run:
        matrix = self._read(self.model)
        return lambda inputs: [matrix @ inputs["x"]]


class ProaSparse(Proa):
    """The matrix is an input, so each call checks its structure anew."""

    forms = ("weights",)

    def prepare(self) -> None:
        from scipy import sparse

        super().prepare()
        self._read = sparse.load_npz

    def load(self) -> Run:
        matrix, b = self._read(self.model), self._proa.Builder()
        b.output("y", b.matmul(b.sparse_input("a", "m", "k"), b.input("x", np.float32, ("k", "n"))))
        engine = b.build(threads=self.threads)
        return lambda inputs: [engine.run({"a": matrix, "x": inputs["x"]})["y"]]
