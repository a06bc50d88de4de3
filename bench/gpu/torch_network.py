"""An ONNX model as straight-line PyTorch code, written as a PyTorch user would deploy it.

Batch norm and constant scales are folded into convolutions, and hard-swish is one call. It covers
the operators of the benchmark's models.
"""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch.nn import functional


class _Translator:
    """Each value is a constant tensor, a traced one, or a list of sizes."""

    def __init__(self, model: Path, dtype: torch.dtype, layout: torch.memory_format) -> None:
        self.graph = onnx.load(model).graph
        self.root = torch.nn.Module()
        self.code = torch.fx.Graph()
        self.dtype, self.layout = dtype, layout
        self.values: dict[str, Any] = {
            tensor.name: torch.tensor(numpy_helper.to_array(tensor))
            for tensor in self.graph.initializer
        }
        self.uses = Counter(name for node in self.graph.node for name in node.input)
        # Convolutions that may still take in what follows them: input, weights, bias, settings.
        self.pending: dict[str, tuple[Any, Any, Any, dict[str, Any]]] = {}

    def translate(self) -> torch.fx.GraphModule:
        (image,) = (x.name for x in self.graph.input if x.name not in self.values)
        x = self.code.placeholder("x")
        self.values[image] = self.code.call_method(
            "to", (x,), {"dtype": self.dtype, "memory_format": self.layout}
        )
        for node in self.graph.node:
            given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            if not self._fold(node, given):
                operands = [self._get(name) if name else None for name in node.input]
                self.values[node.output[0]] = self._convert(node.op_type, operands, given)
        self.code.output(self.code.call_method("float", (self._get(self.graph.output[0].name),)))
        self.code.eliminate_dead_code()
        return torch.fx.GraphModule(self.root, self.code)

    def _call(self, function: Callable[..., Any], *operands: Any, **settings: Any) -> Any:
        def traced(x: Any) -> Any:
            if not isinstance(x, torch.Tensor):
                return x
            name = f"constant{len(self.root.state_dict())}"
            layout = self.layout if x.ndim == 4 else torch.contiguous_format
            self.root.register_buffer(name, x.to("cuda", self.dtype, memory_format=layout))
            return self.code.get_attr(name)

        return self.code.call_function(function, tuple(map(traced, operands)), settings)

    def _get(self, name: str) -> Any:
        if name in self.pending:
            x, weights, bias, settings = self.pending.pop(name)
            self.values[name] = self._call(torch.conv2d, x, weights, bias, **settings)
        return self.values[name]

    def _fold(self, node: onnx.NodeProto, given: dict[str, Any]) -> bool:
        if node.op_type == "Conv":
            x, weights, *bias = map(self._get, node.input)
            zeros = torch.zeros(len(weights))
            self.pending[node.output[0]] = x, weights, bias[0] if bias else zeros, _window(given)
            return True
        layers = [name for name in node.input if name in self.pending and self.uses[name] == 1]
        others = [self.values.get(name) for name in node.input if name not in layers]
        if len(layers) != 1 or not all(isinstance(x, torch.Tensor) for x in others):
            return False
        constants: list[Any] = others
        x, weights, bias, settings = self.pending[layers[0]]
        if node.op_type == "BatchNormalization":
            gain, offset, mean, variance = constants
            scale = gain / (variance + given.get("epsilon", 1e-5)).sqrt()
            weights, bias = weights * scale.view(-1, 1, 1, 1), (bias - mean) * scale + offset
        elif node.op_type == "Mul":
            weights, bias = weights * constants[0].view(-1, 1, 1, 1), bias * constants[0].view(-1)
        elif node.op_type == "Add":
            bias = bias + constants[0].view(-1)
        else:
            return False
        self.pending[node.output[0]] = x, weights, bias, settings
        return True

    def _arithmetic(self, function: Callable[..., Any], a: Any, b: Any) -> Any:
        a, b = (x.item() if isinstance(x, torch.Tensor) and x.numel() == 1 else x for x in (a, b))
        if function is operator.truediv and b == 6 and a.target is operator.mul:
            x, gate = a.args
            if (
                gate.target is torch.clamp
                and gate.args[1:] == (0, 6)
                and gate.args[0].args == (x, 3)
            ):
                return self._call(functional.hardswish, x)
        return self._call(function, a, b)

    def _convert(self, op: str, operands: list[Any], given: dict[str, Any]) -> Any:
        x = operands[0] if operands else None
        call = self._call
        match op:
            case "Constant":
                return torch.tensor(numpy_helper.to_array(given["value"]))
            case "Identity" | "Cast":
                return x
            case _ if op in _ARITHMETIC:
                return self._arithmetic(_ARITHMETIC[op], *operands)
            case _ if op in _PLAIN:
                return call(_PLAIN[op], *operands)
            case "Clip":
                return call(
                    torch.clamp, x, *map(float, operands[1:] or (given["min"], given["max"]))
                )
            case "HardSigmoid" if abs(given["alpha"] - 1 / 6) < 1e-6:
                return call(functional.hardsigmoid, x)
            case "HardSigmoid":
                return call(functional.hardsigmoid, call(operator.mul, x, given["alpha"] * 6))
            case "BatchNormalization":
                gain, offset, mean, variance = operands[1:]
                return call(
                    functional.batch_norm, x, mean, variance, gain, offset, eps=given["epsilon"]
                )
            case "ConvTranspose":
                return call(torch.conv_transpose2d, *operands, **_window(given))
            case "GlobalAveragePool":
                return call(functional.adaptive_avg_pool2d, x, 1)
            case "MaxPool" | "AveragePool":
                pool = functional.max_pool2d if op == "MaxPool" else functional.avg_pool2d
                return call(pool, x, given["kernel_shape"], given["strides"], given["pads"][:2])
            case "Resize":
                return call(functional.interpolate, x, scale_factor=operands[2][2:].tolist())
            case "ReduceMean":
                return call(torch.mean, x, given["axes"], True)
            case "Softmax":
                return call(torch.softmax, x, given.get("axis", -1))
            case "Transpose":
                return call(torch.permute, x, given["perm"])
            case "Squeeze":
                return call(torch.squeeze, x, given["axes"])
            case "Shape":
                return _Sizes(self.code, x)
            case "Slice":
                lists = (
                    given.get(name) or operands[i + 1].tolist()
                    for i, name in enumerate(("starts", "ends", "axes"))
                )
                (start,), (end,), (along,) = lists
                if isinstance(x, _Sizes):
                    return [x.of(axis) for axis in range(start, end)]
                return call(torch.narrow, x, along, start, end - start)
            case "Concat" if all(isinstance(part, torch.fx.Node) for part in operands):
                return call(torch.cat, operands, given["axis"])
            case "Concat":
                return [size for part in operands for size in _as_list(part)]
            case "Reshape" if isinstance(x, torch.Tensor):
                return x.reshape(_as_list(operands[1]))
            case "Reshape":
                own = _Sizes(self.code, x)
                sizes = enumerate(_as_list(operands[1]))
                return call(torch.reshape, x, [own.of(i) if n == 0 else n for i, n in sizes])
        raise NotImplementedError(f"the PyTorch peer lacks {op}")


@dataclass(frozen=True)
class _Sizes:
    code: torch.fx.Graph
    tensor: Any

    def of(self, axis: int) -> Any:
        return self.code.call_method("size", (self.tensor, axis))


def _as_list(sizes: Any) -> list[Any]:
    return list(sizes.view(-1).tolist() if isinstance(sizes, torch.Tensor) else sizes)


def _window(given: dict[str, Any]) -> dict[str, Any]:
    return {
        "stride": given.get("strides", 1),
        "padding": given.get("pads", [0, 0])[:2],
        "dilation": given.get("dilations", 1),
        "groups": given.get("group", 1),
    }


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Pow": operator.pow,
}
_PLAIN: dict[str, Callable[..., Any]] = {
    "MatMul": torch.matmul,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Sqrt": torch.sqrt,
}


def translate(model: Path, dtype: torch.dtype, layout: torch.memory_format) -> torch.fx.GraphModule:
    """A function from a float32 NCHW image on the GPU to the first output, as float32."""
    return _Translator(model, dtype, layout).translate()
