"""ONNX models of several kinds from the Hugging Face hub give ONNX Runtime's answers."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from safetensors.numpy import load_file

import proa
from bench.agreement import require_agreement
from bench.engines import OnnxRuntime
from bench.zoo.sources import Hub
from tests.models import vision_transformer

pytestmark = pytest.mark.slow

DINOV2 = Hub("facebook/dinov2-small", "model.safetensors")
WHISPER_ENCODER = Hub("Xenova/whisper-tiny", "onnx/encoder_model.onnx")
WHISPER_DECODER = Hub("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx")
PIPER = Hub("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
KOKORO = Hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


class Pair:
    """A model in both runtimes."""

    def __init__(self, path):
        self.engine = proa.load(path, threads=2)
        self.expected = OnnxRuntime(path, threads=2).load()

    def run(self, **inputs):
        """Returns proa's outputs, having checked them."""
        outputs = self.engine.run(inputs)
        shapes = str({name: array.shape for name, array in inputs.items()})
        error = require_agreement(list(outputs.values()), self.expected(inputs), shapes)
        print(f"relative error {error:.1e}")
        return outputs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_vision_transformer(locate, rng, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(vision_transformer.assemble(load_file(locate(DINOV2))).SerializeToString())
    model = Pair(path)
    for shape in [(1, 3, 224, 224), (2, 3, 70, 126)]:
        model.run(picture=rng.normal(size=shape).astype(np.float32))


def test_bert_after_onnx_runtime_has_fused_it(minilm, rng, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(minilm, options)
    tokens = rng.integers(1000, 9000, (2, 12))
    mask = (np.arange(12) < [[12], [7]]).astype(np.int64)
    Pair(tmp_path / "fused.onnx").run(
        input_ids=tokens, attention_mask=mask, token_type_ids=0 * mask
    )


def test_whisper_encoder(locate, rng):
    spectrogram = rng.uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    Pair(locate(WHISPER_ENCODER)).run(input_features=spectrogram)


def test_whisper_decoder_without_and_then_with_its_cache(locate, rng):
    decoder = Pair(locate(WHISPER_DECODER))
    heard = rng.normal(size=(2, 50, 384)).astype(np.float32)
    tokens = np.array([[50258, 50259, 50359, 50363]] * 2)
    names = [each.name for each in decoder.engine.inputs if each.name.startswith("past")]
    cache = {name: np.zeros((2, 6, 0, 64), np.float32) for name in names}
    for step in range(3):
        outputs = decoder.run(
            input_ids=tokens,
            encoder_hidden_states=heard,
            use_cache_branch=np.array([step > 0]),
            **cache,
        )
        tokens = outputs["logits"][:, -1:].argmax(axis=-1)
        # Only the first step outputs the keys and values of what was heard.
        renewed = [name for name in names if step == 0 or ".decoder." in name]
        cache |= {name: outputs[name.replace("past_key_values", "present")] for name in renewed}


def test_piper_speech_synthesizer(locate, rng):
    voice = Pair(locate(PIPER))
    # The first and last scale are those of the noise, which no two runtimes draw alike.
    scales = np.float32([0, 1, 0])
    for lengths in ([9], [14, 6]):
        phonemes = rng.integers(14, 100, (len(lengths), max(lengths)))
        voice.run(input=phonemes, input_lengths=np.array(lengths), scales=scales)


def test_kokoro_speech_synthesizer(locate, rng, tmp_path):
    """The model turns its pitch into a sum of sines, and takes their spectrum's phase even where
    that is only rounding error. ONNX Runtime's own optimization levels differ by 40% after that.
    So the pitch is compared, and the rest of the model is given a spectrum."""
    model = onnx.load(locate(KOKORO))
    graph = model.graph
    (joining,) = (node for node in graph.node if node.name.endswith("generator/Concat_3"))
    joining.input[:] = ["spectrum"]
    graph.input.append(
        helper.make_tensor_value_info("spectrum", onnx.TensorProto.FLOAT, [1, 22, "frames"])
    )
    graph.output.append(helper.make_empty_tensor_value_info("/encoder/F0_proj/Conv_output_0"))
    onnx.save(model, tmp_path / "model.onnx")
    Pair(tmp_path / "model.onnx").run(
        input_ids=np.array([[0, 50, 83, 54, 156, 57, 0]]),
        style=rng.normal(0, 0.1, (1, 256)).astype(np.float32),
        speed=np.float32([1]),
        # These phonemes last 22,800 samples, and a frame starts at every fifth.
        spectrum=rng.uniform(0, 1, (1, 22, 4561)).astype(np.float32),
    )
