"""Makes the programs in this folder, and has Paddle-Lite's own converter make `.nb` files of them.

Run it with Paddle 2.6. Its argument is a Python 3.7, the last that has every release as a wheel.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import static
from paddle.base.proto import framework_pb2

FOLDER = Path(__file__).parent
# A program, a release of the converter, a target, and a call that sets any other option.
CONVERSIONS = [
    ("float", "2.6.3", "arm", ""),
    ("float", "2.7.1", "arm", ""),
    ("float", "2.12", "arm", ""),
    ("float", "2.12", "opencl,arm", ""),
    ("float", "2.12", "huawei_kirin_npu,arm", ""),
    ("float", "2.12", "arm", "enable_fp16()"),
    ("float", "2.12", "arm", "set_quant_model(True); opt.set_quant_type('QUANT_INT16')"),
    ("int8", "2.6.3", "arm", ""),
    ("int8", "2.12", "arm", ""),
    ("loop", "2.12", "arm", ""),
]
CONVERT = """
from paddlelite.lite import Opt
opt = Opt()
opt.set_model_file("{0}.pdmodel")
opt.set_param_file("{0}.pdiparams")
opt.set_model_type("naive_buffer")
opt.set_optimize_out("{1}")
{3}
opt.set_valid_places("{2}")
opt.run()
"""
RNG = np.random.default_rng(0)


def parameter(values):
    initializer = paddle.nn.initializer.Assign(np.asarray(values, np.float32))
    return static.create_parameter(np.shape(values), "float32", default_initializer=initializer)


def weights(*shape, low=-1):
    return parameter(RNG.uniform(low, 1, shape))


def op(type, inputs, slot="Out", others=None, **attrs):
    block = static.default_main_program().current_block()
    y = block.create_var(dtype="float32")
    block.append_op(type=type, inputs=inputs, outputs={slot: y} | (others or {}), attrs=attrs)
    return y


def conv(x, filters, **attrs):
    attrs = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1} | attrs
    return op("conv2d", {"Input": x, "Filter": filters}, "Output", **attrs)


def float_network(x):
    x = static.nn.batch_norm(conv(x, weights(4, 3, 3, 3)), is_test=True)
    x = op("hard_swish", {"X": x}, threshold=6.0, scale=6.0, offset=3.0)
    side = op(
        "relu6", {"X": conv(x, weights(4, 1, 3, 3), groups=4, paddings=[1, 1])}, threshold=6.0
    )
    x = paddle.nn.functional.relu(x + conv(side, weights(4, 4, 1, 1)))
    x = op("prelu", {"X": x - side, "Alpha": weights(4)}, mode="channel")
    x = paddle.nn.functional.relu(paddle.scale(x, 0.5, 1.0))
    x = paddle.nn.functional.avg_pool2d(x, 3).reshape([0, 16])
    x = op("mul", {"X": x, "Y": weights(16, 5)}, x_num_col_dims=1, y_num_col_dims=1) + weights(5)
    inputs = {"X": paddle.tanh(x / 8), "Y": weights(5, 3)}
    return op("matmul", inputs, transpose_X=False, transpose_Y=False, alpha=1.0)


def int8_network(x):
    for inputs, largest in ((3, 1.0), (4, 6.0)):
        scale = parameter([largest])
        x = op(
            "fake_quantize_moving_average_abs_max",
            {"X": x, "InScale": scale},
            others={"OutScale": scale},
            bit_length=8,
            is_test=True,
        )
        x = conv(x, parameter(RNG.integers(-127, 128, (4, inputs, 3, 3))))
        scales = [weights(4, low=0.5), scale]
        x = op(
            "fake_channel_wise_dequantize_max_abs", {"X": x, "Scales": scales}, quant_bits=[8, 8]
        )
        x = op("elementwise_add", {"X": x, "Y": weights(4)}, axis=1)
        x = paddle.nn.functional.relu(x)
    return x


def loop_network(x):
    filters, turns = weights(3, 3, 1, 1), paddle.full([1], 3, "int64")
    start = [paddle.zeros([1], "int64"), paddle.tanh(x)]
    _, y = static.nn.while_loop(
        lambda turn, _: turn < turns,
        lambda turn, y: [turn + 1, paddle.tanh(conv(y, filters))],
        start,
    )
    return 2 * y


def save(name, network):
    with static.program_guard(static.Program(), static.Program()):
        x = static.data("x", [-1, 3, 8, 8])
        y = network(x)
        executor = static.Executor(paddle.CPUPlace())
        executor.run(static.default_startup_program())
        static.save_inference_model(str(FOLDER / name), x, y, executor, clip_extra=False)
    path = FOLDER / f"{name}.pdmodel"
    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    program.ClearField("op_version_map")
    for each in (each for block in program.blocks for each in block.ops):
        kept = [attr for attr in each.attrs if not attr.name.startswith("op_")]
        del each.attrs[:]
        each.attrs.extend(kept)
    path.write_bytes(program.SerializeToString())


def main(python):
    paddle.enable_static()
    for name, network in [("float", float_network), ("int8", int8_network), ("loop", loop_network)]:
        save(name, network)
    with tempfile.TemporaryDirectory() as scratch:
        for name, release, target, option in CONVERSIONS:
            packages = Path(scratch, release)
            if not packages.exists():
                install = ["-m", "pip", "install", "--target", packages, f"paddlelite=={release}"]
                subprocess.run([python, *install], check=True)
            suffix = "-fp16" if "fp16" in option else "-int16" if option else ""
            result = f"{name}-{release}-{target.split(',')[0]}{suffix}"
            script = CONVERT.format(name, result, target, option and f"opt.{option}")
            subprocess.run(
                [python, "-c", script], cwd=FOLDER, env={"PYTHONPATH": packages}, check=True
            )


if __name__ == "__main__":
    main(sys.argv[1])
