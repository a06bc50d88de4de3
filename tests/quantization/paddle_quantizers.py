"""Has Paddle 2.6 quantize one small network in each of its ways, and run the results.

As a program it takes a folder. Each model gets a subfolder, with `x.npy` and Paddle's `y.npy`.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import inference, io, nn, static
from paddle.base import core
from paddle.base.framework import IrGraph
from paddle.quantization import ImperativeQuantAware
from paddle.static import quantization

X = np.random.default_rng(0).uniform(-4, 4, (8, 3, 12, 12)).astype(np.float32)
SPEC = [static.InputSpec([None, *X.shape[1:]], name="x")]
FILES = {"model_filename": "model.pdmodel", "params_filename": "model.pdiparams"}
# The scales are moving averages.
STEPS_TO_SETTLE = 10
LAYERS = ["conv2d", "depthwise_conv2d", "mul", "matmul_v2"]


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        paddle.seed(0)
        bias = nn.initializer.Uniform()
        self.stem = nn.Sequential(
            nn.Conv2D(3, 16, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(16, use_global_stats=True),
            nn.ReLU(),
        )
        self.branch = nn.Sequential(
            nn.Conv2D(16, 16, 3, padding=1, groups=16, bias_attr=False),
            nn.ReLU6(),
            nn.Conv2D(16, 16, 1, bias_attr=False),
        )
        self.head = nn.Sequential(
            nn.MaxPool2D(2),
            nn.Conv2D(16, 8, 3, bias_attr=bias),
            nn.LeakyReLU(0.1),
            nn.AvgPool2D(2),
            nn.Flatten(),
            nn.Linear(32, 10, bias_attr=bias),
        )

    def forward(self, x):
        x = self.stem(x)
        return self.head(x + self.branch(x))


def record(folder, oracle=None, onednn=False):
    oracle = oracle or folder
    config = inference.Config(*(str(oracle / name) for name in FILES.values()))
    config.disable_glog_info()
    config.switch_ir_optim(False)
    if onednn:
        config.enable_mkldnn()
    predictor = inference.create_predictor(config)
    predictor.get_input_handle("x").copy_from_cpu(X)
    predictor.run()
    np.save(folder / "x.npy", X)
    np.save(
        folder / "y.npy", predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    )


def save(program, feed, fetch, folder):
    variables = map(program.global_block().var, (feed, fetch))
    executor = static.Executor(paddle.CPUPlace())
    static.save_inference_model(
        str(folder / "model"), *variables, executor, program=program, clip_extra=False
    )


def while_training(folder, onnx_format):
    network = Network()
    quantizer = ImperativeQuantAware(
        weight_quantize_type="channel_wise_abs_max", moving_rate=0.5, onnx_format=onnx_format
    )
    quantizer.quantize(network)
    for _ in range(STEPS_TO_SETTLE):
        network(paddle.to_tensor(X))
    network.eval()
    quantizer.save_quantized_model(network, str(folder / "model"), SPEC)


def after_training(source, folder, **options):
    x = static.data("x", SPEC[0].shape)
    quantizer = quantization.PostTrainingQuantization(
        static.Executor(paddle.CPUPlace()),
        str(source),
        **FILES,
        data_loader=io.DataLoader(
            [(each,) for each in X], [x], return_list=False, batch_size=len(X)
        ),
        batch_nums=1,
        algo="abs_max",
        quantizable_op_type=LAYERS,
        **options,
    )
    quantizer.quantize()
    quantizer.save_quantized_model(str(folder), **FILES)


def unfrozen(source, folder):
    """The quantizers of training are still there, and work out every scale on each run."""
    executor, scope = static.Executor(paddle.CPUPlace()), static.Scope()
    with static.scope_guard(scope):
        program, feeds, fetches = static.load_inference_model(str(source / "model"), executor)
        graph = IrGraph(core.Graph(program.desc), for_test=False)
        quantization.QuantizationTransformPass(
            scope, executor.place, weight_quantize_type="channel_wise_abs_max"
        ).apply(graph)
        program = graph.to_program()
        executor.run(program, {feeds[0]: X}, [fetches[0].name])
        save(program, feeds[0], fetches[0].name, folder)


def weights_only(source, folder, **options):
    """Paddle cannot run the result, but it also saves one whose weights are dequantized."""
    names = {f"save_{key}": name for key, name in FILES.items()}
    quantization.WeightQuantization(str(source), **FILES).quantize_weight_to_int(
        str(folder), **names, quantizable_op_type=LAYERS[:2], generate_test_model=True, **options
    )
    (folder / "quantized_model").rename(folder.with_name("moved"))
    (folder / "test_model").rename(folder.with_name(f"{folder.name}-dequantized"))
    folder.with_name("moved").rename(folder)
    record(folder, folder.with_name(f"{folder.name}-dequantized"))
    record(folder.with_name(f"{folder.name}-dequantized"))


class OlderPasses(quantization.Quant2Int8MkldnnPass):
    """Leaves the weights as reals, as Paddle 2.2 did. Paddle 2.6 runs its newer form wrongly."""

    def _apply_pass(self, graph, name, *arguments):
        if name in ("int8_scale_calculation_mkldnn_pass", "params_quantization_mkldnn_pass"):
            return graph
        return super()._apply_pass(graph, name, *arguments)


def coarsen(layer, scope):
    """Without VNNI, oneDNN's sums of full-range weights overflow, or it halves and rounds them.

    Even levels of half the range give the same answer on any processor.
    """
    scales = np.array(layer.attr("Scale_weights"), np.float32) / 2
    if len(scales) > 1:
        layer._set_attr("Scale_weights", scales.tolist())
        tensor = scope.find_var(
            layer.input("W" if layer.type == "fc" else "Filter")[0]
        ).get_tensor()
        steps = 2 / (scales if layer.type == "fc" else scales.reshape(-1, 1, 1, 1))
        tensor.set(np.round(np.array(tensor) / steps) * steps, paddle.CPUPlace())


def written_for_onednn(folder):
    """What the passes leave out of so small a network: layers that feed each other in 8 bits."""
    rng, program = np.random.default_rng(0), static.Program()

    def add(type, inputs, dtype="int8", **attrs):
        y = program.global_block().create_var(dtype=dtype)
        slot = "Output" if "Input" in inputs else "Out"
        attrs |= {"use_mkldnn": True, "mkldnn_data_type": "int8", "is_test": True}
        program.global_block().append_op(type=type, inputs=inputs, outputs={slot: y}, attrs=attrs)
        return y

    def parameter(values):
        initializer = nn.initializer.Assign(values.copy())
        return static.create_parameter(values.shape, "float32", default_initializer=initializer)

    def conv(x, scale_in, residual=None, **attrs):
        weights = rng.integers(-30, 31, (4, x.shape[1], 3, 3)).astype(np.float32) / 64
        inputs = {"Input": x, "Filter": parameter(weights), "Bias": parameter(weights[:, 0, 0, 0])}
        if residual is not None:
            inputs["ResidualData"] = residual
        return add(
            "fused_conv2d",
            inputs,
            paddings=[1, 1],
            Scale_in=scale_in,
            Scale_weights=[128.0] * 4,
            **attrs,
        )

    with static.program_guard(program, static.Program()), static.scope_guard(static.Scope()):
        x = add(
            "quantize", {"Input": static.data("x", X.shape)}, Scale=31.0, is_negative_input=True
        )
        x = conv(x, 31.0, Scale_out=23.0, fuse_activation="relu")
        x = add(
            "requantize", {"Input": x}, Scale_in=23.0, Scale_out=17.3, Shift_in=0.0, Shift_out=0.0
        )
        side = conv(x, 17.3, Scale_out=7.0, fuse_activation="leaky_relu", fuse_alpha=0.25)
        x = conv(x, 17.3, side, Scale_out=5.1, Scale_in_eltwise=7.0, fuse_residual_connection=True)
        y = add("dequantize", {"Input": x}, "float32", Scale=5.1)
        static.Executor(paddle.CPUPlace()).run(static.default_startup_program())
        save(program, "x", y.name, folder)
    record(folder, onednn=True)


def for_onednn(source, folder, kind, method="apply"):
    executor, scope = static.Executor(paddle.CPUPlace()), static.Scope()
    with static.scope_guard(scope):
        program, feeds, fetches = static.load_inference_model(str(source / "model"), executor)
        passes = kind(set(), _op_ids_to_skip={-1}, _scope=scope, _place=executor.place, _core=core)
        graph = IrGraph(core.Graph(program.desc), for_test=True)
        program = getattr(passes, method)(graph).to_program()
        for op in program.global_block().ops:
            if kind is OlderPasses and op.has_attr("Scale_weights"):
                coarsen(op, scope)
        save(program, feeds[0], fetches[0].name, folder)
    record(folder, onednn=True)


def main(root):
    network = Network()
    network.eval()
    paddle.jit.save(network, str(root / "float" / "model"), SPEC)
    for name, onnx_format in [("simulated", False), ("simulated-linear", True)]:
        paddle.disable_static()
        while_training(root / name, onnx_format)
    paddle.enable_static()
    after_training(root / "float", root / "frozen")
    after_training(root / "float", root / "frozen-per-tensor", weight_quantize_type="abs_max")
    after_training(root / "float", root / "linear", onnx_format=True)
    unfrozen(root / "float", root / "unfrozen")
    for folder in root.iterdir():
        record(folder)
    weights_only(root / "float", root / "weights-8", weight_bits=8)
    weights_only(
        root / "float", root / "weights-16", weight_bits=16, weight_quantize_type="abs_max"
    )
    for_onednn(root / "simulated", root / "onednn", OlderPasses)
    for_onednn(root / "simulated", root / "onednn-rounded", quantization.Quant2Int8MkldnnPass)
    for_onednn(root / "float", root / "onednn-float", OlderPasses, "prepare_and_optimize_fp32")
    written_for_onednn(root / "onednn-written")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
