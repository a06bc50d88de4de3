"""Operators on ragged tensors, as the public validator takes them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

import proa

RNG = np.random.default_rng(0)


def random(*shape, lod=0, **data):
    """An input that the validator draws. A name in `shape` is a size that varies."""
    return {"shape": shape, "lod_level": lod, **data}


def ragged(lengths, *trailing):
    """An input with just these lengths, which may be 0."""
    offsets = np.cumsum([0, *lengths])
    return proa.Ragged(RNG.standard_normal((offsets[-1], *trailing), dtype=np.float32), [offsets])


def weights(*shape):
    return {"parameter": RNG.uniform(-0.6, 0.6, shape).astype(np.float32)}


@dataclass
class Case:
    """Each operand is named after its slot. `formula` gets them all, and returns the outputs."""

    type: str
    inputs: dict[str, Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: tuple[str, ...] = ("Out",)
    formula: Any = None

    def __str__(self):
        return "-".join([self.type, *self.inputs, *map(str, self.attributes.values())])

    def operands(self):
        for slot, held in self.inputs.items():
            several = isinstance(held, list)
            for index, operand in enumerate(held if several else [held]):
                yield slot, f"{slot.lower()}{index}" if several else slot.lower(), operand

    def slots(self):
        return {
            own: [name for slot, name, _ in self.operands() if slot == own] for own in self.inputs
        }

    def check(self, oracle):
        outputs = {slot: slot for slot in self.outputs}
        validator = proa.OpValidator(self.type, self.slots(), outputs, self.attributes)
        for _, name, operand in self.operands():
            if not isinstance(operand, dict):
                validator.input(name, value=operand)
            elif "parameter" in operand:
                validator.parameter(name, value=operand["parameter"])
            else:
                validator.input(name, **operand)
        validator.output(*self.outputs)
        for batch in (1, 5):
            result = validator.validate(batch, oracle)
            assert result, result.message
