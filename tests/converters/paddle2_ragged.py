"""What Paddle 2.6's process does with tensors that have a LoD.

They come and go in .npz files, where `x@lod0` is the first level of `x`.
"""

from pathlib import Path

import numpy as np


def _read(file):
    import paddle

    with np.load(file) as arrays:
        tensors = {name: paddle.base.LoDTensor() for name in arrays if "@lod" not in name}
        for name, tensor in tensors.items():
            tensor.set(arrays[name], paddle.CPUPlace())
            tensor.set_lod(
                [arrays[key].tolist() for key in arrays if key.startswith(f"{name}@lod")]
            )
    return tensors


def _write(file, names, tensors):
    arrays = {}
    for name, tensor in zip(names, tensors, strict=True):
        arrays[name] = np.array(tensor)
        arrays |= {f"{name}@lod{i}": np.array(level) for i, level in enumerate(tensor.lod())}
    np.savez(file, **arrays)


def run_operator(file, type, inputs, outputs, attributes):
    """Replaces the operands in a file by an operator's results."""
    import paddle

    paddle.enable_static()
    feed, program = _read(file), paddle.static.Program()
    block = program.global_block()
    for name, tensor in feed.items():
        dtype = np.array(tensor).dtype
        block.create_var(name=name, shape=tensor.shape(), dtype=dtype, lod_level=len(tensor.lod()))
    proto = paddle.base.framework.OpProtoHolder.instance().get_op_proto(type)
    results = {
        slot.name: block.create_var(name=slot.name, dtype="float32") for slot in proto.outputs
    }
    slots = {slot: [block.var(name) for name in names] for slot, names in inputs.items()}
    block.append_op(type=type, inputs=slots, outputs=results, attrs=attributes)
    executor = paddle.static.Executor(paddle.CPUPlace())
    fetched = executor.run(program, feed, outputs, scope=paddle.static.Scope(), return_numpy=False)
    _write(file, outputs, fetched)


def run_model(file, program, weights):
    """The same for a model, whose weights are in a file per variable if none is named."""
    import paddle.inference

    config = paddle.inference.Config(
        *([program, weights] if weights else [str(Path(program).parent)])
    )
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    for name, tensor in _read(file).items():
        handle = predictor.get_input_handle(name)
        handle.copy_from_cpu(np.array(tensor))
        handle.set_lod(tensor.lod())
    predictor.run()
    tensors = []
    for name in predictor.get_output_names():
        handle = predictor.get_output_handle(name)
        tensors.append(tensor := paddle.base.LoDTensor())
        tensor.set(handle.copy_to_cpu(), paddle.CPUPlace())
        tensor.set_lod(handle.lod())
    _write(file, predictor.get_output_names(), tensors)
