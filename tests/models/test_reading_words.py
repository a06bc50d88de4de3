"""The English recognizer reads photographs of words."""

import itertools

import numpy as np
import pytest
from PIL import Image

import proa
from bench.zoo import models

HEIGHT = 32


@pytest.mark.parametrize(
    ("picture", "word"), [("word-joint/word_1.png", "JOINT"), ("word-pain/word_10.png", "PAIN")]
)
def test_reads_the_word(picture, word, shared_models, locate):
    folder = locate(models.V2_REC_EN).parent
    with Image.open(shared_models / "images" / picture) as photograph:
        size = (round(HEIGHT * photograph.width / photograph.height), HEIGHT)
        rgb = np.asarray(photograph.convert("RGB").resize(size), np.float32)
    x = rgb.transpose(2, 0, 1)[None, ::-1] / 127.5 - 1

    (probabilities,) = proa.load(folder).run({"x": x}).values()

    alphabet = ["", *(folder / "en_dict.txt").read_text().splitlines(), " "]
    classes = probabilities[0].argmax(axis=1)
    assert "".join(alphabet[index] for index, _ in itertools.groupby(classes)) == word
