"""The operators of search and text matching, which no release of Paddle has, against formulas."""

import numpy as np
import pytest

import proa
from proa import Ragged
from tests.converters.ragged_cases import Case, ragged, random, weights

ROWS = random("rows", 5, lod=1)
OTHERS = random("others", 5, lod=1)
GAPS = ragged([2, 0, 3, 1], 5)
HEIGHTS, WIDTHS = ragged([3, 0, 1, 4], 1), ragged([5, 2, 1, 0], 1)
IMAGES = {"X": ragged([2 * 15, 0, 2, 0], 1), "ROW": HEIGHTS, "COLUMN": WIDTHS}


def joined(sequences, dtype=np.float32):
    return Ragged(np.concatenate(sequences).astype(dtype), [np.cumsum([0, *map(len, sequences)])])


def like(x, values):
    return Ragged(values.astype(np.float32), x.offsets)


def grnn(x, wi, wh):
    def states(sequence):
        h, every = np.zeros(wh.shape[1]), np.zeros((len(sequence), wh.shape[1]))
        for t, row in enumerate(sequence):
            given, own = wi @ row, wh @ h
            reset, update = 1 / (1 + np.exp(-given[1:] - own[1:]))
            every[t] = h = update * h + (1 - update) * np.tanh(given[0] + reset * own[0])
        return every

    return [joined([states(sequence) for sequence in x])]


def group_padding(x):
    longest = max(map(len, x))
    rows = [np.pad(s, [(0, longest - len(s)), (0, 0)]) for s in x]
    marks = [7 * (np.arange(longest) >= len(s))[:, None] for s in x]
    return [joined(rows), like(x, np.zeros((len(x.values), 1))), joined(marks)]


def padding_mask(x, y):
    begins = [len(np.trim_zeros(ids[:, 0].astype(int) != 9, "b")) for ids in y]
    masked = [np.where(np.arange(3) < begins[i % len(y)], s, -5) for i, s in enumerate(x)]
    return [joined(masked), np.int32(begins)]


def arithmetic(combine):
    def formula(x, y):
        shared = [min(len(a), len(b)) for a, b in zip(x, y, strict=True)]
        return [
            joined(
                [
                    np.concatenate([combine(a[:n], b[:n]), a[n:]])
                    for a, b, n in zip(x, y, shared, strict=True)
                ]
            )
        ]

    return formula


def match_images(x, y, w):
    return [np.einsum("id,dte,je->tij", a, w, b) for a, b in zip(x, y, strict=True)]


def images_of(x, row, column):
    return [s.reshape(2, len(h), len(w)) for s, h, w in zip(x, row, column, strict=True)]


def convolved(image, w, strides):
    """`w` is [out, in, rows, columns]."""
    height, width = image.shape[1:]
    padded = np.pad(image, [(0, 0), *((size // 2, size) for size in w.shape[2:])])
    out = np.zeros((len(w), -(-height // strides[0]), -(-width // strides[1])))
    for y, x in np.ndindex(out.shape[1:]):
        window = padded[:, y * strides[0] :, x * strides[1] :][:, : w.shape[2], : w.shape[3]]
        out[:, y, x] = (w * window).sum((1, 2, 3))
    return out


def flat(images):
    return joined([image.reshape(-1, 1) for image in images])


def top_means(images, counts):
    means, places = [], []
    for image in images:
        rows = image.transpose(1, 0, 2)
        order = np.argsort(-rows, kind="stable")[..., : counts[-1]]
        best = np.take_along_axis(rows, order, -1)
        each = np.stack([best[..., :k].sum(-1) / k for k in counts], -1)
        means.append(each.reshape(len(rows), len(image) * len(counts)))
        places += [
            np.pad(
                order, [(0, 0), (0, 0), (0, counts[-1] - order.shape[-1])], constant_values=-1
            ).ravel()
        ]
    return [joined(means), np.concatenate(places).astype(np.int32)]


def conv_attributes(rows, columns, strides):
    return {
        "InputChannel": 2,
        "OutputChannel": 3,
        "KernelH": rows,
        "KernelW": columns,
        "StrideH": strides[0],
        "StrideW": strides[1],
    }


def var_conv(rows, columns, strides):
    def formula(x, row, column, w):
        kernel = w.reshape(3, 2, rows, columns)
        return [flat([convolved(image, kernel, strides) for image in images_of(x, row, column)])]

    return Case(
        "var_conv_2d",
        IMAGES | {"W": weights(3, 2 * rows * columns)},
        conv_attributes(rows, columns, strides),
        formula=formula,
    )


IDS = Ragged(np.float32([[1], [9], [2], [3], [9], [9], [9], [9], [9]]), [[0, 3, 6, 9]])
CASES = [
    *(
        Case(
            "search_grnn",
            {"X": x, "Wi": weights(3, 7, 5), "Wh": weights(3, 7, 7)},
            {"num_input": 5, "num_hidden": 7},
            formula=grnn,
        )
        for x in (ROWS, GAPS, ragged([0, 0], 5))
    ),
    Case(
        "search_fc",
        {"X": ROWS, "W": weights(3, 5), "b": weights(3)},
        {"out_size": 3, "fuse_relu": True},
        formula=lambda x, w, b: [like(x, np.maximum(x.values @ w.T + b, 0))],
    ),
    Case(
        "search_seq_fc",
        {"X": GAPS, "W": weights(3, 5), "b": weights(3)},
        {"out_size": 3, "has_bias": False},
        formula=lambda x, w, b: [like(x, x.values @ w.T)],
    ),
    Case(
        "search_group_padding",
        {"X": GAPS},
        {"pad_id": 7},
        ("Out_emb_padding", "Out_new", "Out_padding"),
        group_padding,
    ),
    Case(
        "search_seq_depadding",
        {"Pad": ragged([3] * 8, 2), "Src": GAPS},
        formula=lambda pad, src: [joined([p[: len(s)] for p, s in zip(pad, src, strict=False)])],
    ),
    Case(
        "search_aligned_mat_mul",
        {"X": ragged([3, 3], 4), "Y": ragged([2, 2], 4)},
        {"transpose_Y": True, "alpha": 0.5},
        formula=lambda x, y: [joined([a @ b.T / 2 for a, b in zip(x, y, strict=True)])],
    ),
    Case(
        "search_aligned_mat_mul",
        {"X": ragged([3, 3], 4), "Y": ragged([3, 3], 2)},
        {"transpose_X": True},
        formula=lambda x, y: [joined([a.T @ b for a, b in zip(x, y, strict=True)])],
    ),
    *(
        Case(
            name,
            {"X": ragged([3] * 6, 3), "Y": IDS},
            {"pad_id": 9, "mask": -5.0},
            ("Out", "pad_begin"),
            padding_mask,
        )
        for name in ("search_attention_padding_mask", "attention_padding_mask")
    ),
    Case(
        "search_seq_softmax",
        {"X": ROWS},
        formula=lambda x: [like(x, np.exp(x.values) / np.exp(x.values).sum(1, keepdims=True))],
    ),
    Case(
        "search_seq_arithmetic",
        {"X": ROWS, "Y": OTHERS},
        {"op_type": 1},
        formula=arithmetic(np.add),
    ),
    Case(
        "search_seq_arithmetic",
        {"X": ROWS, "Y": OTHERS},
        {"op_type": 2},
        formula=arithmetic(np.subtract),
    ),
    Case(
        "sequence_arithmetic",
        {"X": ROWS, "Y": OTHERS},
        {"op_type": 3},
        formula=arithmetic(np.multiply),
    ),
    Case(
        "match_matrix_tensor",
        {"X": ROWS, "Y": OTHERS, "W": weights(5, 2, 5)},
        {"dim_t": 2},
        ("Out", "Tmp"),
        lambda x, y, w: [flat(match_images(x, y, w)), (x.values @ w.reshape(5, 10)).reshape(-1, 1)],
    ),
    var_conv(3, 3, (1, 1)),
    var_conv(2, 5, (2, 3)),
    Case(
        "sequence_topk_avg_pooling",
        IMAGES,
        {"channel_num": 2, "topks": [1, 3]},
        ("Out", "pos"),
        lambda *operands: top_means(images_of(*operands), [1, 3]),
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_its_formula(case):
    case.check(
        lambda operands: dict(zip(case.outputs, case.formula(*operands.values()), strict=True))
    )


def test_images_carry_their_sizes_from_one_operator_to_the_next():
    x, y = ragged([2, 5], 5), ragged([4, 3], 5)
    w, kernel = weights(5, 2, 5)["parameter"], weights(3, 2, 3, 3)["parameter"]
    b = proa.Builder()
    pair = {slot: b.input(slot, np.float32, [slot + "s", 5], lod_level=1) for slot in "XY"}
    (images,) = b.apply_paddle("match_matrix_tensor", pair | {"W": b.constant(w)})
    (images,) = b.apply_paddle(
        "var_conv_2d", {"X": images, "W": b.constant(kernel)}, conv_attributes(3, 3, (1, 1))
    )
    (means,) = b.apply_paddle(
        "sequence_topk_avg_pooling", {"X": images}, {"channel_num": 3, "topks": [2]}
    )
    b.output("means", means)
    actual = b.build().run({"X": x, "Y": y})["means"]
    expected, _ = top_means(
        [convolved(image, kernel, (1, 1)) for image in match_images(x, y, w)], [2]
    )
    assert actual.offsets == expected.offsets
    np.testing.assert_allclose(actual.values, expected.values, atol=1e-5)
