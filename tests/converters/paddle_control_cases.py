"""Loops, branches and tensor arrays, built by hand and translated from Python."""

from itertools import product

import numpy as np
import paddle
from paddle.jit.dy2static import convert_to_static
from paddle.static.nn import case, cond, switch_case, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

from tests.converters.operands import fed, floats, integers, weights
from tests.converters.paddle_models import RELEASE, call, op

X = floats("n", 4)
IMAGE = floats("n", 2, "h", "w")
TURNS = [fed([turns]) for turns in (0, 1, 3)]
THREE = TURNS[-1]
TRUTHS = [fed([truth], np.bool_) for truth in (True, False)]


def integer(value):
    return paddle.full([1], value, "int64")


def repeat(turns, step, *state):
    """Applies `step(i, *state)` that many times."""
    _, *state = while_loop(
        lambda i, *_: i < turns, lambda i, *state: [i + 1, *step(i, *state)], [integer(0), *state]
    )
    return state


def recurrence(turns, x, w, v):
    return repeat(turns, lambda i, h: [paddle.tanh(x @ v + h @ w)], x * 0.5)


def until_small(x):
    return while_loop(lambda h: paddle.abs(h).max() > 0.1, lambda h: [h * 0.5], [x * 1.5])


def fibonacci(turns, x):
    return repeat(turns, lambda i, a, b: [b, a + b], x * 1.5, x * 2)


def growing_prefix(turns, x):
    def step(i, prefix):
        return [paddle.concat([prefix, prefix.mean(1, keepdim=True) + 1], 1)]

    return repeat(turns, step, x * 1.5)


def filled_rows(turns, x):
    def step(i, rows):
        return [paddle.static.setitem(rows, (slice(None), i[0]), x[:, 0] + rows.sum(1))]

    return repeat(turns, step, paddle.zeros_like(x))


def nested(turns, x):
    return repeat(turns, lambda i, h: repeat(i + 1, lambda j, g: [g * 0.5 + x], h + 1), x * 1.5)


def branch_in_loop(turns, x):
    def step(i, h):
        return [cond(i % 2 == 0, lambda: h + x, lambda: h * 0.5)]

    return repeat(turns, step, x * 1.5)


def unequal_arms(truth, x):
    return cond(truth, lambda: paddle.concat([x, x]), lambda: x[:1] * 2)


def convolution_in_arm(truth, x, w):
    convolved = lambda: paddle.nn.functional.conv2d(x, w, stride=2)  # noqa: E731
    return cond(truth, lambda: paddle.nn.functional.relu(convolved()), lambda: x + 1)


def arm_that_does_not_fit(x):
    """The reshape fits only 3 rows, and is used only for those."""
    return cond(paddle.shape(x)[0] == 3, lambda: x.reshape([3, 4]) + 1, lambda: x * 2)


def several_arms(index, x):
    chosen = switch_case(index, {0: lambda: x + 1, 1: lambda: x * 2}, lambda: x - 3)
    return chosen, case([(x.sum() > 0, lambda: x + 1), (x.max() > 3.5, lambda: x * 2)], lambda: -x)


def one_element_changes_rank(turns, x):
    """As in SLANet, a value is [1] on entry and 0-D after a turn, beside a tensor array."""
    steps = array_write(x, integer(0))

    def step(i, total):
        array_write(x * total, i + 1, steps)
        return [(x * total).mean()]

    (total,) = repeat(turns, step, paddle.ones([1]))
    return total.reshape([1]), tensor_array_to_tensor(steps, 0, use_stack=True)[0]


def fixed_array(x):
    array = create_array("float32")
    for i in range(3):
        array_write(x * i, integer(i), array)
    array_write(x - 1, integer(1), array)
    joined, sizes = tensor_array_to_tensor(array, 1)
    # Paddle 2.6 leaves the sizes unset.
    return (
        joined,
        [sizes] if RELEASE == 3 else [],
        array_read(array, integer(2)),
        array_length(array),
    )


def written_array(turns, item):
    array = array_write(item(integer(0)), integer(0))

    def step(i, unused):
        array_write(item(i + 1), array_length(array), array)
        return [unused]

    repeat(turns, step, integer(0))
    return array


def stacked_array(turns, x):
    array = written_array(turns, lambda i: x + i.astype("float32"))
    return [tensor_array_to_tensor(array, *how)[0] for how in product((0, 1), (False, True))]


def ragged_array(turns, index, x):
    array = written_array(turns, lambda i: paddle.slice(x, [1], [0], [i + 1]) * 2)
    before = array_read(array, index)
    array_write(x, index, array)
    # Paddle 3 joins only items of one shape.
    joined = [tensor_array_to_tensor(array, 1)[0]] if RELEASE == 2 else []
    return before, array_read(array, turns), array_length(array), joined


def array_as_memory(turns, x):
    array = array_write(x, integer(0))

    def step(i, unused):
        array_write(array_read(array, i) * 0.5 + array_read(array, integer(0)), i + 1, array)
        return [unused]

    repeat(turns, step, integer(0))
    return array_read(array, turns)


def copied_array(turns, x):
    array = written_array(turns, lambda i: x * i.astype("float32"))
    copy = paddle.assign(array)
    array_write(x - 1, integer(0), copy)
    return array_read(array, integer(0)), array_read(copy, integer(0)), array_read(copy, turns)


def arms_for_inference(truth, x):
    """Paddle's optimizer renames the operator."""
    y = unequal_arms(truth, x)
    for each in paddle.static.default_main_program().global_block().ops:
        if each.type == "conditional_block":
            each.desc.set_type("conditional_block_infer")
    return y


def assigned_in_loop(turns, x):
    h = x * 1.5

    def step(i, total):
        paddle.assign(h * 0.5 + 1, h)
        return [total + i]

    return *repeat(turns, step, integer(0)), h


def static_rnn(reverse):
    """Builds the operator by hand, as Paddle did for custom cells until 2.4."""

    def build(x, first, w):
        program = paddle.static.default_main_program()
        outer = program.current_block()
        block = program._create_block()
        row = block.create_var(name=x.name, shape=x.shape[1:], dtype=x.dtype)
        previous = block.create_var(shape=first.shape, dtype=first.dtype)
        state = paddle.tanh(row + previous @ w)
        output = state * 2
        program._rollback()
        outputs = outer.create_var(name=output.name, shape=x.shape, dtype=x.dtype)
        scopes = outer.create_var(type=paddle.base.core.VarDesc.VarType.STEP_SCOPES)
        states = {"has_states": True, "ex_states": [previous.name], "states": [state.name]}
        outer.append_op(
            type="recurrent",
            inputs={"inputs": [x], "initial_states": [first], "parameters": [w]},
            outputs={"outputs": [outputs], "step_scopes": [scopes]},
            attrs={"sub_block": block, "reverse": reverse, "is_train": False, **states},
        )
        return outputs

    return build


def from_python(function):
    """Has Paddle translate Python's own control flow, as it does when it exports a model."""

    def translated(*operands):
        base = paddle.base.dygraph.base
        with (base._to_static_mode_guard_ if RELEASE == 2 else base.to_static_mode_guard)(True):
            return convert_to_static(function)(*operands)

    return translated


def python_break(turns, x):
    h = x * 1.5
    for i in range(turns[0] + 5):
        last = h * 2
        h = last - 1
        if i > 1 and h.sum() < 0:
            break
    return h, last


def python_list(turns, x):
    steps = [x]
    for i in range(turns[0]):
        x = x * 0.5
        if i != 1:
            steps.append(x)
    return paddle.stack(steps, 1), paddle.concat(steps), steps[-1]


def python_list_edits(turns, x):
    steps = [x]
    for _ in range(turns[0] + 1):
        x = x + 1
        steps.append(x)
    last = steps.pop()
    return last, paddle.concat(steps[1:])


def python_early_return(x):
    if x.sum() > 0:
        return x[:, :2]
    return x * 2


def python_decoder(memory, embedding, w):
    """Greedy decoding with a key/value cache, in the manner of PaddleOCR's formula recognizers."""
    batch = paddle.shape(memory)[0]
    tokens = paddle.zeros([batch, 1], "int64")
    unfinished = paddle.ones([batch], "int64")
    cache = [paddle.zeros([batch, 0, 4]), paddle.zeros([batch, 0, 4])]
    i = paddle.zeros([], "int64")
    while i < 12:
        h = paddle.nn.functional.embedding(tokens[:, -1:], embedding) + i.astype("float32") * 0.3
        keys = paddle.concat([cache[0], h @ w], 1)
        projected = cache[1] if paddle.shape(cache[1])[1] == paddle.shape(memory)[1] else memory @ w
        for each in (keys, projected):
            h = h + paddle.nn.functional.softmax(paddle.matmul(h, each, transpose_y=True)) @ each
        cache = [keys, projected]
        chosen = paddle.matmul(h[:, -1], embedding, transpose_y=True).argmax(-1) * unfinished
        tokens = paddle.concat([tokens, chosen.unsqueeze(1)], -1)
        unfinished = unfinished * (chosen != 2).astype("int64")
        if unfinished.max() == 0:
            break
        i += 1
    return tokens, cache[0]


W = weights(4, 4)
CALLS = [
    *(call("recurrence", recurrence, turns, X, W, W.T.copy()) for turns in TURNS),
    *(call("growing_prefix", growing_prefix, turns, X) for turns in TURNS),
    *(call("one_element_changes_rank", one_element_changes_rank, turns, X) for turns in TURNS),
    call("until_small", until_small, X),
    call("fibonacci", fibonacci, THREE, X),
    call("filled_rows", filled_rows, THREE, X),
    call("nested", nested, THREE, X),
    call("branch_in_loop", branch_in_loop, THREE, X),
    call("assigned_in_loop", assigned_in_loop, THREE, X),
    *(call("unequal_arms", unequal_arms, truth, X) for truth in TRUTHS),
    *(call("convolution", convolution_in_arm, t, IMAGE, weights(2, 2, 3, 3)) for t in TRUTHS),
    call("arm_that_does_not_fit", arm_that_does_not_fit, X),
    call("several_arms", several_arms, integers(0, 3, 1, dtype=np.int32), X),
    call("fixed_array", fixed_array, X),
    call("stacked_array", stacked_array, THREE, X),
    call("copied_array", copied_array, THREE, X),
    call("arms_for_inference", arms_for_inference, TRUTHS[0], X, only=2),
    call("ragged_array", ragged_array, THREE, integers(0, 3, 1), X),
    *(call("array_as_memory", array_as_memory, turns, X) for turns in TURNS),
    call("python_break", from_python(python_break), THREE, X),
    call("python_list", from_python(python_list), THREE, X),
    call("python_list_edits", from_python(python_list_edits), THREE, X),
    call("python_early_return", from_python(python_early_return), X),
    call("python_decoder", from_python(python_decoder), floats("n", "h", 4), weights(7, 4), W),
    *(call("recurrent", static_rnn(r), floats("h", "n", 4), X, W, only=2) for r in (False, True)),
]

OPS = [op("select_input", X=[X, floats("h", 4)], Mask=integers(0, 2, 1, dtype=np.int32))]

# Only PIR writes these, so they have no case as a ProgramDesc.
COVERED = {"array_pop", "create_array", "slice_array", "slice_array_dense"}
# Other names for `assign`, which no release that we can run writes.
COVERED |= {"assign_array_", "rnn_memory_helper"}
