"""Writes the Paddle 3 model in this folder: y = x @ [[0, 1], [2, 3], [4, 5]] + [10, 20]."""

from pathlib import Path

import paddle

linear = paddle.nn.Linear(3, 2)
linear.weight.set_value(paddle.arange(6, dtype="float32").reshape([3, 2]))
linear.bias.set_value(paddle.to_tensor([10.0, 20.0]))
path = Path(__file__).parent / "inference"
paddle.jit.save(linear, str(path), [paddle.static.InputSpec([None, 3], "float32", "x")])
path.with_suffix(".pdiparams.info").unlink(missing_ok=True)
