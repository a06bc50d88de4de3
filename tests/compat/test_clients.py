"""Released OCR libraries read the same text on proa as on their own engines."""

import pytest

from bench.clients.runs import PAGES, RELEASES, lay_out_models, read
from bench.environments import python_with
from tests.build_tree import output_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("client", RELEASES)
def test_reads_the_same_text_without_the_original_engines(client, shared_models, tmp_path):
    found = "from importlib.util import find_spec as f; print(f('paddle'), f('onnxruntime'))"
    assert output_of(python_with(RELEASES[client]), "-I", "-c", found) == "None None\n"

    lay_out_models(shared_models, tmp_path)
    pages = [page.locate(shared_models) for page in PAGES]
    theirs, ours = (read(client, tmp_path, pages, on_proa=on_proa) for on_proa in (False, True))
    assert (theirs.on_proa, ours.on_proa) == (False, True)
    assert theirs.texts[0][0] == "ACKNOWLEDGEMENTS"
    assert ours.texts == theirs.texts
