"""Paddle 2.6 in a process of its own, which saves cases and runs them.

Its Python API writes other operators and attributes than Paddle 3's, and most published programs
came from it or its forerunners.
"""

import functools
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.converters.paddle2_ragged import run_model, run_operator

REPOSITORY = Path(__file__).resolve().parents[2]


class Paddle2Error(Exception):
    """Paddle 2.6 could not build or run a case."""


class Paddle2:
    def __init__(self, python):
        self._python = python
        self._process = None

    def save(self, module, group, index, prefix):
        """Saves item `index` of a module's list `group`, and returns an oracle for it."""
        self._ask("save", module, group, index, str(prefix))

        def oracle(arrays):
            np.savez(prefix.with_name("inputs.npz"), **arrays)
            self._ask("run", str(prefix))
            with np.load(prefix.with_name("outputs.npz")) as outputs:
                return list(outputs.values())

        return oracle

    def exchange(self, command, tensors, folder, *arguments):
        """Has a function of paddle2_ragged.py work on some tensors, and returns its results."""
        import proa

        proa.write_tensors(folder / "tensors.npz", tensors)
        self._ask(command, str(folder / "tensors.npz"), *arguments)
        return proa.read_tensors(folder / "tensors.npz")

    def close(self):
        if self._process:
            self._process.communicate()
        self._process = None

    def _ask(self, *request):
        self._process = self._process or subprocess.Popen(
            [self._python, "-m", "tests.converters.paddle2_oracle"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=REPOSITORY,
            text=True,
        )
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            self.close()
            raise Paddle2Error("it crashed")
        if error := json.loads(reply):
            raise Paddle2Error(error)


def _save(module, group, index, prefix):
    from tests.converters import paddle_models

    paddle_models.save(getattr(importlib.import_module(module), group)[index], Path(prefix))


@functools.lru_cache(maxsize=1)
def _load(prefix):
    from paddle import CPUPlace, static

    executor, scope = static.Executor(CPUPlace()), static.Scope()
    with static.scope_guard(scope):
        program, _, fetches = static.load_inference_model(prefix, executor)
    # Paddle itself makes no array of a result that has a LoD.
    return lambda feed: map(
        np.array, executor.run(program, feed, fetches, scope=scope, return_numpy=False)
    )


def _run(prefix):
    with np.load(Path(prefix).with_name("inputs.npz")) as feed:
        np.savez(Path(prefix).with_name("outputs.npz"), *_load(prefix)(dict(feed)))
    # Paddle 2.6 keeps a tensor array's length from one run to the next.
    if b"write_to_array" in Path(prefix).with_suffix(".pdmodel").read_bytes():
        _load.cache_clear()


def _serve():
    # Paddle chatters on standard output.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        try:
            {"save": _save, "run": _run, "operator": run_operator, "model": run_model}[command](
                *arguments
            )
            error = None
        except Exception as cause:
            error = " ".join(f"{type(cause).__name__}: {cause}".split())[-400:]
        print(json.dumps(error), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
