"""`paddle.inference.Config`."""

import os
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

from proa._engine import Engine, load
from proa._errors import Error, ModelError, UnsupportedError
from proa._machine import threads_within_cores
from proa._options import Options
from proa._paths import StrPath
from proa.compat._absent import RefusesTheRest


class PrecisionType(IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


def _tuning(self: object, *arguments: object, **options: object) -> None:
    """Accepted. It tunes Paddle's own engine, and changes nothing here."""


def _other_hardware(name: str) -> Callable[..., NoReturn]:
    def refuse(self: object, *arguments: object, **options: object) -> NoReturn:
        raise UnsupportedError(f"Config.{name}: proa runs on the CPU and on NVIDIA's GPUs only")

    return refuse


class PassBuilder(RefusesTheRest):
    """proa runs none of Paddle's passes."""

    append_pass = delete_pass = insert_pass = set_passes = turn_on_debug = _tuning

    def all_passes(self) -> list[str]:
        return []


class Config(RefusesTheRest):
    """Names a model, and says where to run it. The arguments are those of `set_model`."""

    Precision = PrecisionType

    def __init__(self, model: "StrPath | Config" = "", params: StrPath = "") -> None:
        self._folder = self._program = self._params = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._threads = 0
        self._gpu: int | None = None
        self._gpu_precision = self._tensorrt_precision = "fp32"
        self._uses_onednn = self._uses_tensorrt = False
        if isinstance(model, Config):
            vars(self).update(vars(model))
        elif model:
            self.set_model(model, params)

    def set_model(self, model: StrPath, params: StrPath = "") -> None:
        """Takes a folder, a program and its weights, or a folder and its files' common stem."""
        self._folder = self._program = self._params = ""
        self._buffers = None
        if not params:
            self._folder = os.fspath(model)
        elif Path(model).is_dir():
            stem = Path(model, params)
            self._program = f"{stem}.json" if Path(f"{stem}.json").exists() else f"{stem}.pdmodel"
            self._params = f"{stem}.pdiparams"
        else:
            self._program, self._params = os.fspath(model), os.fspath(params)

    def set_prog_file(self, path: StrPath) -> None:
        self._program = os.fspath(path)

    def set_params_file(self, path: StrPath) -> None:
        self._params = os.fspath(path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes, params_size: int
    ) -> None:
        encoded = program.encode() if isinstance(program, str) else program
        self._buffers = encoded[:program_size], params[:params_size]

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._params

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        """An upper limit. proa never uses more threads than there are cores."""
        self._threads = threads

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or threads_within_cores(0)

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        self._gpu, self._gpu_precision = device_id, _arithmetic(precision_mode)

    def disable_gpu(self) -> None:
        self._gpu = None

    def use_gpu(self) -> bool:
        return self._gpu is not None

    def gpu_device_id(self) -> int:
        return self._gpu or 0

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 1 << 30,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: PrecisionType = PrecisionType.Float32,
        use_static: bool = False,
        use_calib_mode: bool = True,
        use_cuda_graph: bool = False,
    ) -> None:
        """Only the precision counts, and only on a GPU."""
        if precision_mode == PrecisionType.Int8 and use_calib_mode:
            raise UnsupportedError(
                "Config.enable_tensorrt_engine: proa does not calibrate a model for INT8; give it "
                "a quantized one, with use_calib_mode=False"
            )
        self._uses_tensorrt, self._tensorrt_precision = True, _arithmetic(precision_mode)

    def tensorrt_engine_enabled(self) -> bool:
        return self._uses_tensorrt

    def enable_low_precision_io(self, x: bool = True) -> None:
        if x:
            raise UnsupportedError(
                "Config.enable_low_precision_io: inputs and outputs keep the model's types"
            )

    def enable_onednn(self) -> None:
        self._uses_onednn = True

    def disable_onednn(self) -> None:
        self._uses_onednn = False

    def onednn_enabled(self) -> bool:
        return self._uses_onednn

    enable_mkldnn, disable_mkldnn, mkldnn_enabled = enable_onednn, disable_onednn, onednn_enabled

    def use_xpu(self) -> bool:
        return False

    def pass_builder(self) -> PassBuilder:
        return PassBuilder()

    def summary(self) -> str:
        settings: dict[str, Any] = {"model": self._program or self._folder, **self._options()}
        return "\n".join(f"{name}: {value}" for name, value in settings.items())

    def __repr__(self) -> str:
        return f"Config({self._program or self._folder!r}, {self._params!r})"

    enable_custom_device = _other_hardware("enable_custom_device")
    enable_ipu = _other_hardware("enable_ipu")
    enable_tensorrt_dla = _other_hardware("enable_tensorrt_dla")
    enable_xpu = _other_hardware("enable_xpu")

    # The graph's optimization.
    delete_pass = enable_cinn = enable_custom_passes = enable_memory_optim = _tuning
    enable_new_executor = enable_new_ir = set_optimization_level = switch_ir_optim = _tuning
    switch_specify_input_names = switch_use_feed_fetch_ops = _tuning
    enable_save_optim_model = set_optim_cache_dir = use_optimized_model = _tuning
    # Logs.
    disable_glog_info = enable_profile = switch_ir_debug = enable_tensorrt_inspector = _tuning
    # The libraries that Paddle can call on a CPU. Its bfloat16 is a permission, not a promise.
    enable_mkldnn_bfloat16 = enable_onednn_bfloat16 = set_bfloat16_op = _tuning
    enable_mkldnn_int8 = enable_onednn_int8 = set_mkldnn_op = set_onednn_op = _tuning
    set_mkldnn_cache_capacity = set_onednn_cache_capacity = _tuning
    disable_mkldnn_fc_passes = disable_onednn_fc_passes = _tuning
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = _tuning
    # On a GPU. proa needs no shape ranges, and its FP16 cannot overflow.
    collect_shape_range_info = enable_tuned_tensorrt_dynamic_shape = _tuning
    set_trt_dynamic_shape_info = set_tensorrt_optimization_level = _tuning
    enable_tensorrt_memory_optim = enable_tensorrt_explicit_quantization = _tuning
    exp_disable_tensorrt_ops = exp_disable_tensorrt_subgraph = exp_enable_use_cutlass = _tuning
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = _tuning

    def _options(self) -> Options:
        options = Options(threads=threads_within_cores(self._threads))
        if self._gpu is not None:
            precision = self._tensorrt_precision if self._uses_tensorrt else self._gpu_precision
            options.update({"device": f"cuda:{self._gpu}", "precision": precision})
        return options

    def _load(self) -> Engine:
        options = self._options()
        if self._buffers:
            return load(self._buffers[0], params=self._buffers[1], **options)
        if not (self._program or self._folder):
            raise ModelError("the Config names no model; call set_model")
        if not (self._program and self._params):
            return load(self._program or self._folder, **options)
        # The weights may have any name, so a path to the program would not find them.
        try:
            program, params = Path(self._program).read_bytes(), Path(self._params).read_bytes()
            return load(program, params=params, **options)
        except OSError as error:
            raise ModelError(f"{error.filename}: {error.strerror}") from None
        except Error as error:
            raise type(error)(f"{self._program} with {self._params}: {error}") from None


def _arithmetic(precision: PrecisionType) -> str:
    if precision == PrecisionType.Bfloat16:
        raise UnsupportedError("PrecisionType.Bfloat16: on a GPU, proa has Float32 and Half")
    # Int8 needs no setting: a quantized model says itself where it is quantized.
    return "fp16" if precision == PrecisionType.Half else "fp32"
