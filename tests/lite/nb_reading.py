"""Reads Paddle-Lite's files into plain Python objects, sharing nothing with proa's reader."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

# The element types, by their code in ProgramDesc and FlatBuffers, and in naive buffers.
DTYPES = {0: "?", 1: "i2", 2: "i4", 3: "i8", 4: "f2", 5: "f4", 6: "f8", 20: "u1", 21: "i1"}
NAIVE_DTYPES = DTYPES | {8: "u1", 9: "i1"}
KERNEL = "__@kernel_type_attr@__"


@dataclass
class Op:
    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict = field(default_factory=dict)


@dataclass
class Network:
    ops: list[Op]
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    # The dtype and shape of the variables that have them declared.
    declared: dict[str, tuple[str, list[int]]] = field(default_factory=dict)
    sub_blocks: list[list[Op]] = field(default_factory=list)


class _Naive:
    def __init__(self, data):
        self.data, self.at = data, 0

    def number(self, code):
        (value,) = struct.unpack_from("<" + code, self.data, self.at)
        self.at += struct.calcsize(code)
        return value

    def bytes(self):
        size = self.number("Q")
        self.at += size
        return self.data[self.at - size : self.at]

    def text(self):
        return self.bytes().decode()

    def list(self, item):
        return [item() for _ in range(self.number("Q"))]

    def numbers(self, code):
        return self.list(lambda: self.number(code))

    def tensor_desc(self):
        return self.number("i"), self.numbers("q")

    def lod_desc(self):
        return self.tensor_desc(), self.number("i")

    def skip_variable(self):
        self.text(), self.number("i"), self.tensor_desc(), self.lod_desc(), self.lod_desc()
        self.list(self.lod_desc), self.numbers("i"), self.number("?")

    def slots(self):
        return dict(self.list(lambda: (self.text(), self.list(self.text))))

    def attribute(self):
        name, kind = self.text(), self.number("i")
        values = [self.number("i"), self.number("f"), self.text()]
        values += [self.numbers("i"), self.numbers("f"), self.list(self.text)]
        values += [self.number("?"), self.numbers("?"), self.number("i"), self.number("q")]
        values += [self.numbers("i"), self.numbers("q")]
        return name, values[kind]

    def op(self):
        op = Op(self.text(), self.slots(), self.slots(), dict(self.list(self.attribute)))
        self.number("?")
        return op

    def block(self):
        self.numbers_of("ii"), self.list(self.skip_variable)
        ops = self.list(self.op)
        self.number("i")
        return ops

    def numbers_of(self, codes):
        return [self.number(code) for code in codes]

    def parameter(self):
        name = self.text()
        self.numbers_of("IQ"), self.list(lambda: self.numbers("Q")), self.number("I")
        code, shape = self.tensor_desc()
        return name, np.frombuffer(self.bytes(), NAIVE_DTYPES[code]).reshape(shape)


class _Table:
    """A table of a FlatBuffer."""

    def __init__(self, data, at=None):
        self.data = data
        self.at = self._follow(0) if at is None else at

    def _read(self, code, at):
        return struct.unpack_from("<" + code, self.data, at)[0]

    def _follow(self, at):
        return at + self._read("I", at)

    def _field(self, slot):
        vtable = self.at - self._read("i", self.at)
        entry = 4 + 2 * slot
        offset = self._read("H", vtable + entry) if entry < self._read("H", vtable) else 0
        return offset and self.at + offset

    def _vector(self, at):
        return (self._follow(at) + 4, self._read("I", self._follow(at))) if at else (0, 0)

    def _string(self, at):
        start, size = self._vector(at)
        return self.data[start : start + size].decode()

    def _places(self, slot):
        start, count = self._vector(self._field(slot))
        return range(start, start + 4 * count, 4)

    def number(self, slot, code):
        return self._read(code, self._field(slot)) if self._field(slot) else 0

    def text(self, slot):
        return self._string(self._field(slot))

    def array(self, slot, dtype):
        start, count = self._vector(self._field(slot))
        return np.frombuffer(self.data, dtype, count, start)

    def texts(self, slot):
        return [self._string(at) for at in self._places(slot)]

    def table(self, slot):
        return _Table(self.data, self._follow(self._field(slot))) if self._field(slot) else None

    def tables(self, slot):
        return [_Table(self.data, self._follow(at)) for at in self._places(slot)]


def _flat_attribute(table):
    kind = table.number(1, "i")
    slot = kind + 2 if kind < 12 else {12: 15, 15: 14}[kind]
    if code := {0: "i", 1: "f", 6: "?", 8: "i", 9: "q", 15: "d"}.get(kind):
        return table.number(slot, code)
    if dtype := {3: "i4", 4: "f4", 7: "?", 10: "i4", 11: "i8", 12: "f8"}.get(kind):
        return table.array(slot, dtype).tolist()
    return table.text(slot) if kind == 2 else table.texts(slot)


def _flat_op(table):
    inputs, outputs = ({slot.text(0): slot.texts(1) for slot in table.tables(i)} for i in (1, 2))
    attrs = {attr.text(0): _flat_attribute(attr) for attr in table.tables(3)}
    return Op(table.text(0), inputs, outputs, attrs)


def _flat_parameter(table):
    tensor = table.table(3)
    shape = tensor.array(2, "i8")
    elements = tensor.array(4, "u1").view(DTYPES[tensor.number(3, "i")])
    return table.text(1), elements[: shape.prod()].reshape(shape)


def _streamed_parameters(data):
    (skipped,) = struct.unpack_from("<H", data, 2)
    header, count = struct.unpack_from("<HH", data, 4 + skipped)
    at = 6 + skipped + header
    for _ in range(count):
        total, offset = struct.unpack_from("<II", data, at)
        yield _Table(data[at + 4 + offset : at + 4 + total])
        at += 4 + total


def _read_naive(program, parameters):
    reader, weights = _Naive(program), _Naive(parameters)
    return Network(reader.list(reader.block)[0], dict(weights.list(weights.parameter)))


def read(path: Path) -> Network:
    data = path.read_bytes()
    if path.name == "__model__.nb":
        return _read_naive(data, path.with_name("param.nb").read_bytes())
    meta, size = struct.unpack_from("<H16xQ", data)
    program, rest = data[26 : 26 + size], data[26 + size :]
    if meta == 0:
        return _read_naive(program, rest)
    block = _Table(program).tables(0)[0]
    parameters = _Table(rest).tables(0) if meta == 1 else _streamed_parameters(rest)
    network = Network(list(map(_flat_op, block.tables(3))), dict(map(_flat_parameter, parameters)))
    for variable in block.tables(2):
        if (dense := variable.table(1).table(2)) and (desc := dense.table(0)):
            dtype = DTYPES.get(desc.number(0, "i"))
            network.declared[variable.text(0)] = (dtype, desc.array(1, "i8").tolist())
    return network
