import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bench.zoo.sources import REPOSITORY


class Refuser(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(HTTPStatus.FORBIDDEN)

    do_GET = do_HEAD


@pytest.fixture
def refusing_hub(tmp_path, monkeypatch):
    """Points the examples at a local hub that forbids everything. Returns their empty cache."""
    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "cache"
        server.shutdown()


@pytest.fixture
def run_example(tmp_path):
    """Runs an example as a user would, in an empty folder."""

    def run(name, *arguments):
        command = [sys.executable, REPOSITORY / "examples" / f"{name}.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
