"""What is asked of every quantized model."""

import numpy as np

from tests.build_tree import report


def assert_within_rounding(actual, expected, unquantized):
    """In a shallow network few values tip into the next level, so two runtimes are closer to each
    other than either is to the network before it was quantized."""
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= np.linalg.norm(unquantized - expected) / 2


def layer_kernels(model):
    steps = report("inspect", "--plan", model)["plan"]
    layers = ("Conv", "IntegerLayer", "Linear", "MatMul")
    return [step["kernel"] for step in steps if step["operation"].startswith(layers)]


def portable_layers(model):
    """The layers that have no tuned kernel, as any would whose weights were not constant."""
    return [kernel for kernel in layer_kernels(model) if kernel == "portable"]
