"""Writes a `Network` in each of Paddle-Lite's encodings, field by field from their schemas."""

import struct

import flatbuffers
import numpy as np

from tests.lite.nb_reading import DTYPES, KERNEL, Network, Op

CODES = {np.dtype(dtype): code for code, dtype in DTYPES.items()}
NAIVE_CODES = CODES | {np.dtype("u1"): 8, np.dtype("i1"): 9}
INT, FLOAT, STRING, INTS, FLOATS, STRINGS, BOOL = range(7)


def op(type, inputs, output, alias="def", **attrs):
    """`inputs` has one variable for each slot."""
    slot = "Output" if "conv" in type else "Out"
    slots = {name: [variable] for name, variable in inputs.items()}
    return Op(type, slots, {slot: [output]}, attrs | {KERNEL: f"{type}/{alias}/4/1/1"})


def network(ops, weights, fed, sub_blocks=()):
    """Feeds the arrays `fed`, which give their types, and fetches the variable "y"."""
    feeds = [op("feed", {"X": "feed"}, name, col=col) for col, name in enumerate(fed)]
    declared = {name: (x.dtype.str, [-1, *x.shape[1:]]) for name, x in fed.items()}
    ops = [*feeds, *ops, op("fetch", {"X": "y"}, "fetch", col=0)]
    return Network(ops, weights, declared, list(sub_blocks))


def _kind(value):
    if isinstance(value, list):
        return _kind(value[0]) + INTS if value else INTS
    return {int: INT, float: FLOAT, str: STRING, bool: BOOL}[type(value)]


def _list(items):
    items = list(items)
    return struct.pack("<Q", len(items)) + b"".join(items)


def _numbers(code, values=()):
    return _list(struct.pack("<" + code, value) for value in values)


def _text(text):
    return _numbers("B", text.encode())


def _naive_attribute(name, value):
    values = {_kind(value): value}
    return b"".join(
        [
            _text(name),
            struct.pack("<iif", _kind(value), values.get(INT, 0), values.get(FLOAT, 0)),
            _text(values.get(STRING, "")),
            _numbers("i", values.get(INTS, ())),
            _numbers("f", values.get(FLOATS, ())),
            _list(map(_text, values.get(STRINGS, ()))),
            struct.pack("<?QiqQQ", values.get(BOOL, False), 0, 0, 0, 0, 0),
        ]
    )


def _naive_op(each):
    slots = (
        _list(_text(slot) + _list(map(_text, names)) for slot, names in side.items())
        for side in (each.inputs, each.outputs)
    )
    attributes = _list(_naive_attribute(*item) for item in each.attrs.items())
    return _text(each.type) + b"".join(slots) + attributes + b"\0"


def naive_program(net):
    """As the converter does, it declares no types or shapes."""
    dense_kind, unused_fields = 10, 60
    variables = [
        _text(name) + struct.pack(f"<i{unused_fields}x?", dense_kind, name in net.weights)
        for name in [*net.declared, *net.weights]
    ]
    blocks = (
        struct.pack("<ii", index, 0 if index else -1)
        + _list([] if index else variables)
        + _list(map(_naive_op, ops))
        + struct.pack("<i", -1)
        for index, ops in enumerate([net.ops, *net.sub_blocks])
    )
    return _list(blocks) + struct.pack("<q", 0)


def naive_parameter(name, array):
    header = struct.pack("<IQQIi", 0, 0, 0, 0, NAIVE_CODES[array.dtype])
    return _text(name) + header + _numbers("q", array.shape) + _numbers("B", array.tobytes())


def naive_parameters(net):
    return _list(naive_parameter(*item) for item in net.weights.items())


def _flatbuffer(root):
    """A table is a dict by field number, and a number is a NumPy scalar."""
    builder = flatbuffers.Builder()

    def add(item):
        if isinstance(item, str):
            return builder.CreateString(item)
        if isinstance(item, np.ndarray):
            return builder.CreateNumpyVector(item)
        if isinstance(item, list):
            offsets = [add(each) for each in item]
            builder.StartVector(4, len(item), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()
        offsets = {k: add(v) for k, v in item.items() if not isinstance(v, np.generic)}
        builder.StartObject(max(item) + 1)
        for field, value in item.items():
            if field in offsets:
                builder.PrependUOffsetTRelativeSlot(field, offsets[field], 0)
            else:
                getattr(builder, f"Prepend{value.dtype.name.title()}Slot")(field, value.item(), 0)
        return builder.EndObject()

    builder.Finish(add(root))
    return bytes(builder.Output())


def _flat_op(each):
    def attribute(name, value):
        kind = _kind(value)
        dtype = {INT: "i4", INTS: "i4", FLOAT: "f4", FLOATS: "f4", BOOL: "?"}.get(kind)
        return {
            0: name,
            1: np.int32(kind),
            kind + 2: np.array(value, dtype)[()] if dtype else value,
        }

    inputs, outputs = (
        [{0: slot, 1: names} for slot, names in side.items()]
        for side in (each.inputs, each.outputs)
    )
    return {0: each.type, 1: inputs, 2: outputs, 3: [attribute(*a) for a in each.attrs.items()]}


def _flat_program(net):
    def variable(name, dtype, shape):
        tensor = {0: np.int32(CODES[np.dtype(dtype)]), 1: np.array(shape, "i8")}
        return {0: name, 1: {0: np.int32(7), 2: {0: tensor}}, 2: np.bool_(name in net.weights)}

    declared = net.declared | {name: (w.dtype, w.shape) for name, w in net.weights.items()}
    main = {2: [variable(k, *v) for k, v in declared.items()], 3: list(map(_flat_op, net.ops))}
    others = [{0: np.int32(i), 3: list(map(_flat_op, b))} for i, b in enumerate(net.sub_blocks, 1)]
    return _flatbuffer({0: [main, *others]})


def _flat_parameter(name, array):
    elements = np.frombuffer(array.tobytes(), "u1")
    tensor = {4: elements, 2: np.array(array.shape, "i8"), 3: np.int32(CODES[array.dtype])}
    return {3: tensor, 1: name, 2: np.uint8(1)}


def encode(net, meta_version=2):
    program = _flat_program(net) if meta_version else naive_program(net)
    tables = [_flat_parameter(*item) for item in net.weights.items()]
    if meta_version == 0:
        parameters = naive_parameters(net)
    elif meta_version == 1:
        parameters = _flatbuffer({0: tables})
    else:
        parameters = struct.pack("<HHHHI", 0, 0, 6, len(tables), 0) + b"".join(
            struct.pack("<II", len(buffer) + 4, 4) + buffer for buffer in map(_flatbuffer, tables)
        )
    return struct.pack("<H16sQ", meta_version, b"v2.10", len(program)) + program + parameters
