"""Embeddings, sequence operators, recurrent layers and CRF decoding, against Paddle 2.6."""

import numpy as np
import pytest

import proa
from tests.converters.ragged_cases import Case, ragged, random, weights

ROWS = random("rows", 5, lod=1)
GAPS = ragged([2, 0, 3, 1, 0], 5)
IDS = {"dtype": np.int64, "low": 0, "high": 7}
LENGTHS = np.array([3, 1, 4])
TAGS = {"Emission": random("rows", 4, lod=1), "Transition": weights(6, 4)}
PADDED_TAGS = {"Emission": random(3, 4, 4), "Transition": weights(6, 4), "Length": LENGTHS}
GRU = {"Input": random("rows", 15, lod=1), "Weight": weights(5, 15), "Bias": weights(1, 15)}
LSTM = {"Input": random("rows", 20, lod=1), "Weight": weights(5, 20), "Bias": weights(1, 35)}
STATE = random("batch", 5)


def context(start, length, **more):
    return {"contextStart": start, "contextLength": length, **more}


CASES = [
    *(
        Case("sequence_pool", {"X": x}, {"pooltype": kind, "pad_value": 0.5})
        for kind in ("SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST")
        for x in (GAPS, random("rows", 2, 3, lod=2))
    ),
    Case("sequence_softmax", {"X": random("rows", 1, lod=1)}),
    Case("sequence_softmax", {"X": ragged([2, 0, 3])}),
    *(
        Case("sequence_conv", {"X": x, "Filter": weights(5 * length, 3)}, context(start, length))
        for x, start, length in [(ROWS, -1, 3), (GAPS, -2, 4), (ROWS, 0, 2), (ROWS, 1, 2)]
    ),
    Case(
        "sequence_conv",
        {"X": ragged([3, 5, 4], 5), "Filter": weights(20, 3), "PaddingData": weights(3, 5)},
        context(-2, 4, paddingTrainable=True),
    ),
    Case("sequence_expand", {"X": random("batch", 2), "Y": ROWS}),
    Case(
        "sequence_expand",
        {"X": random("own", 2, lod=1), "Y": random("rows", 1, lod=2)},
        {"ref_level": 0},
    ),
    Case("sequence_expand", {"X": ragged([1, 2, 2, 1, 3], 2), "Y": GAPS}),
    Case("sequence_expand_as", {"X": random("batch", 2), "Y": ROWS}),
    Case("sequence_concat", {"X": [ROWS, random("more", 5, lod=1), ROWS]}),
    Case("sequence_concat", {"X": [GAPS, ragged([0, 0, 1, 2, 3], 5)]}),
    Case("sequence_reverse", {"X": GAPS}, outputs=("Y",)),
    Case("sequence_pad", {"X": GAPS, "PadValue": weights(1)}, outputs=("Out", "Length")),
    Case("sequence_pad", {"X": ROWS, "PadValue": weights(5)}, {"padded_length": 8}),
    Case("sequence_unpad", {"X": random(3, 4, 2), "Length": LENGTHS}),
    Case("sequence_unpad", {"X": random(3, 4), "Length": LENGTHS}),
    Case(
        "sequence_mask",
        {"X": random("batch", 2, dtype=np.int64, low=1, high=7)},
        {"out_dtype": 5},
        ("Y",),
    ),
    Case("sequence_mask", {"X": LENGTHS}, {"maxlen": 3, "out_dtype": 3}, ("Y",)),
    Case("sequence_mask", {"X": LENGTHS, "MaxLenTensor": np.int32([6])}, {"out_dtype": 2}, ("Y",)),
    Case(
        "sequence_slice",
        {"X": ragged([3, 4], 2), "Offset": np.array([[1], [0]]), "Length": np.array([[2], [3]])},
    ),
    Case("sequence_reshape", {"X": ragged([2, 4], 6)}, {"new_dim": 4}),
    Case("lod_reset", {"X": random(4, 2), "Y": ragged([1, 3], 1)}),
    Case("lod_reset", {"X": random(4, 2), "Y": np.int32([0, 3, 4])}),
    Case("lod_reset", {"X": random(4, 2)}, {"target_lod": [0, 1, 4]}),
    Case(
        "lookup_table",
        {"Ids": random("rows", 1, lod=2, **IDS), "W": weights(7, 3)},
        {"padding_idx": 2},
    ),
    Case("lookup_table_v2", {"Ids": random("rows", lod=1, **IDS), "W": weights(7, 3)}),
    Case(
        "fused_embedding_seq_pool",
        {"Ids": random("rows", 2, 1, lod=1, **IDS), "W": weights(7, 3)},
        {"padding_idx": 2},
    ),
    *(
        Case("gru", GRU | states, attributes, ("Hidden",))
        for states, attributes in [
            ({}, {}),
            ({"H0": STATE}, {"is_reverse": True}),
            ({"H0": STATE}, {"origin_mode": True}),
            ({}, {"activation": "relu", "gate_activation": "tanh"}),
            ({"Input": ragged([2, 0, 3], 15)}, {"activation": "identity"}),
        ]
    ),
    *(
        Case("lstm", LSTM | states, attributes, ("Hidden", "Cell"))
        for states, attributes in [
            ({}, {}),
            ({"H0": STATE, "C0": STATE}, {"is_reverse": True}),
            ({"Bias": weights(1, 20)}, {"use_peepholes": False}),
            ({}, {"cell_activation": "identity", "candidate_activation": "relu"}),
        ]
    ),
    *(
        Case("crf_decoding", inputs, outputs=("ViterbiPath",))
        for inputs in [
            TAGS,
            TAGS | {"Emission": ragged([1, 0, 4], 4)},
            TAGS | {"Label": random("rows", 1, lod=1, dtype=np.int64, low=0, high=4)},
            PADDED_TAGS,
            PADDED_TAGS | {"Length": LENGTHS, "Label": random(3, 4, dtype=np.int64, low=0, high=4)},
        ]
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_paddle(case, paddle26, tmp_path):
    description = case.type, case.slots(), case.outputs, case.attributes
    case.check(lambda operands: paddle26.exchange("operator", operands, tmp_path, *description))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            Case("sequence_pad", {"X": GAPS, "PadValue": weights(1)}, {"padded_length": 2}),
            "padded_length",
        ),
        (Case("sequence_unpad", {"X": random(3, 3, 2), "Length": LENGTHS}), "padded length"),
        (
            Case("sequence_unpad", {"X": random(2, 3, 2), "Length": np.array([3, -1])}),
            "before its start",
        ),
        (Case("sequence_reshape", {"X": ragged([1, 3], 6)}, {"new_dim": 4}), "new_dim"),
        (
            Case(
                "sequence_slice",
                {"X": ragged([2, 2], 1), "Offset": LENGTHS[:2], "Length": LENGTHS[1:] // 4},
            ),
            "outside",
        ),
        (Case("sequence_concat", {"X": [GAPS, ragged([1], 5)]}), "must be"),
        (Case("lookup_table_v2", {"Ids": np.array([7]), "W": weights(7, 3)}), "index 7"),
    ],
    ids=str,
)
def test_what_paddle_refuses_is_refused(case, message):
    with pytest.raises(proa.InputError, match=message):
        case.check(None)
