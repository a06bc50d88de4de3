"""What a Paddle program declares, what older exporters wrote, and what is refused."""

import json

import numpy as np
import paddle
import pytest
from paddle.base.proto import framework_pb2

import proa
from bench.agreement import require_agreement
from tests.build_tree import ROOT
from tests.converters import paddle_models
from tests.converters.operands import booleans, floats, image, integers, weights
from tests.converters.paddle_cases import batch_norm, lstm
from tests.converters.paddle_models import op

both_forms = pytest.mark.parametrize("suffix", [".pdmodel", ".json"])
X = image()
PADDLE_3_3 = ROOT / "tests" / "data" / "paddle-3.3"
RAMP = np.linspace(-4, 4, 9, dtype=np.float32)


@pytest.fixture
def save(tmp_path):
    def save(case, suffix=".pdmodel"):
        paddle_models.save(case, tmp_path / "inference")
        return (tmp_path / "inference").with_suffix(suffix)

    return save


def edit(pdmodel, change):
    """Makes a program as an older exporter wrote it. `change` gets the main block."""
    program = framework_pb2.ProgramDesc.FromString(pdmodel.read_bytes())
    change(program.blocks[0])
    pdmodel.write_bytes(program.SerializeToString())
    return pdmodel


def with_attributes(type, **values):
    kinds = {float: ("FLOAT", "f"), bool: ("BOOLEAN", "b"), str: ("STRING", "s")}

    def change(block):
        operation = next(each for each in block.ops if each.type == type)
        kept = [each for each in operation.attrs if each.name not in values]
        del operation.attrs[:]
        operation.attrs.extend(kept)
        for name, value in values.items():
            kind, field = kinds[value.__class__]
            operation.attrs.add(name=name, type=kind, **{field: value})

    return change


def first_output(path, *arrays):
    engine = proa.load(path, threads=1)
    return next(iter(engine.run({f"x{i}": array for i, array in enumerate(arrays)}).values()))


def ones(*shape):
    return np.ones(shape, np.float32)


@both_forms
def test_declared_sizes_are_not_enforced(save, suffix):
    path = save(op("conv2d", Input=floats(1, 3, 32, 100), Filter=weights(2, 3, 1, 1)), suffix)
    assert first_output(path, ones(2, 3, 5, 7)).shape == (2, 2, 5, 7)


def test_sizes_that_vary_have_readable_names_of_their_own(save):
    path = save(op("elementwise_add", X=X, Y=floats("n", 1, 1, 1)))
    shapes = [each.shape for each in proa.load(path).inputs]
    assert shapes == [("batch", 3, "height", "width"), ("batch_2", 1, 1, 1)]


def test_a_program_with_no_parameters_needs_no_weights(tmp_path):
    x = paddle.static.InputSpec([None], "float32", "x0")
    paddle.jit.save(paddle.nn.ReLU(), str(tmp_path / "inference"), [x])
    (tmp_path / "inference.pdiparams").unlink(missing_ok=True)
    np.testing.assert_array_equal(first_output(tmp_path, RAMP), np.maximum(RAMP, 0))


@both_forms
def test_inputs_have_batches_of_their_own(save, suffix):
    path = save(op("concat", X=[floats("n", 2), floats("n", 2)], axis=0), suffix)
    assert first_output(path, ones(1, 2), ones(4, 2)).shape == (5, 2)


@both_forms
def test_a_constant_reshape_holds_the_input_to_its_declared_size(save, suffix):
    path = save(op("reshape2", X=floats(1, 1, 6, 4), shape=[24]), suffix)
    assert first_output(path, ones(1, 1, 6, 4)).shape == (24,)
    with pytest.raises(proa.InputError, match="must be 6, but is 4"):
        first_output(path, ones(1, 1, 4, 6))


@both_forms
def test_a_reshape_for_the_declared_batch_holds_the_grid_that_it_flattens(save, suffix):
    path = save(op("reshape2", X=floats(1, 2, 6, 4), shape=[1, 2, -1]), suffix)
    assert first_output(path, ones(1, 2, 6, 4)).shape == (1, 2, 24)
    with pytest.raises(proa.InputError, match="must be 6, but is 4"):
        first_output(path, ones(1, 2, 4, 6))


@both_forms
def test_a_reshape_for_any_batch_flattens_any_grid(save, suffix):
    path = save(op("reshape2", X=floats(1, 2, 6, 4), shape=[0, 2, -1]), suffix)
    assert first_output(path, ones(3, 2, 4, 5)).shape == (3, 2, 20)


@both_forms
def test_a_squeezed_axis_must_be_1_once_an_operator_needs_the_rank(save, suffix):
    path = save(op("softmax", X=op("squeeze2", X=floats("n", "h", 3), axes=[1])), suffix)
    assert first_output(path, ones(2, 1, 3)).shape == (2, 3)
    with pytest.raises(proa.InputError, match="must be 1, but is 5"):
        first_output(path, ones(2, 5, 3))


@both_forms
def test_a_negative_embedding_id_is_out_of_range(save, suffix):
    path = save(op("lookup_table_v2", W=weights(4, 2), Ids=integers(0, 4, "n")), suffix)
    with pytest.raises(proa.InputError, match="index -1 is out of range"):
        first_output(path, np.array([0, -1]))


def test_a_scalar_has_shape_1_if_its_exporter_declares_so(save):
    def declare(block):
        for variable in block.vars:
            tensor = variable.type.dense_tensor.tensor
            if variable.type.HasField("dense_tensor") and not tensor.dims:
                tensor.dims.append(1)

    path = edit(save(op("reduce_sum", X=floats("n"), reduce_all=True)), declare)
    assert first_output(path, ones(5)).tolist() == [5]


# Paddle 3 has dropped these attributes, so the formulas are from Paddle 2's documentation.
@pytest.mark.parametrize(
    ("type", "attributes", "expected"),
    [
        ("relu6", {"threshold": 2.0}, np.clip(RAMP, 0, 2)),
        ("swish", {"beta": 2.0}, RAMP / (1 + np.exp(-2 * RAMP))),
        (
            "hard_swish",
            {"offset": 1.0, "threshold": 3.0, "scale": 4.0},
            RAMP * np.clip(RAMP + 1, 0, 3) / 4,
        ),
    ],
)
def test_the_attributes_of_older_activations_are_honoured(save, type, attributes, expected):
    path = edit(save(op(type, X=floats("n"))), with_attributes(type, **attributes))
    np.testing.assert_allclose(first_output(path, RAMP), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("old_name", "case", "x", "expected"),
    [
        ("squeeze", op("squeeze2", X=floats(1, "w"), axes=[0]), RAMP[None], RAMP),
        ("unsqueeze", op("unsqueeze2", X=floats("w"), axes=[0]), RAMP, RAMP[None]),
        (
            "flatten",
            op("flatten2", X=floats(3, 3, 1), axis=0, translates=False),
            RAMP.reshape(3, 3, 1),
            RAMP[None],
        ),
        (
            "one_hot",
            op("one_hot_v2", X=integers(0, 3, "n", 1), depth=3),
            [[2], [0]],
            np.eye(3)[[2, 0]],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_names_of_paddle_1_are_understood(save, old_name, case, x, expected):
    def rename(block):
        next(each for each in block.ops if each.type == case.type).type = old_name

    path = edit(save(case), rename)
    np.testing.assert_array_equal(first_output(path, np.array(x)), expected)


def test_expand_as_of_paddle_1_tiles(save):
    def rename(block):
        operation = next(each for each in block.ops if each.type == "expand_as_v2")
        operation.type = "expand_as"
        next(slot for slot in operation.inputs if slot.parameter == "Y").parameter = "target_tensor"
        del operation.attrs[:]

    path = edit(save(op("expand_as_v2", X=floats("n"), Y=floats("w"), target_shape=[-1])), rename)
    np.testing.assert_array_equal(first_output(path, RAMP, ones(18)), np.tile(RAMP, 2))


@pytest.mark.parametrize("index", [-1, 3])
def test_a_one_hot_index_out_of_range_is_an_error_unless_it_is_allowed(save, index):
    path = save(op("one_hot_v2", X=integers(0, 3, "n"), depth=3))
    with pytest.raises(proa.InputError, match=f"index {index} is out of range"):
        first_output(path, np.array([index]))
    edit(path, with_attributes("one_hot_v2", allow_out_of_range=True))
    assert first_output(path, np.array([index])).tolist() == [[0, 0, 0]]


def test_a_singular_matrix_is_an_error(save):
    with pytest.raises(proa.InputError, match="singular"):
        first_output(save(op("inverse", Input=floats(2, 2))), ones(2, 2))


def test_a_beam_whose_parent_is_out_of_range_is_an_error(save):
    beams = integers(0, 2, "w", 1, 2)
    with pytest.raises(proa.InputError, match="parent 2 is not one of the 2 beams"):
        first_output(save(op("gather_tree", Ids=beams, Parents=beams)), np.full((2, 1, 2), 2))


@both_forms
def test_an_assertion_that_fails_refuses_the_run(save, suffix):
    def add_assertion(block):
        """Paddle prunes those of the main block when it saves, but not those in a loop."""
        assertion = framework_pb2.OpDesc(type="assert")
        assertion.inputs.add(parameter="Cond", arguments=["x0"])
        assertion.inputs.add(parameter="Data", arguments=["x0"])
        assertion.attrs.add(name="summarize", type="LONG", l=1)
        block.ops.insert(1, assertion)

    path = edit(save(op("logical_not", X=booleans(1))), add_assertion)
    paddle_models.translate(path)
    assert first_output(path.with_suffix(suffix), np.array([True])).tolist() == [False]
    with pytest.raises(proa.InputError, match="the condition that the model asserts"):
        first_output(path.with_suffix(suffix), np.array([False]))


@pytest.mark.parametrize(("off", "on"), [(False, True), ("", "relu")])
def test_an_unknown_fusion_switch_is_refused_only_if_it_is_on(save, off, on):
    name = "fuse_novelty"
    path = save(op("conv2d", Input=X, Filter=weights(2, 3, 1, 1)))
    edit(path, with_attributes("conv2d", **{name: off}))
    assert first_output(path, ones(1, 3, 1, 1)).shape == (1, 2, 1, 1)
    with pytest.raises(proa.UnsupportedError, match=f"conv2d .*attribute '{name}'"):
        proa.load(edit(path, with_attributes("conv2d", **{name: on})))


@pytest.mark.parametrize(
    ("case", "attributes", "pattern"),
    [
        (op("relu", X=X), {"novelty": 1.0}, "attribute 'novelty'"),
        (op("dropout", X=X), {"is_test": False}, "is_test"),
        (batch_norm(X, 3), {"is_test": False}, "eval mode"),
        (lstm(1, 1), {"mode": "SRU"}, "mode 'SRU'"),
        (op("pool2d", X=X, ksize=[2, 2], pooling_type="max"), {"adaptive": True}, "adaptive"),
        (op("pool2d", X=X, ksize=[2, 2]), {"pooling_type": "lp"}, "pooling_type 'lp'"),
    ],
    ids=str,
)
def test_a_mode_that_is_not_implemented_is_refused_by_name(save, case, attributes, pattern):
    with pytest.raises(proa.UnsupportedError, match=f"{case.type} .*{pattern}"):
        proa.load(edit(save(case), with_attributes(case.type, **attributes)))


@both_forms
def test_an_output_that_is_not_implemented_is_refused_by_name(save, suffix):
    with pytest.raises(proa.UnsupportedError, match="output Variance of layer_norm"):
        proa.load(save(op("layer_norm", {"Variance": 1}, X=X), suffix))


@both_forms
def test_unsupported_operators_are_listed_before_weights_are_missed(save, suffix):
    path = save(op("lgamma", X=op("digamma", X=op("relu", X=X))), suffix)
    path.with_suffix(".pdiparams").unlink()
    with pytest.raises(proa.UnsupportedError, match=r"operators: digamma, lgamma$"):
        proa.load(path)


def test_the_operators_that_paddle_3_3_added_agree_with_it():
    with np.load(PADDLE_3_3 / "expected.npz") as arrays:
        x, *expected = arrays.values()
    actual = list(proa.load(PADDLE_3_3 / "inference.json").run({"x": x}).values())
    require_agreement(actual, expected, "Paddle 3.3")


def test_rms_norm_has_other_operands_since_paddle_3_3():
    """A build for CPUs cannot write that form, so it is made from the older one."""
    document = json.loads((PADDLE_3_3 / "inference.json").read_bytes())
    operations = document["program"]["regions"][0]["blocks"][0]["ops"]
    (norm,) = [each for each in operations if each["#"] == "1.fused_rms_norm_quant"]
    x_operand, _, _, weight, _ = norm["I"]
    attributes = [
        {"N": "normalized_shape", "AT": {"#": "0.a_array", "D": [{"#": "0.a_i64", "D": 4}]}},
        {"N": "epsilon", "AT": {"#": "0.a_f64", "D": 0.1}},
    ]
    norm |= {"#": "1.rms_norm", "I": [x_operand, weight], "A": attributes}
    x = weights(2, 3, 4)
    *_, actual = proa.load(json.dumps(document).encode()).run({"x": x}).values()
    expected = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + 0.1) * x[0, 0]
    require_agreement([actual], [expected], "the formula")
