"""The parameters that a Paddle program declares, and the file that holds their values."""

import json
import struct
from collections.abc import Mapping
from pathlib import Path

from paddle.base.proto import framework_pb2

from bench.zoo.inputs import Array, Shape


def declared_parameters(program: Path) -> dict[str, Shape]:
    """The name and shape of each parameter of a `.pdmodel` or `.json` program."""
    if program.suffix == ".json":
        ops = json.loads(program.read_bytes())["program"]["regions"][0]["blocks"][0]["ops"]
        return {op["A"][3]: tuple(op["O"]["TT"]["D"][1]) for op in ops if op["#"] == "p"}
    description = framework_pb2.ProgramDesc.FromString(program.read_bytes())
    return {
        variable.name: tuple(variable.type.dense_tensor.tensor.dims)
        for variable in description.blocks[0].vars
        if variable.persistable and variable.type.type == framework_pb2.VarType.DENSE_TENSOR
    }


def write_parameters(path: Path, weights: Mapping[str, Array]) -> None:
    """Writes a `.pdiparams` file of float32 tensors. Its records are unnamed, in name order."""
    with path.open("wb") as file:
        for _, values in sorted(weights.items()):
            descriptor = framework_pb2.VarType.TensorDesc(
                data_type=framework_pb2.VarType.FP32, dims=values.shape
            ).SerializeToString()
            # The record's version, its levels of LoD, the tensor's version, the descriptor's size.
            file.write(struct.pack("<IQIi", 0, 0, 0, len(descriptor)))
            file.write(descriptor)
            file.write(values.astype("<f4").tobytes())
