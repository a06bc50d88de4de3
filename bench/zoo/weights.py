"""Seeded weights for a Paddle program that was published without its own.

Weights scaled by fan-in alone let a deep network's signal die or explode, and then its last
sigmoid or softmax hides any error. So each layer is scaled by what Paddle measures at its
output on a sample input, as in layer-sequential unit-variance initialization.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.random import Generator

from bench.zoo.inputs import Array, Inputs, Shape
from bench.zoo.paddle_files import declared_masks, declared_parameters

# The channel axis of the output of each operator whose second operand is a kernel.
CHANNEL_AXIS = {
    "pd_op.conv2d": 1,
    "pd_op.depthwise_conv2d": 1,
    "pd_op.conv2d_transpose": 1,
    "pd_op.matmul": -1,
}
# The operands that multiply or divide, and so must stay near one.
SCALE_OPERANDS = {
    "pd_op.batch_norm": (2, 3),
    "pd_op.instance_norm": (1,),
    "pd_op.layer_norm": (1,),
    "pd_op.multiply": (0, 1),
}
# How much of each channel's mean the offset after a layer takes away. With none, the means grow
# until the output ignores the input. With all, the network is chaotic and magnifies rounding.
CENTRING = 0.25
# The RMS that convolutions are scaled to. At this size hard-swish is close to ReLU. Nearer zero it
# is closer to a square, and an input a little stronger than the sample would grow layer by layer.
CONVOLUTION_RMS = 2.5


@dataclass(frozen=True)
class Layer:
    """A convolution or product, with the parameters that set its output's scale and mean."""

    output: Any
    channel_axis: int
    rms: float
    centring: float
    kernel: str
    offset: str | None
    # A bias is added, but a batch norm's mean is subtracted.
    offset_sign: float


def generate_weights(
    program_file: Path, sample: Inputs, rng: Generator, damping: float = 1
) -> dict[str, Array]:
    """Returns a value for every parameter. Leaves Paddle in static mode, so run it apart.

    A `damping` below 1 weakens the centring and the products, which calms a chaotic network.
    """
    paddle.enable_static()
    program = _read_program(program_file)
    ops = program.global_block().ops
    layers = [_layer(op, damping) for op in ops if _kind(op) in CHANNEL_AXIS and _parameter(op, 1)]
    scales = {_parameter(op, index) for op in ops for index in SCALE_OPERANDS.get(_kind(op), ())}
    masks = declared_masks(program_file)
    sliced = {_parameter(op, 0) for op in ops if _kind(op) == "pd_op.slice"}

    def initial(name: str, shape: Shape) -> Array:
        if name in masks:
            return np.asarray(rng.random(shape) < 0.9)
        if name in sliced and len(shape) == 2:
            # It holds attention's three projections, so no one layer can scale it.
            return np.asarray(
                rng.normal(0, 1 / CONVOLUTION_RMS / np.sqrt(shape[0]), shape), np.float32
            )
        values = rng.uniform(0.75, 1.25, shape) if name in scales else rng.normal(0, 0.1, shape)
        return np.asarray(values, np.float32)

    weights = {name: initial(name, s) for name, s in declared_parameters(program_file).items()}
    _calibrate(program, layers, weights, sample)
    return weights


def _calibrate(
    program: Any, layers: list[Layer], weights: dict[str, Array], sample: Inputs
) -> None:
    """Runs the program once with every layer normalized, and folds that into the weights."""
    place, block = paddle.CPUPlace(), program.global_block()
    for name, values in weights.items():
        paddle.static.global_scope().var(name).get_tensor().set(values, place)
    for op in block.ops:
        if _kind(op) == "pd_op.fetch":
            block.remove_op(op)
    with paddle.static.program_guard(program):
        fetches = [statistic for layer in layers for statistic in _insert_normalization(layer)]

    found = paddle.static.Executor(place).run(program, feed=sample, fetch_list=fetches)
    for layer, shift, gain in zip(layers, found[0::2], found[1::2], strict=True):
        weights[layer.kernel] *= gain
        if layer.offset:
            offset = weights[layer.offset]
            offset += layer.offset_sign * gain * shift.reshape(offset.shape)


def _insert_normalization(layer: Layer) -> tuple[Any, Any]:
    """Makes the layer's users read `(output + shift) * gain`, and returns the shift and gain."""
    output = layer.output
    uses = [
        operand
        for user in output.all_used_ops()
        for operand in user.operands()
        if operand.source().is_same(output)
    ]
    paddle.pir.set_insertion_point_after(output.get_defining_op())
    axes = [axis for axis in range(output.ndim) if axis != layer.channel_axis % output.ndim]
    shift = paddle.mean(output, axes, keepdim=True) * -layer.centring
    gain = layer.rms * paddle.rsqrt(paddle.mean(paddle.square(output + shift)))
    normalized = (output + shift) * gain
    for operand in uses:
        operand.set_source(normalized)
    return shift, gain


def _read_program(path: Path) -> Any:
    """Reads either format as PIR, so that one set of operator names serves both."""
    if path.suffix == ".json":
        program = paddle.static.Program()
        paddle.base.core.deserialize_pir_program(str(path), program)
        return program
    return paddle.pir.translate_to_pir(paddle.base.core.ProgramDesc(path.read_bytes()))


def _layer(op: Any, damping: float) -> Layer:
    kernel = _parameter(op, 1)
    assert kernel is not None
    user = op.result(0).all_used_ops()[0]
    sign = {"pd_op.add": 1.0, "pd_op.batch_norm": -1.0}.get(_kind(user), 0.0)
    offset = _parameter(user, 1) if sign else None
    rms = damping if _kind(op) == "pd_op.matmul" else CONVOLUTION_RMS
    return Layer(
        op.result(0),
        CHANNEL_AXIS[_kind(op)],
        rms,
        CENTRING * damping if offset else 0.0,
        kernel,
        offset,
        sign,
    )


def _parameter(op: Any, operand: int) -> str | None:
    """The name of the parameter that is this operand, reshaped or not."""
    source = op.operand_source(operand).get_defining_op()
    if _kind(source) == "pd_op.reshape":
        return _parameter(source, 0)
    return str(source.attrs()["parameter_name"]) if _kind(source) == "builtin.parameter" else None


def _kind(op: Any) -> str:
    """The operator's name, less the underscore that marks an in-place form."""
    return str(op.name()).removesuffix("_")
