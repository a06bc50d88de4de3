"""The Ray Serve deployment, on a real cluster."""

import json
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest

import proa
from tests import tiny_models
from tests.build_tree import output_of
from tests.project.pages import blocks

serve = pytest.importorskip("ray.serve", reason="`./dev test --full` installs Ray")

from proa.ray.serve import Inference  # noqa: E402

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        [name for _, name in socket.if_nameindex()] != ["lo"],
        reason="Serve's replicas listen on every interface; `./dev test --full` leaves only one",
    ),
]

LINEAR = tiny_models.linear().SerializeToString()


@pytest.fixture(scope="module")
def port(cluster):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        _, port = probe.getsockname()
    serve.start(http_options={"host": "127.0.0.1", "port": port}, proxy_location="HeadOnly")
    yield port
    serve.shutdown()


def post(port, body):
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", "/", body if isinstance(body, bytes) else json.dumps(body))
        reply = connection.getresponse()
        return reply.status, json.load(reply)


@pytest.mark.usefixtures("port")
def test_requests_share_a_batch_in_which_a_bad_one_fails_alone():
    # A request that is not gathered with all the others waits this long.
    wait = 600
    handle = serve.run(Inference.bind(LINEAR, batch_size=8, batch_wait=wait))
    inputs = [tiny_models.rows(count) for count in range(1, 8)]
    bad = handle.run.remote({"x": np.ones((1, 5), np.float32)})
    with pytest.raises(TimeoutError):
        bad.result(timeout_s=1)
    replies = [handle.run.remote({"x": x}) for x in inputs]

    for x, reply in zip(inputs, replies, strict=True):
        assert (
            reply.result(timeout_s=wait / 2)["y"].tolist() == tiny_models.linear_answer(x).tolist()
        )
    with pytest.raises(proa.InputError, match="'x'"):
        bad.result()


def test_http_takes_and_gives_json(port):
    b = proa.Builder()
    x = b.input("x", np.float32, ("rows",), lod_level=1)
    b.output("sums", b.sequence_pool(x, "sum"))
    b.output("inverse", b.div(b.scalar(1), x))
    serve.run(Inference.bind(b.build().to_bytes(), max_batch=2))

    assert post(port, {"x": {"values": [1, 0, 4], "offsets": [[0, 2, 3]]}}) == (
        200,
        {"sums": [1, 4], "inverse": {"values": [1, None, 0.25], "offsets": [[0, 2, 3]]}},
    )
    assert post(port, {"x": {"values": [1, 2, 3], "offsets": [[0, 1, 2, 3]]}})[0] == 413
    for body, cause in [
        (b"\xff{", "not JSON"),
        ([1], "JSON object"),
        ({}, "'x'"),
        ({"y": [1]}, "'y'"),
        ({"x": [[1], [1, 2]]}, "'x'"),
        ({"x": {"values": ["a"], "offsets": [[0, 1]]}}, "'x'"),
        ({"x": {"values": [1]}}, "offsets"),
    ]:
        status, reply = post(port, body)
        assert (status, cause in reply["error"]) == (400, True), reply


@pytest.mark.usefixtures("port")
def test_the_manuals_examples_run(tmp_path):
    serve.delete("default")
    tiny_models.save(tiny_models.convolution(), tmp_path / "PP-OCRv5_mobile_rec" / "model.onnx")
    program = "\n".join([*blocks("docs/cluster.md", "python"), "print(outputs['y'].shape)"])
    printed = output_of(sys.executable, "-c", program, cwd=tmp_path, timeout=600)
    assert "dict_keys(['id', 'y', 'error'])" in printed
    assert "(1, 16, 48, 320)" in printed
