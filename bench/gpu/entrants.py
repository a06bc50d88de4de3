"""proa and its peers on a GPU, each with its best settings for a precision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime
import torch

import proa
from bench.gpu.torch_network import translate
from bench.zoo.inputs import Array


@dataclass(frozen=True)
class Entrant:
    name: str
    # From an array on the host to one that the caller owns there.
    on_host: Callable[[Array], Array]
    # The same between PyTorch's tensors on the GPU. It need not wait for the result.
    on_device: Callable[[Any], Any] | None


def proa_entrant(model: Path, precision: str, example: Array) -> Entrant:
    engine = proa.load(model, device="cuda", precision=precision)
    (output,) = engine.outputs
    largest = engine.output_shapes({"x": example.shape})[output.name]
    out = {output.name: torch.empty(largest, device="cuda")}
    stream = torch.cuda.current_stream()
    return Entrant(
        "proa",
        lambda x: engine.run({"x": x})[output.name],
        lambda x: engine.run({"x": x}, out=out, stream=stream),
    )


def _replayed(network: Callable[[Any], Any], example: Array) -> Callable[[Any], Any]:
    """The network as a CUDA graph, after cuDNN has searched for its kernels."""
    fixed = torch.from_numpy(example).cuda()
    for _ in range(2):
        network(fixed)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = network(fixed)

    def replay(x: Any, _weights: object = network) -> Any:
        fixed.copy_(x, non_blocking=True)
        graph.replay()
        return result

    return replay


def _through_pinned_memory(network: Callable[[Any], Any]) -> Callable[[Array], Array]:
    def run(x: Array) -> Array:
        y = network(torch.from_numpy(x).pin_memory().cuda(non_blocking=True))
        result: Array = torch.empty(y.shape, pin_memory=True).copy_(y).numpy()
        return result

    return run


def peers(
    model: Path, precision: str, example: Array, *, is_fixed: bool, compiles: bool
) -> Iterator[Entrant]:
    """PyTorch's settings are global, so these are valid until the next call."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    torch.backends.cudnn.benchmark = is_fixed
    dtype = torch.float16 if precision == "fp16" else torch.float32
    networks: dict[str, Any] = {
        "torch": translate(model, dtype, torch.contiguous_format),
        "torch channels-last": translate(model, dtype, torch.channels_last),
    }
    if compiles:
        networks["torch.compile"] = torch.compile(networks["torch"], dynamic=not is_fixed)
    for name, network in networks.items():
        run = _replayed(network, example) if is_fixed else network
        yield Entrant(name, _through_pinned_memory(run), run)

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers() and precision != "fp16":
        search = "EXHAUSTIVE" if is_fixed else "HEURISTIC"
        settings = {"use_tf32": int(precision == "tf32"), "cudnn_conv_algo_search": search}
        session = onnxruntime.InferenceSession(
            model, providers=[("CUDAExecutionProvider", settings)]
        )
        yield Entrant("onnxruntime", lambda x: session.run(None, {"x": x})[0], None)
