"""Subscripts, gathering and scattering, and ranking."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import Fed, booleans, fed, floats, i32, image, integers, typed
from tests.converters.paddle_models import INT32, INT64, call, constant, op, size_of

X = image()
ROWS = floats("n", "w")
TABLE = floats(6, "w")
FEW_VALUES = integers(0, 4, "n", "w")


def strided(start, end, step, only=None):
    bounds = {"starts": [start], "ends": [end], "strides": [step]}
    return op("strided_slice", Input=X, axes=[3], **bounds, infer_flags=[1], only=only)


SLICES = [
    op("slice", Input=X, axes=[2, 3], starts=[1, -4], ends=[2**31 - 1, -1]),
    op("slice", Input=X, axes=[3], starts=[6], ends=[8]),
    op("slice", Input=X, axes=[1, 2], starts=[2, 0], ends=[3, 1], decrease_axis=[1, 2]),
    op("slice", Input=floats("w"), axes=[0], starts=[1], ends=[2], decrease_axis=[0]),
    op("slice", Input=X, axes=[2], StartsTensor=fed([-4], np.int32), ends=[-1], infer_flags=[-1]),
    op(
        "slice",
        Input=X,
        axes=[3],
        starts=[1],
        EndsTensorList=[size_of(X, 2)],
        ends=[-1],
        infer_flags=[-1],
    ),
    op(
        "slice",
        Input=X,
        axes=[2],
        StartsTensor=fed([-1], np.int32),
        ends=[0],
        infer_flags=[-1],
        decrease_axis=[2],
    ),
    strided(1, 100, 2),
    strided(8, 1, -3),
    strided(-2, -4, -1),
    strided(-1, -100, -1, only=3),
    strided(3, -1, -1, only=2),
    op("crop_tensor", X=X, shape=[1, 2, 4, 3], offsets=[0, 1, 2, 1]),
    op("crop_tensor", X=X, shape=[1, -1, 4, -1], Offsets=fed([0, 1, 2, 1], np.int32)),
    op("crop", X=floats(4, 5), Y=floats(2, 3), offsets=[1, 2], only=2),
    op("set_value", Input=X, ValueTensor=floats(2, 1), axes=[2], starts=[1], ends=[5], steps=[2]),
    op(
        "set_value",
        Input=X,
        axes=[3],
        starts=[3],
        ends=[-1],
        steps=[-1],
        values=[0.5],
        shape=[1],
        only=2,
    ),
]

GATHERS = [
    op("gather", X=X, Index=integers(0, 5, "n"), axis=2),
    op("gather", X=X, Index=i32(2, 0).reshape(2, 1), Axis=constant(1)),
    op("index_select", X=X, Index=constant(4, 0, 4), dim=-1),
    op("gather_nd", X=floats(4, 5, "w"), Index=integers(0, 4, "n", "h", 2)),
    op("gather_nd", X=integers(0, 9, 4, 5), Index=integers(0, 4, 2, dtype=np.int32)),
    op("index_sample", X=ROWS, Index=integers(0, 5, "n", "h")),
    op("take_along_axis", Input=X, Index=integers(0, 5, "n", 3, 2, "w"), Axis=2),
    op("multiplex", X=[ROWS, floats("n", "w")], Ids=integers(0, 2, "n", 1, dtype=np.int32)),
    op("masked_select", X=ROWS, Mask=booleans("n", "w")),
    op("where_index", Condition=booleans("n", "h", "w")),
    op("where_index", Condition=integers(0, 1, "w")),
    # With a negative `dim`, Paddle writes outside its heap block as soon as the operator is added.
    op("repeat_interleave", X=X, Repeats=3, dim=2),
    # Paddle corrupts its own heap when it runs this one.
    op(
        "repeat_interleave",
        X=ROWS,
        RepeatsTensor=integers(0, 4, "w"),
        dim=1,
        formula=lambda a: [np.repeat(a.X, a.RepeatsTensor, 1)],
    ),
    op("one_hot_v2", X=FEW_VALUES, depth=5),
    op("one_hot_v2", X=FEW_VALUES, depth_tensor=size_of(X, 2)),
    op("bincount", X=integers(0, 6, "w"), minlength=5),
    op("bincount", X=integers(0, 6, "w"), Weights=floats("w")),
]

SCATTERS = [
    *(
        op("scatter", X=TABLE, Ids=integers(0, 6, "h"), Updates=floats("h", "w"), overwrite=each)
        for each in (True, False)
    ),
    op(
        "scatter_nd_add",
        X=floats(3, 4, "w"),
        Index=integers(0, 3, "h", 2),
        Updates=floats("h", "w"),
    ),
    op("index_add", X=ROWS, Index=integers(0, 5, "h"), AddValue=floats("n", "h"), axis=1),
    *(
        op(
            "put_along_axis",
            Input=TABLE,
            Index=integers(0, 6, 4, "w"),
            Value=floats(4, "w"),
            Axis=0,
            Reduce=reduction,
            Include_self=include_self,
            only=only,
        )
        for reduction, only in [
            ("assign", None),
            ("add", None),
            ("mul", None),
            ("mean", 3),
            ("amin", 3),
            ("amax", 3),
        ]
        for include_self in (True, False)
    ),
]

RANKED = {"Out": 1, "Indices": 1}
SORTED = Fed(("n", "w"), np.float32, lambda rng, shape: np.sort(rng.integers(0, 6, shape)))

ORDERING = [
    op("arg_max", X=FEW_VALUES, axis=-1),
    op("arg_max", X=X, axis=1, keepdims=True, dtype=INT32),
    op("arg_min", X=X, axis=0, flatten=True),
    op("arg_min", X=X, axis=0, flatten=True, keepdims=True),
    op("argsort", RANKED, X=X, axis=2),
    op("argsort", RANKED, X=typed(ROWS, np.float64), descending=True),
    op("argsort", RANKED, X=FEW_VALUES, descending=True, stable=True, only=3),
    op("top_k", RANKED, X=X, k=2, only=2),
    op("top_k_v2", RANKED, X=X, k=3, axis=2, largest=False),
    op("top_k_v2", RANKED, X=X, K=size_of(X, 0)),
    op("top_k_v2", RANKED, X=ROWS, K=fed([4], np.int32)),
    *(op("kthvalue", RANKED, X=X, k=3, axis=2, keepdim=each) for each in (False, True)),
    op("cummax", {"out": 1, "indices": 1}, x=FEW_VALUES),
    op("cummin", {"out": 1, "indices": 1}, x=X, axis=2),
    op("searchsorted", SortedSequence=SORTED, Values=typed(integers(0, 6, "n", 4), np.float32)),
    op("searchsorted", SortedSequence=i32(1, 2, 2), Values=FEW_VALUES, right=True, out_int32=True),
    op("unique", {"Out": 1, "Index": 1}, X=integers(0, 6, "w"), dtype=INT64, only=2),
]

OPS = SLICES + GATHERS + SCATTERS + ORDERING


def assigned(subscript, value=None):
    """x[subscript] = value, where the operands after x may be either of those."""

    def apply(x, *others):
        return paddle.static.setitem(
            x * 2, subscript(*others), others[-1] if value is None else value
        )

    return apply


def unique(x, **options):
    return paddle.unique(x, True, True, True, **options)


AT = np.s_
INDEX = integers(-3, 3)

CALLS = [
    call("subscripts", lambda x: [x[0], x[:, -1], x[..., 1::2], x[:, :, ::-1], x[:, None, 1]], X),
    call("symbolic slice", lambda x: x[..., 1 : paddle.shape(x)[2]], X),
    call("subscript by a tensor", lambda x, i: x[:, :, i], X, integers(0, 5, "n", 2)),
    call("subscript by two tensors", lambda x, i: x[:, i, i], X, integers(0, 3, "w")),
    call("subscript by a scalar", lambda x, i: x[:, i], X, INDEX),
    call("subscript by a mask", lambda x, m: x[m], X, booleans("n", 3)),
    call("gather one", lambda x, i: paddle.gather(x, i, 2), X, integers(0, 5)),
    call("repeat along a negative axis", lambda x: paddle.repeat_interleave(x, 3, -2), X, only=3),
    call("assign a number", assigned(lambda: AT[:, 1:, ::2], 0.5), X),
    call("assign backwards", assigned(lambda v: AT[..., ::-1]), X, floats("w")),
    call("assign an array", assigned(lambda: AT[0, :, 1, 2], np.arange(3, dtype=np.float32)), X),
    call("assign an integer", assigned(lambda: AT[-1], 7), FEW_VALUES),
    call("assign a boolean", assigned(lambda: AT[:, 2], True), booleans("n", "w")),
    call("assign all", assigned(lambda v: AT[:]), ROWS, floats("w")),
    call("assign with a new axis", assigned(lambda v: AT[:, None, 1]), X, floats("n", 1, "h", 1)),
    call("assign at a scalar", assigned(lambda i, v: AT[:, :, i]), X, INDEX, floats("n", 3, "w")),
    call("assign up to a scalar", assigned(lambda i: AT[:, :, :i], 1.0), X, integers(1, 6)),
    call("assign by a mask", assigned(lambda m: m, 2.0), ROWS, booleans("n", "w")),
    call("assign by a tensor", assigned(lambda i, v: AT[:, i]), X, fed([2, 0]), floats("w")),
    call(
        "index put",
        lambda x, i, j, v: paddle.index_put(x, (i, j), v, accumulate=True),
        floats(3, 4, "w"),
        integers(0, 3, "h", 1),
        integers(0, 4, 2),
        floats("w"),
        only=2,  # Paddle 3's predictor starts from the result of the run before.
    ),
    call(
        "scatter nd",
        lambda i, v: paddle.scatter_nd(i, v, [4, 5]),
        integers(0, 4, "w", 2),
        floats("w"),
    ),
    call(
        "put along axis",
        lambda x, i: paddle.put_along_axis(x, i, x[:, :1] * 2, 1),
        floats(3, 5),
        integers(0, 5, 3, 1),
    ),
    call(
        "take along axis",
        lambda x, i: paddle.take_along_axis(x, i, -1),
        floats(3, 5),
        integers(0, 5, 1, 2),
    ),
    call("nonzero", lambda m: paddle.nonzero(m), booleans("n", "w")),
    call("one hot", lambda i: F.one_hot(i, 4), typed(FEW_VALUES, np.int32)),
    call("ranking", lambda x: [x.argmax(), x.argmin(1), x.sort(2), x.topk(2, 1)], X),
    call("ranking a scalar", lambda x: [x.argmax(), x.argsort(), x.topk(1)], floats()),
    call("unique", unique, FEW_VALUES),
    call("unique columns", lambda x: unique(x, axis=1, dtype="int32"), integers(0, 2, 2, "w")),
]
