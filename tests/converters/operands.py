"""The operands of test cases, and how a case's model is compared with another runtime.

In a case, an array is a constant of the model and a `Fed` is one of its inputs.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# One loaded model runs at each of these: odd and even, and above and below the usual strides.
SIZES = [{"n": 1, "h": 7, "w": 12}, {"n": 3, "h": 10, "w": 5}, {"n": 2, "h": 9, "w": 9}]


@dataclass(eq=False)
class Fed:
    shape: tuple[int | str, ...]
    dtype: type
    draw: Callable[[np.random.Generator, list[int]], np.ndarray]

    def sample(self, rng, sizes):
        shape = [sizes.get(size, size) for size in self.shape]
        return np.asarray(self.draw(rng, shape), self.dtype)


def floats(*shape):
    return Fed(shape, np.float32, lambda rng, shape: rng.uniform(-4, 4, shape))


def positives(*shape):
    return Fed(shape, np.float32, lambda rng, shape: rng.uniform(0.5, 3, shape))


def integers(low, high, *shape, dtype=np.int64):
    return Fed(shape, dtype, lambda rng, shape: rng.integers(low, high, shape))


def booleans(*shape):
    return Fed(shape, np.bool_, lambda rng, shape: rng.random(shape) < 0.5)


def typed(operand, dtype):
    """An input like `operand`, of another type."""
    return Fed(operand.shape, dtype, operand.draw)


def image(channels=3):
    return floats("n", channels, "h", "w")


def fed(values, dtype=np.int64):
    """An input that always has these values, which the model cannot know at load."""
    return Fed(np.shape(values), dtype, lambda rng, shape: values)


def weights(*shape, low=-1.0):
    return np.random.default_rng([*shape, 1]).uniform(low, 1, shape).astype(np.float32)


def several(count, *shape, low=-1.0):
    """Weights that differ from each other, so that two of them cannot be swapped unnoticed."""
    return list(weights(count, *shape, low=low))


def i64(*values):
    return np.array(values, np.int64)


def i32(*values):
    return np.array(values, np.int32)


def f32(*values):
    return np.array(values, np.float32)


def assert_agrees(model, inputs, oracle, all_sizes=SIZES):
    """`inputs` maps names to `Fed`s, and `oracle` such arrays to a list of outputs."""
    import proa  # Paddle 2.6 builds the cases too, in an environment without it.

    def run(engine, arrays):
        outputs = engine.run(arrays).items()
        return {name: y.values if isinstance(y, proa.Ragged) else y for name, y in outputs}

    engine = proa.load(model, threads=1)
    rng = np.random.default_rng(0)
    for sizes in all_sizes:
        arrays = {name: operand.sample(rng, sizes) for name, operand in inputs.items()}
        outputs = run(engine, arrays)
        answers = dict(zip(outputs, oracle(arrays), strict=True))
        for actual, expected in zip(outputs.values(), answers.values(), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), sizes
            if expected.dtype == np.float16:
                np.testing.assert_array_max_ulp(actual, expected, 1)
            elif np.issubdtype(expected.dtype, np.floating):
                np.testing.assert_allclose(actual, expected, 1e-4, 2e-5, err_msg=str(sizes))
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=str(sizes))

    # Once is enough to know that the validator and a saved engine take the model too.
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        if isinstance(model, bytes):
            Path(file.name).write_bytes(model)
            model = file.name
        validation = proa.validate(model, arrays, answers, threads=1)
    assert validation, validation.message
    for name, again in run(proa.load(engine.to_bytes(), threads=1), arrays).items():
        np.testing.assert_array_equal(again, outputs[name], "the saved engine", strict=True)
