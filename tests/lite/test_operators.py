"""What Paddle-Lite's converter leaves in a program, against the formulas of its kernels."""

import numpy as np
import pytest

import proa
from tests.lite.nb_writing import encode, network, op

RNG = np.random.default_rng(0)
X = RNG.uniform(-4, 4, (2, 3, 4, 5)).astype(np.float32)
FILTER = RNG.uniform(-1, 1, (3, 3, 1, 1)).astype(np.float32)
MATRIX = RNG.uniform(-1, 1, (5, 3)).astype(np.float32)
BIAS = np.array([0.5, -1, 2], np.float32)
SLOPES = np.array([0.1, 0.2, 0.3], np.float32)
STEPS = [0.013, 0.007, 0.021]
WEIGHTS = {"filter": FILTER, "matrix": MATRIX, "bias": BIAS, "slopes": SLOPES}
LAYER = {"Input": "x", "Filter": "filter", "Bias": "bias"}


def per_channel(values):
    return np.reshape(values, (-1, 1, 1))


def convolved(x, weights):
    return np.einsum("nchw,oc->nohw", x, np.asarray(weights, np.float64)[..., 0, 0])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def levels(x, step):
    scaled = x / step
    return np.clip(np.sign(scaled) * np.floor(np.abs(scaled) + 0.5), -127, 127)


def integers(shape, dtype=np.int8):
    return np.random.default_rng(1).integers(-127, 128, shape).astype(dtype)


def assert_gives(expected, *ops, x=X, **weights):
    engine = proa.load(encode(network(ops, WEIGHTS | weights, {"x": x})), threads=1)
    np.testing.assert_allclose(engine.run({"x": x})["y"], expected, 1e-5, 1e-5)


BIASED = convolved(X, FILTER) + per_channel(BIAS)
HARD_SWISH = {"hard_swish_offset": 2.0, "hard_swish_scale": 4.0, "hard_swish_threshold": 5.0}


@pytest.mark.parametrize(
    ("activation", "settings", "formula"),
    [
        ("abs", {"fuse_abs": True}, np.abs),
        ("hard_sigmoid", {"slope": 0.3, "offset": 0.4}, lambda y: np.clip(0.3 * y + 0.4, 0, 1)),
        ("hard_swish", HARD_SWISH, lambda y: y * np.clip(y + 2, 0, 5) / 4),
        ("leaky_relu", {"leaky_relu_alpha": 0.3, "fuse_alpha": 0.0}, lambda y: np.fmax(y, 0.3 * y)),
        ("relu", {"fuse_relu": True}, lambda y: np.fmax(y, 0)),
        ("relu6", {"fuse_brelu_threshold": 2.0}, lambda y: np.clip(y, 0, 2)),
        ("sigmoid", {"fuse_sigmoid": True}, sigmoid),
        ("swish", {"swish_scale": 1.5, "fuse_swish": True}, lambda y: y * sigmoid(1.5 * y)),
        ("tanh", {"fuse_tanh": True}, np.tanh),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_convolution_with_an_activation(activation, settings, formula):
    conv = op("conv2d", LAYER, "y", with_act=True, act_type=activation, **settings)
    assert_gives(formula(BIASED), conv)


def test_convolution_with_only_the_oldest_switch():
    assert_gives(np.fmax(BIASED, 0), op("conv2d", LAYER, "y", fuse_relu=True))


def test_an_unknown_activation_is_refused():
    with pytest.raises(proa.UnsupportedError, match=r"conv2d.*'erf'"):
        assert_gives(BIASED, op("conv2d", LAYER, "y", with_act=True, act_type="erf"))


def test_convolution_with_prelu_and_then_a_residual():
    conv = op(
        "conv2d",
        LAYER | {"Prelu_alpha": "slopes", "SecondInput": "x"},
        "y",
        with_act=True,
        act_type="prelu",
        prelu_mode="channel",
        fuse_elementwise_op_type="fusion_elementwise_add_activation",
    )
    assert_gives(np.fmax(np.fmax(BIASED, per_channel(SLOPES) * BIASED) + X, 0), conv)


@pytest.mark.parametrize(
    ("x", "settings"),
    [
        (X, {"in_num_col_dims": 3}),
        (X, {"in_num_col_dims": 1, "op_type": "matmul_v2", "trans_x": False}),
        (X, {"in_num_col_dims": 3, "padding_weights": True}),
        (X[:, 0, 0, :, None, None], {"in_num_col_dims": 1, "op_type": "mul"}),
        (X[:, 0, 0, :, None, None], {"in_num_col_dims": 1, "op_type": "matmul"}),
    ],
)
def test_fc(x, settings):
    matrix = np.pad(MATRIX, (0, 4 * settings.get("padding_weights", 0)), constant_values=9)
    inputs = {"Input": "v", "W": "matrix", "Bias": "bias"}
    ops = [
        op("reshape2", {"X": "x"}, "v", shape=[0, *x.shape[1:]], inplace=True),
        op("fc", inputs, "y", activation_type="relu6", alpha=3.0, **settings),
    ]
    expected = np.clip(x.squeeze() @ MATRIX + BIAS, 0, 3)
    assert_gives(expected, *ops, x=x, matrix=matrix, bias=BIAS[None])


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("add", np.add),
        ("div", np.divide),
        ("max", np.fmax),
        ("min", np.fmin),
        ("mul", np.multiply),
        ("sub", np.subtract),
    ],
)
def test_elementwise_with_an_activation(name, formula):
    type = f"fusion_elementwise_{name}_activation"
    fused = op(type, {"X": "x", "Y": "bias"}, "y", axis=1, act_type="tanh")
    assert_gives(np.tanh(formula(X, per_channel(BIAS))), fused)


def test_scale_with_an_activation_and_another_scale():
    first = {"scale": 2.0, "bias": 1.0, "activation_type": "leaky_relu", "alpha": 0.5}
    scale = op("scale", {"X": "x"}, "y", **first, fuse_scaleact=True, scale1=3.0, bias1=-1.0)
    assert_gives(3 * np.fmax(2 * X + 1, X + 0.5) - 1, scale)


def test_product_with_a_scale():
    settings = {"fuse_scale": True, "scale": 2.0, "bias": -1.0, "alpha": 6.0}
    product = op("elementwise_mul", {"X": "x", "Y": "x"}, "y", activation_type="relu6", **settings)
    assert_gives(np.clip(2 * X * X - 1, 0, 6), product)


@pytest.mark.parametrize(("items", "batch"), [(2, 2), (2, 1), (1, 2)])
def test_prelu_has_an_alpha_for_each_item_of_the_batch(items, batch):
    alpha = np.linspace(0, 1, X.size, dtype=np.float32).reshape(X.shape)[:items]
    x = X[:batch]
    prelu = op("prelu", {"X": "x", "Alpha": "alpha"}, "y", mode="element")
    assert_gives(np.where(x > 0, x, alpha[:batch] * x), prelu, x=x, alpha=alpha)


def test_moves_between_devices_and_precisions_change_nothing():
    moved = {"Input": "x/layout_trans", "Filter": "filter/target_trans", "Bias": "bias"}
    assert_gives(
        BIASED,
        op("io_copy", {"Input": "x"}, "x/target_trans", "host_to_device"),
        op("layout", {"Input": "x/target_trans"}, "x/layout_trans", process_type=2),
        op("io_copy_once", {"Input": "filter"}, "filter/target_trans"),
        op("conv2d", moved, "v", bias_fp16="fp16"),
        op("calib", {"Input": "v"}, "v", "fp32_to_fp16"),
        op("layout_once", {"Input": "v"}, "v"),
        op("calib_once", {"Input": "v"}, "y", "fp16_to_fp32"),
    )


def test_calib_between_integers_and_reals():
    assert_gives(
        np.trunc(X),
        op("calib", {"Input": "x"}, "v", "fp32_to_int64"),
        op("calib", {"Input": "v"}, "v", "int64_to_int32"),
        op("calib", {"Input": "v"}, "y", "int32_to_fp32"),
    )


def test_calib_rounds_ties_away_from_zero_and_has_no_level_minus_128():
    assert_gives(
        [[-63.5, -1.5, -0.5, 0.5, 1.5, 63.5]],
        op("calib", {"Input": "x"}, "q", "fp32_to_int8", scale=0.5),
        op("calib", {"Input": "q"}, "y", "int8_to_fp32", scale=0.5),
        x=np.array([[-99, -1.25, -0.25, 0.25, 1.25, 99]], np.float32),
    )


@pytest.mark.parametrize(
    "scales",
    [
        {"Input0_scale": [0.03], "Filter0_scale": STEPS, "Output0_scale": [0.11]},
        {"input_scale": 0.03, "weight_scale": STEPS, "output_scale": 0.11},
    ],
    ids=["by slot", "by role"],
)
@pytest.mark.parametrize("alias", ["fp32_out", "int8_out"])
def test_int8_convolution(scales, alias):
    weights = integers(FILTER.shape)
    sums = convolved(levels(X, 0.03), weights) * 0.03 * per_channel(STEPS) + per_channel(BIAS)
    expected = np.fmax(sums, 0)
    settings = {"enable_int8": True, "bit_length": 8, "with_act": True, "act_type": "relu"}
    assert_gives(
        0.11 * levels(expected, 0.11) if alias == "int8_out" else expected,
        op("calib", {"Input": "x"}, "q", "fp32_to_int8", scale=0.03),
        op("conv2d", LAYER | {"Input": "q"}, "v", alias, **settings, **scales),
        op("calib", {"Input": "v"}, "y", "int8_to_fp32", scale=0.11),
        filter=weights,
    )


@pytest.mark.parametrize("transposed", [False, True])
def test_int8_product(transposed):
    weights = integers(MATRIX.shape)
    scales = {"X0_scale": [0.03], "Y0_scale": STEPS}
    assert_gives(
        levels(X, 0.03) @ weights * 0.03 * STEPS,
        op("calib", {"Input": "x"}, "q", "fp32_to_int8", scale=0.03),
        op("matmul", {"X": "q", "Y": "matrix"}, "y", transpose_Y=transposed, **scales),
        matrix=weights.T.copy() if transposed else weights,
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_weights_that_are_quantized_only_in_the_file(dtype):
    filter, matrix, bias = (integers(each.shape, dtype) for each in (FILTER, MATRIX, BIAS))
    settings = {
        "quantization_type": "post_weight_channel_wise_abs_max",
        "quantize_weight_bits": 8 * filter.itemsize,
    }
    layer = LAYER | {"Filter": "filter/target_trans"}
    sums = (convolved(X, filter) + per_channel(bias)) * per_channel(STEPS)
    assert_gives(
        sums @ (matrix * np.array(STEPS) / 100),
        op("io_copy_once", {"Input": "filter"}, "filter/target_trans"),
        op("conv2d", layer, "v", filter_quant_scale=STEPS, bias_quant_scale=STEPS, **settings),
        op(
            "matmul_v2",
            {"X": "v", "Y": "matrix"},
            "y",
            matrix_quant_scale=[step / 100 for step in STEPS],
            **settings,
        ),
        filter=filter,
        matrix=matrix,
        bias=bias,
    )


def test_a_loop_whose_values_are_written_back():
    def constant(name, value):
        return op("fill_constant", {}, name, shape=[1], value=value, dtype=5)

    def write_back(source, destination):
        inputs = {"Src_LoDTensor": source, "Dst_LoDTensor": destination, "Dep_LoDTensor": "x"}
        return op("write_back", inputs, "unused", tensor_array_copy=False)

    body = [
        op("conv2d", LAYER | {"Input": "y"}, "y1", with_act=True, act_type="tanh"),
        op("scale", {"X": "turn"}, "turn1", bias=1.0),
        op("less_than", {"X": "turn1", "Y": "turns"}, "more1"),
        *(write_back(f"{name}1", name) for name in ("y", "turn", "more")),
    ]
    main = [
        *(constant("turn", 0.0), constant("turns", 3.0), op("assign", {"X": "x"}, "y")),
        op("less_than", {"X": "turn", "Y": "turns"}, "more"),
        op("while", {"X": "turn", "Condition": "more"}, "y", sub_block=1),
    ]
    expected = X
    for _ in range(3):
        expected = np.tanh(convolved(expected, FILTER) + per_channel(BIAS))
    engine = proa.load(encode(network(main, WEIGHTS, {"x": X}, [body])))
    np.testing.assert_allclose(engine.run({"x": X})["y"], expected, 1e-5, 1e-5)
