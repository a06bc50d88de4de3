"""What the cases in paddle_control_cases.py leave open: one engine's runs, and damaged blocks."""

import numpy as np
import pytest
from paddle.base.proto import framework_pb2

import proa
from bench.engines import PaddleUnoptimized
from tests.converters import paddle_models
from tests.converters.operands import weights
from tests.converters.paddle_control_cases import THREE, X, one_element_changes_rank


def test_a_loop_leaves_no_state_between_runs(tmp_path):
    case = paddle_models.call("loop", one_element_changes_rank, THREE, X)
    paddle_models.save(case, tmp_path / "inference")
    path = tmp_path / "inference.json"
    engine = proa.load(path)
    for turns in (3, 0, 1, 3):
        inputs = {"x0": np.array([turns]), "x1": weights(2 + turns, 4)}
        outputs = engine.run(inputs).values()
        expected = PaddleUnoptimized(path, threads=1).load()(inputs)
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(actual, wanted, 1e-5, 1e-7, strict=True)


def nested_branches(*sub_blocks):
    """A ProgramDesc whose block i runs block `sub_blocks[i]` if its input is true."""
    program = framework_pb2.ProgramDesc()
    blocks = [program.blocks.add(idx=i, parent_idx=i - 1) for i in range(len(sub_blocks) + 1)]
    declared = blocks[0].vars.add(name="x").type
    declared.type = framework_pb2.VarType.DENSE_TENSOR
    declared.dense_tensor.tensor.data_type = framework_pb2.VarType.BOOL
    blocks[0].ops.add(type="feed").outputs.add(parameter="Out", arguments=["x"])
    for block, sub_block in zip(blocks, sub_blocks, strict=False):
        branch = block.ops.add(type="conditional_block")
        branch.inputs.add(parameter="Cond", arguments=["x"])
        branch.attrs.add(name="is_scalar_condition", type=framework_pb2.BOOLEAN, b=True)
        branch.attrs.add(name="sub_block", type=framework_pb2.BLOCK, block_idx=sub_block)
    blocks[0].ops.add(type="fetch").inputs.add(parameter="X", arguments=["x"])
    return program.SerializeToString()


def test_blocks_may_nest_up_to_a_limit():
    assert proa.load(nested_branches(*range(1, 65))).run({"x": np.array(True)})["x"]
    with pytest.raises(proa.LimitError, match="nested 65 deep, and the limit 'depth' is 64"):
        proa.load(nested_branches(*range(1, 66)))


@pytest.mark.parametrize("sub_blocks", [(0,), (-1,), (2,), (1, 1), (2, 2)], ids=str)
def test_a_block_that_is_missing_or_runs_itself_is_refused(sub_blocks):
    with pytest.raises(proa.ModelError, match="cannot run block"):
        proa.load(nested_branches(*sub_blocks))
