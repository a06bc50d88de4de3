"""Has Paddle build and save programs, from nested expressions or from calls of its Python API."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import paddle
from paddle.base import core, framework
from paddle.base.proto import framework_pb2

from tests.converters.operands import Fed


@dataclass(eq=False)
class Op:
    """One ProgramDesc operator, which can have attributes that the Python API never sets."""

    type: str
    inputs: dict
    attributes: dict
    fetched: dict[str, int]
    translates: bool
    """False where Paddle's translator fails, so that there is no PIR form."""

    def __str__(self):
        settings = [f"{key}={value}" for key, value in self.attributes.items()]
        return "-".join([self.type, *self.inputs, *settings]).replace(" ", "")


def op(type, fetched=None, *, translates=True, **arguments):
    """An input slot takes an array, a `Fed`, another `Op` or a list of them.

    An attribute may be an `Op` too.

    `fetched` has the number of variables in each output slot that is compared. It defaults to one
    in the operator's first slot.
    """
    proto = framework.OpProtoHolder.instance().get_op_proto(type)
    slots = {slot.name for slot in proto.inputs}
    inputs = {key: value for key, value in arguments.items() if key in slots}
    attributes = {key: value for key, value in arguments.items() if key not in slots}
    return Op(type, inputs, attributes, fetched or {proto.outputs[0].name: 1}, translates)


@dataclass(eq=False)
class Call:
    """A function of Paddle's Python API, applied to arrays and `Fed`s."""

    name: str
    function: Callable
    operands: tuple

    def __str__(self):
        return self.name


def call(name, function, *operands):
    return Call(name, function, operands)


class Builder:
    """Adds a case to the current program."""

    def __init__(self):
        self.inputs = {}
        self.feeds = {}

    def variable(self, operand):
        if isinstance(operand, Op):
            return self.add(operand)[0]
        if not isinstance(operand, Fed):
            initializer = paddle.nn.initializer.Assign(operand)
            return paddle.static.create_parameter(
                operand.shape, operand.dtype.name, default_initializer=initializer
            )
        if operand not in self.feeds:
            name = f"x{len(self.inputs)}"
            shape = [-1 if isinstance(size, str) else size for size in operand.shape]
            self.inputs[name] = operand
            self.feeds[operand] = paddle.static.data(name, shape, np.dtype(operand.dtype).name)
        return self.feeds[operand]

    def add(self, case):
        if isinstance(case, Call):
            results = case.function(*map(self.variable, case.operands))
            return paddle.utils.flatten(results)
        block = paddle.static.default_main_program().global_block()
        inputs = {
            slot: [self.variable(each) for each in (value if isinstance(value, list) else [value])]
            for slot, value in case.inputs.items()
        }
        proto = framework.OpProtoHolder.instance().get_op_proto(case.type)
        outputs = {
            slot.name: [
                block.create_var(dtype="float32") for _ in range(case.fetched.get(slot.name, 1))
            ]
            for slot in proto.outputs
        }
        # Statistics are updated in place.
        outputs |= {f"{slot}Out": inputs[slot] for slot in inputs if f"{slot}Out" in outputs}
        attributes = {
            name: self.variable(value) if isinstance(value, Op) else value
            for name, value in case.attributes.items()
        }
        block.append_op(type=case.type, inputs=inputs, outputs=outputs, attrs=attributes)
        return [variable for slot in case.fetched for variable in outputs[slot]]


def _export(case, prefix):
    main, startup = paddle.static.Program(), paddle.static.Program()
    builder = Builder()
    with paddle.static.scope_guard(paddle.static.Scope()):
        with paddle.static.program_guard(main, startup):
            # Paddle's predictor cannot load a program that has no parameters.
            ballast = paddle.assign(builder.variable(np.ones(1, np.float32)))
            results = [*builder.add(case), ballast]
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        feeds = list(builder.feeds.values())
        paddle.static.save_inference_model(str(prefix), feeds, results, executor, program=main)
    return builder.inputs


def save(case, prefix):
    """Saves a case in the formats that it has, and returns its inputs."""
    if isinstance(case, Call):
        with paddle.pir_utils.IrGuard():
            return _export(case, prefix)
    with paddle.pir_utils.OldIrGuard():
        inputs = _export(case, prefix)
    if case.translates:
        description = core.ProgramDesc(prefix.with_suffix(".pdmodel").read_bytes())
        program = paddle.pir.translate_to_pir(description)
        core.serialize_pir_program(program, str(prefix.with_suffix(".json")))
    return inputs


def operators_in(program):
    """The names of the operators in a `.pdmodel` or `.json` file."""
    if program.suffix == ".pdmodel":
        block = framework_pb2.ProgramDesc.FromString(program.read_bytes()).blocks[0]
        return {each.type for each in block.ops}
    block = json.loads(program.read_bytes())["program"]["regions"][0]["blocks"][0]
    return {each["#"].removeprefix("1.") for each in block["ops"]}
