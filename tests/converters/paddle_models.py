"""Has Paddle build and save programs, from nested expressions or from calls of its Python API.

This runs under both Paddle 3 and Paddle 2.6.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import paddle
from paddle.base import core, framework
from paddle.base.proto import framework_pb2

from tests.converters.operands import Fed

RELEASE = int(paddle.version.major)
BOOL, INT32, INT64, FLOAT16, FLOAT32, FLOAT64, UINT8 = 0, 2, 3, 4, 5, 6, 20


@dataclass(eq=False)
class Op:
    """One ProgramDesc operator, which can have attributes that the Python API never sets."""

    type: str
    arguments: dict
    fetched: dict[str, int] | None
    translates: bool
    """False where Paddle's translator fails, so that there is no PIR form."""
    only: int | None
    formula: Callable | None
    needs_gpu: bool = False
    by_products: str = ""

    @property
    def operands(self):
        return paddle.utils.flatten(list(self.arguments.values()))

    def __str__(self):
        def describe(key, value):
            return key if is_tensor(value) else f"{key}={value}"

        words = [self.type, *(describe(*argument) for argument in self.arguments.items())]
        return "-".join(words).replace(" ", "")


def is_tensor(argument):
    """Or a list of them."""
    return isinstance(next(iter(paddle.utils.flatten(argument)), None), Op | Fed | np.ndarray)


def op(type, fetched=None, *, translates=True, only=None, formula=None, **arguments):
    """An input slot takes an array, a `Fed`, another `Op` or a list of them.

    An attribute may be an `Op` too.

    `fetched` has the number of variables in each output slot that is compared. It defaults to one
    in the operator's first slot. `only` is 2 or 3 for a case that just that release of Paddle has.

    A `formula` stands in for an operator that Paddle cannot run on a CPU. It gets the arguments as
    the attributes of one object, with arrays for `Fed`s, and returns a list of results.
    """
    return Op(type, arguments, fetched, translates and only != 2, only, formula)


def gpu_op(type, fetched=None, *, formula, by_products="", **arguments):
    """An operator that has no kernel at all in a build of Paddle for CPUs.

    `by_products` names the other output slots that it must have.
    """
    return replace(
        op(type, fetched, formula=formula, **arguments), needs_gpu=True, by_products=by_products
    )


def values_attribute(dtype, values):
    """Paddle 2.6 has a list of values for each dtype."""
    names = {BOOL: "bool", INT32: "int32", INT64: "int64", FLOAT32: "fp32", FLOAT64: "fp64"}
    return {f"{names[dtype]}_values" if RELEASE == 2 else "values": values}


def literal(dtype, shape, values):
    return op("assign_value", shape=shape, dtype=dtype, **values_attribute(dtype, values))


def constant(*values):
    return literal(INT32, [len(values)], list(values))


def size_of(x, axis):
    return op("slice", Input=op("shape", Input=x), axes=[0], starts=[axis], ends=[axis + 1])


@dataclass(eq=False)
class Call:
    """A function of Paddle's Python API, applied to arrays and `Fed`s."""

    name: str
    function: Callable
    operands: tuple
    only: int | None
    formula = None

    def __str__(self):
        return self.name


def call(name, function, *operands, only=None):
    return Call(name, function, operands, only)


def inputs_of(case):
    """The `Fed`s of a case, by their names in its program."""

    def walk(node):
        if isinstance(node, Fed):
            yield node
        elif isinstance(node, Op | Call):
            for operand in node.operands:
                yield from walk(operand)

    return {f"x{index}": fed for index, fed in enumerate(dict.fromkeys(walk(case)))}


def formula_oracle(case):
    """Answers as the case's program would, ballast included."""

    def oracle(arrays):
        given = {operand: arrays[name] for name, operand in inputs_of(case).items()}
        arguments = paddle.utils.map_structure(
            lambda each: given[each] if isinstance(each, Fed) else each, case.arguments
        )
        return [*case.formula(SimpleNamespace(**arguments)), np.ones(1, np.float32)]

    return oracle


@dataclass
class Builder:
    """Adds a case to the current program."""

    feeds: dict = field(default_factory=dict)

    def feed(self, name, operand):
        shape = [-1 if isinstance(size, str) else size for size in operand.shape]
        self.feeds[operand] = paddle.static.data(name, shape, np.dtype(operand.dtype).name)

    def variable(self, operand):
        if isinstance(operand, Op):
            return self.add(operand)[0]
        if isinstance(operand, Fed):
            return self.feeds[operand]
        initializer = paddle.nn.initializer.Assign(operand)
        return paddle.static.create_parameter(
            operand.shape, operand.dtype.name, default_initializer=initializer
        )

    def add(self, case):
        if isinstance(case, Call):
            results = case.function(*map(self.variable, case.operands))
            return paddle.utils.flatten(results)
        block = paddle.static.default_main_program().global_block()
        if case.needs_gpu:
            return self.add_unchecked(case, block)
        proto = framework.OpProtoHolder.instance().get_op_proto(case.type)
        slots = {slot.name for slot in proto.inputs}
        fetched = case.fetched or {proto.outputs[0].name: 1}
        inputs, attributes = {}, {}
        for name, value in case.arguments.items():
            if name in slots:
                inputs[name] = [self.variable(each) for each in paddle.utils.flatten(value)]
            else:
                attributes[name] = self.variable(value) if isinstance(value, Op) else value
        outputs = {
            slot.name: [block.create_var(dtype="float32") for _ in range(fetched.get(slot.name, 1))]
            for slot in proto.outputs
        }
        # Statistics are updated in place.
        outputs |= {f"{slot}Out": inputs[slot] for slot in inputs if f"{slot}Out" in outputs}
        block.append_op(type=case.type, inputs=inputs, outputs=outputs, attrs=attributes)
        return [variable for slot in fetched for variable in outputs[slot]]

    def add_unchecked(self, case, block):
        """A build for CPUs cannot infer the results' types, so they are declared as float32."""
        inputs = {
            name: [self.variable(each).name for each in paddle.utils.flatten(value)]
            for name, value in case.arguments.items()
            if is_tensor(value)
        }
        fetched = case.fetched or {"Out": 1}
        outputs = {
            slot: block.create_var(shape=[-1], dtype="float32")
            for slot in [*fetched, *case.by_products.split()]
        }
        description = block.desc.append_op()
        description.set_type(case.type)
        for name, value in case.arguments.items():
            if name in inputs:
                description.set_input(name, inputs[name])
            else:
                description._set_attr(name, value)
        for slot, variable in outputs.items():
            description.set_output(slot, [variable.name])
        description._set_attr("op_role", 0)
        if framework.OpProtoHolder.instance().has_op_proto(case.type):
            description.check_attrs()  # It fills in the defaults.
        block._sync_with_cpp()
        return [outputs[slot] for slot in fetched]


def _export(case, prefix):
    main, startup = paddle.static.Program(), paddle.static.Program()
    builder = Builder()
    with paddle.static.scope_guard(paddle.static.Scope()):
        with paddle.static.program_guard(main, startup):
            for name, operand in inputs_of(case).items():
                builder.feed(name, operand)
            # Paddle's predictor cannot load a program that has no parameters.
            ballast = paddle.assign(builder.variable(np.ones(1, np.float32)))
            results = [*builder.add(case), ballast]
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        feeds = list(builder.feeds.values())
        paddle.static.save_inference_model(str(prefix), feeds, results, executor, program=main)


def _static_mode(case):
    if RELEASE == 2:
        paddle.enable_static()
        return contextlib.nullcontext()
    return paddle.pir_utils.IrGuard() if isinstance(case, Call) else paddle.pir_utils.OldIrGuard()


def translate(pdmodel):
    """Has Paddle 3 write the same program as PIR, beside it."""
    program = paddle.pir.translate_to_pir(core.ProgramDesc(pdmodel.read_bytes()))
    core.serialize_pir_program(program, str(pdmodel.with_suffix(".json")))


def save(case, prefix):
    """Saves a case in the formats that it has in this release, and returns its inputs."""
    with _static_mode(case):
        _export(case, prefix)
    if RELEASE == 3 and isinstance(case, Op) and case.translates:
        translate(prefix.with_suffix(".pdmodel"))
    return inputs_of(case)


def operators_in(program):
    """The names of the operators in a `.pdmodel` or `.json` file, those of inner blocks too."""
    if program.suffix == ".pdmodel":
        blocks = framework_pb2.ProgramDesc.FromString(program.read_bytes()).blocks
        return {each.type for block in blocks for each in block.ops}

    def within(holder):
        for region in holder.get("regions", []):
            for each in (each for block in region["blocks"] for each in block["ops"]):
                yield each["#"].removeprefix("1.")
                yield from within(each)

    return set(within(json.loads(program.read_bytes())["program"]))
