"""Runs a `.nb` model on Paddle 2.6, whose operators Paddle-Lite's are.

Only what the converter fuses is spelled out here, with 8-bit layers as sums of whole numbers.
As a program it takes triples of arguments: a model, its inputs, and a file for the outputs.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.base import core, framework

from tests.lite import nb_reading


class Translation:
    def __init__(self, network, x, lod, rounds):
        self.block = paddle.static.default_main_program().global_block()
        self.rounds = rounds
        self.feeds, self.fetches = {}, {}
        self.values = {name: self.fed(array) for name, array in network.weights.items()}
        for op in network.ops:
            if op.type == "feed":
                self.values[op.outputs["Out"][0]] = self.fed(x, lod)
            elif op.type == "fetch":
                self.fetches[op.attrs["col"]] = self.values[op.inputs["X"][0]]
            else:
                self.translate(op)

    def fed(self, array, lod=()):
        array = np.asarray(array)
        array = array if array.dtype in (np.int32, np.int64) else array.astype(np.float32)
        name = f"fed{len(self.feeds)}"
        self.feeds[name] = core.LoDTensor()
        self.feeds[name].set(array, paddle.CPUPlace())
        self.feeds[name].set_lod(list(lod))
        return paddle.static.data(name, array.shape, array.dtype, lod_level=len(lod))

    def append(self, type, inputs, outputs, attrs):
        proto = framework.OpProtoHolder.instance().get_op_proto(type)
        booleans = {each.name for each in proto.attrs if each.type == core.AttrType.BOOL.value}
        known = {each.name for each in proto.attrs if not each.name.startswith("op_")}
        attrs = {
            k: bool(v) if k in booleans else v for k, v in attrs.items() if k in known and v != []
        }
        results = {
            slot: [self.block.create_var(dtype="float32") for _ in names]
            for slot, names in outputs.items()
        }
        self.block.append_op(type=type, inputs=inputs, outputs=results, attrs=attrs)
        return results

    def levels(self, x, step):
        scaled = x * float(np.float32(1) / np.float32(step))
        return paddle.clip(paddle.round(scaled) if self.rounds else scaled, -127, 127)

    def layer(self, type, inputs, op):
        bias = inputs.pop("Bias", None)
        attrs = op.attrs
        if type == "fc":
            assert attrs["in_num_col_dims"] == 1
            (x,), (w,) = inputs["Input"], inputs["W"]
            type, inputs = "mul", {"X": x.reshape([-1, w.shape[0]]), "Y": w}
        ((y,),) = self.append(type, inputs, op.outputs, attrs).values()
        shape = [-1, 1, 1] if "conv" in type else [-1]
        if attrs.get("enable_int8"):
            x_slot, w_slot = ("Input", "Filter") if "conv" in type else ("X", "Y")
            steps = np.multiply(attrs[f"{x_slot}0_scale"], attrs[f"{w_slot}0_scale"])
            y = y * self.fed(steps.reshape(shape))
        if bias:
            y = y + bias[0].reshape(shape)
        if attrs.get("fuse_relu") or attrs.get("with_act"):
            y = getattr(paddle.nn.functional, attrs.get("act_type", "relu"))(y)
        if "int8_out" in attrs[nb_reading.KERNEL]:
            y = self.levels(y, attrs["Output0_scale"][0])
        return y

    def translate(self, op):
        inputs = {
            slot: [self.values[n] for n in names] for slot, names in op.inputs.items() if names
        }
        first = next(iter(op.outputs))
        if op.type == "calib":
            results = {first: [self.levels(inputs["Input"][0], op.attrs["scale"])]}
        elif "conv2d" in op.type or op.type in ("fc", "matmul"):
            results = {first: [self.layer(op.type, inputs, op)]}
        elif op.type == "fusion_elementwise_add_activation":
            activation = getattr(paddle.nn.functional, op.attrs["act_type"])
            results = {first: [activation(inputs["X"][0] + inputs["Y"][0])]}
        else:
            results = self.append(op.type, inputs, op.outputs, op.attrs)
        for slot, names in op.outputs.items():
            self.values.update(zip(names, results[slot], strict=True))


def run(network, x, lod, rounds):
    """If `rounds` is false, 8-bit values keep their fractions."""
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        translation = Translation(network, x, lod, rounds)
        fetches = [value for _, value in sorted(translation.fetches.items())]
        outputs = paddle.static.Executor(paddle.CPUPlace()).run(
            feed=translation.feeds, fetch_list=fetches, return_numpy=False
        )
    return [np.array(output) for output in outputs]


def main(arguments):
    paddle.enable_static()
    for model, inputs, outputs in zip(*[iter(arguments)] * 3, strict=True):
        network = nb_reading.read(Path(model))
        arrays = np.load(inputs)
        x, lod = arrays["x"], [arrays["lod"].tolist()] if "lod" in arrays else []
        results = run(network, x, lod, rounds=True)
        if any(op.type == "calib" for op in network.ops):
            results += run(network, x, lod, rounds=False)
        np.savez(outputs, *results)


if __name__ == "__main__":
    main(sys.argv[1:])
