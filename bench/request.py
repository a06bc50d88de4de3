"""Inputs held in files, so that every engine's process maps the very same bytes."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.zoo.inputs import Inputs, Shape


@dataclass(frozen=True)
class Request:
    files: dict[str, Path]
    shapes: dict[str, Shape]

    @classmethod
    def store(cls, inputs: Inputs, scratch: Path) -> "Request":
        folder = Path(tempfile.mkdtemp(dir=scratch))
        files = {name: folder / f"{index}.npy" for index, name in enumerate(inputs)}
        for name, file in files.items():
            np.save(file, inputs[name])
        return cls(files, {name: values.shape for name, values in inputs.items()})

    def open(self) -> Inputs:
        """Maps the inputs and touches every page, so that no timed call faults them in.

        Unlike arrays on the heap, they leave nothing behind to blur the engine's use of memory.
        """
        # Copy-on-write makes them writable. Some engines copy a read-only array.
        inputs = {name: np.asarray(np.load(file, "c")) for name, file in self.files.items()}
        for values in inputs.values():
            values.max()
        return inputs

    def __str__(self) -> str:
        return ", ".join(f"{name}{list(shape)}" for name, shape in self.shapes.items())
