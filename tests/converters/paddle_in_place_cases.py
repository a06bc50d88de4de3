"""PIR's operators that overwrite their first operand."""

import paddle
from paddle import _C_ops

from tests.converters.operands import booleans, fed, floats, positives
from tests.converters.paddle_models import call

X = positives(4, 3)
OTHER = positives(4, 3)
MASK = booleans(4, 3)
ROW_NUMBERS = fed([2, 0])


def in_place(names, *arguments, x=X, keeps_type=True):
    """The operand that was overwritten is read afterwards too, if it still has its type."""
    fed_arguments = [each for each in arguments if hasattr(each, "sample")]

    def apply(x, *variables):
        given = dict(zip(fed_arguments, variables, strict=True))
        actual = [given[each] if hasattr(each, "sample") else each for each in arguments]
        for name in names.split():
            operand = paddle.flip(x, 0)
            result = getattr(_C_ops, f"{name}_")(operand, *actual)
            yield paddle.flip(result, 0)
            if keeps_type:
                yield paddle.flip(operand, 0)

    return call(names, lambda *operands: list(apply(*operands)), x, *fed_arguments, only=3)


def overwritten(x):
    place = paddle.CPUPlace()
    listed = _C_ops.assign_value_(x * 2, [4, 3], paddle.float32, [1.5] * 12, place)
    filled = _C_ops.full_(x * 3, [4, 3], 2.5, paddle.float32, place)
    return listed + x, filled + x


def not_in_place(x):
    """The Python API writes only the other form of these."""
    return _C_ops.share_data(x * 2) + 1, _C_ops.set_value(x, [1], [3], [1], [0], [], [], [1], [0.5])


CALLS = [
    in_place("abs assign ceil cos erf exp floor log reciprocal relu rsqrt share_data"),
    in_place("sigmoid silu sin sqrt square tanh"),
    in_place("add divide floor_divide multiply remainder subtract", OTHER),
    in_place(
        "equal greater_equal greater_than less_equal less_than not_equal", OTHER, keeps_type=False
    ),
    in_place("logical_and logical_or logical_xor", booleans(4, 3), x=MASK),
    in_place("logical_not", x=MASK),
    in_place("elu fill leaky_relu pow", 2.0),
    in_place("increment", 2.0, x=floats(1)),
    in_place("round softmax tril triu", 0),
    in_place("clip hardtanh", 1.0, 2.0),
    in_place("flatten", 0, 1, keeps_type=False),
    in_place("reshape", [2, 6], keeps_type=False),
    in_place("squeeze unsqueeze", [1], x=floats(4, 1), keeps_type=False),
    in_place("cast", paddle.int32, keeps_type=False),
    in_place("cumsum", 1, False, False, False),
    in_place("scale", 3.0, 1.0, True),
    in_place("lerp", OTHER, floats(4, 3)),
    in_place("masked_fill", MASK, floats()),
    in_place("index_add", ROW_NUMBERS, floats(2, 3), 0),
    in_place("scatter", ROW_NUMBERS, floats(2, 3), True),
    in_place("put_along_axis", fed([[1, 2, 0]]), floats(1, 3), 0, "add", True),
    call(
        "index_put", lambda x, i: _C_ops.index_put_(x * 2, [i], x[0], True), X, ROW_NUMBERS, only=3
    ),
    call("assign_value full", overwritten, X, only=3),
    call("set_value share_data", not_in_place, X, only=3),
]
