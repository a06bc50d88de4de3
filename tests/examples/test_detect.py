import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

import detect
from bench.zoo import models
from tests import tiny_models
from tests.models.test_face_detector import portrait

FACE_SETTINGS = {
    "label_list": ["background", "face"],
    "Preprocess": [
        {"type": "Resize", "target_size": [128, 640], "keep_ratio": True},
        {"type": "NormalizeImage", "is_scale": False, "mean": [123, 117, 104], "std": [127.5] * 3},
        {"type": "Permute"},
    ],
}


@pytest.fixture
def face_detector(locate, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for file in locate(models.BLAZEFACE).parent.iterdir():
        shutil.copyfile(file, folder / file.name)
    (folder / "inference.yml").write_text(yaml.dump(FACE_SETTINGS))
    return folder


def test_draws_a_labelled_box_around_a_face(face_detector, run_example, tmp_path):
    bgr = portrait(256, 384, 200, 60, side=128).transpose(1, 2, 0) * 127.5 + [104, 117, 123]
    Image.fromarray(bgr[..., ::-1].round().astype(np.uint8)).save(tmp_path / "face.png")

    result = run_example("detect", "face.png", "--model", face_detector)

    assert result.returncode == 0, result.stderr
    ((_, *box, label),) = map(str.split, result.stdout.splitlines())
    corners = np.array(box, float).reshape(2, 2)
    assert label == "face"
    np.testing.assert_allclose(corners.mean(axis=0), [200 + 64, 60 + 64], atol=24)
    red = (np.asarray(Image.open(tmp_path / "detect-boxes.png")) == (255, 0, 0)).all(axis=2)
    drawn = np.argwhere(red)[:, ::-1]
    np.testing.assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], corners, atol=3)


def test_a_blank_picture_has_no_objects(face_detector):
    assert detect.Detector(face_detector, None).find(Image.new("RGB", (128, 128), "grey")) == []


def test_follows_an_official_models_settings(shared_models, tmp_path):
    """The model's one box is its input's channel means and its scale factors."""
    make = tiny_models.helper.make_node
    nodes = [
        make("ReduceMean", ["image"], ["means"], axes=[2, 3], keepdims=0),
        make("Concat", ["label", "means", "scale_factor"], ["boxes"], axis=1),
    ]
    inputs = [
        tiny_models.tensor("image", [1, 3, 480, 480]),
        tiny_models.tensor("scale_factor", [1, 2]),
    ]
    label = np.float32([[11]])
    model = tiny_models.model(nodes, inputs, [tiny_models.tensor("boxes", [1, 6])], label=label)
    tiny_models.save(model, tmp_path / "model.onnx")
    shutil.copy(shared_models / "programs-only/pp-doclayout-s/inference.yml", tmp_path)

    (found,) = detect.Detector(tmp_path, None).find(Image.new("RGB", (960, 240), (255, 0, 51)))

    means = (np.array([1, 0, 0.2]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert found.label == "doc_title"
    np.testing.assert_allclose([found.score, *found.box], [*means, 2, 0.5], rtol=1e-3)


def test_mistakes_are_named(face_detector, tmp_path, capsys):
    output = f"--output={tmp_path / 'boxes.png'}"
    assert detect.main([f"--model={tiny_models.PADDLE_LINEAR}", output]) == 1
    assert "is not a detector" in capsys.readouterr().err
    (face_detector / "inference.yml").write_text("Preprocess: [{type: WarpAffine}]")
    assert detect.main([f"--model={face_detector}", output]) == 1
    assert "WarpAffine" in capsys.readouterr().err


@pytest.mark.usefixtures("refusing_hub")
def test_a_refusing_hub_gives_status_3(run_example):
    result = run_example("detect")
    assert result.returncode == 3
    assert "did not serve PaddlePaddle/PP-DocLayout-S" in result.stderr
