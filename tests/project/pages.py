"""The examples in README.md and docs/, and a small stand-in for the model that they name."""

import re

from tests import fake_hub, tiny_models
from tests.build_tree import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```$"
    found = re.findall(pattern, (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    # The tests for a real GPU run those.
    return [code for code in found if "import torch" not in code]


def hub_with_the_model(cache):
    files = {"model.onnx": tiny_models.convolution().SerializeToString()}
    return fake_hub.serving("PaddlePaddle/PP-OCRv5_mobile_rec", cache, main=files)
