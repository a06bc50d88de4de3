"""The parameters that a Paddle program declares, and the file that holds their values."""

import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from paddle.base.proto import framework_pb2

from bench.zoo.inputs import Array, Shape


def _pir_operations(document: Any) -> Any:
    return document["program"]["regions"][0]["blocks"][0]["ops"]


def _pir_parameters(program: Path) -> dict[str, Any]:
    """The type of each parameter, which starts with that of its elements and its shape."""
    operations = _pir_operations(json.loads(program.read_bytes()))
    return {op["A"][3]: op["O"]["TT"]["D"] for op in operations if op["#"] == "p"}


def declared_parameters(program: Path) -> dict[str, Shape]:
    """The name and shape of each parameter of a `.pdmodel` or `.json` program."""
    if program.suffix == ".json":
        return {name: tuple(kind[1]) for name, kind in _pir_parameters(program).items()}
    description = framework_pb2.ProgramDesc.FromString(program.read_bytes())
    return {
        variable.name: tuple(variable.type.dense_tensor.tensor.dims)
        for variable in description.blocks[0].vars
        if variable.persistable and variable.type.type == framework_pb2.VarType.DENSE_TENSOR
    }


def declared_masks(program: Path) -> set[str]:
    """The names of the parameters that hold booleans."""
    parameters = _pir_parameters(program) if program.suffix == ".json" else {}
    return {name for name, kind in parameters.items() if kind[0]["#"] == "0.t_bool"}


def with_operands_fetched(program: Path, operator: str, count: int) -> str:
    """A PIR program whose outputs go on with the first `count` operands of each such operator."""
    document = json.loads(program.read_bytes())
    operations = _pir_operations(document)
    types = {r["%"]: r.get("TT") for op in operations if op["#"] != "p" for r in op["O"]}
    fetches = [op for op in operations if op["#"] == "1.fetch"]
    operands = [x for op in operations if op["#"] == f"1.{operator}" for x in op["I"][:count]]
    for column, operand in enumerate(operands, len(fetches)):
        attributes = [
            {"N": "name", "AT": {"#": "0.a_str", "D": f"fetch_name_{column}"}},
            {"N": "col", "AT": {"#": "0.a_i32", "D": column}},
        ]
        result = {"%": max(types) + column, "TT": types[operand["%"]]}
        operations.append(fetches[0] | {"A": attributes, "I": [operand], "O": [result]})
    return json.dumps(document)


def write_parameters(path: Path, weights: Mapping[str, Array]) -> None:
    """Writes a `.pdiparams` file of float32s and booleans. Its records are in name order."""
    with path.open("wb") as file:
        for _, values in sorted(weights.items()):
            kinds = framework_pb2.VarType
            kind, layout = (kinds.BOOL, "?") if values.dtype == bool else (kinds.FP32, "<f4")
            descriptor = kinds.TensorDesc(data_type=kind, dims=values.shape).SerializeToString()
            # The record's version, its levels of LoD, the tensor's version, the descriptor's size.
            file.write(struct.pack("<IQIi", 0, 0, 0, len(descriptor)))
            file.write(descriptor)
            file.write(values.astype(layout).tobytes())
