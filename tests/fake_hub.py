"""A Hugging Face hub on loopback, with as much of its interface as a download uses."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def _replies(repository, revision, files):
    commit = hashlib.sha1(revision.encode()).hexdigest()
    tree = [
        {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for path, data in files.items()
    ]
    info = {"id": repository, "sha": commit, "siblings": [{"rfilename": path} for path in files]}
    bodies = {
        f"/api/models/{repository}/revision/{revision}": json.dumps(info).encode(),
        f"/api/models/{repository}/tree/{commit}": json.dumps(tree).encode(),
        **{f"/{repository}/resolve/{commit}/{path}": data for path, data in files.items()},
    }
    return {address: (commit, body) for address, body in bodies.items()}


@contextmanager
def serving(repository, cache, **revisions):
    """Serves each revision's dict of files. Yields the variables that point a client there."""
    replies = {}
    for revision, files in revisions.items():
        replies |= _replies(repository, revision, files)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (reply := replies.get(unquote(urlsplit(self.path).path))) is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            commit, body = reply
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", commit)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "HF_HUB_CACHE": str(cache),
                "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
                # The newest httpx2 overflows on a timeout as long as some mirrors set.
                "HF_HUB_DOWNLOAD_TIMEOUT": "600",
                "HF_HUB_ETAG_TIMEOUT": "600",
                "no_proxy": "127.0.0.1",
            }
        finally:
            server.shutdown()
