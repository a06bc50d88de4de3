"""An engine in a process of its own, which runs only while it is being asked something.

Engines spin their threads for a while after a call, and would take cores from the next one to be
timed. Stopping the whole process rules that out, and leaves each engine its best spin settings.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

from bench.engines import Engine
from bench.stopwatch import Stopwatch
from bench.zoo.inputs import Shape
from bench.zoo.sources import form_of

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class EngineError(Exception):
    """An engine raised an error, or its process died."""


@dataclass(frozen=True)
class Entrant:
    """An engine on one form of a model."""

    engine: type[Engine]
    model: Path

    def __str__(self) -> str:
        return f"{self.engine.name} ({form_of(self.model)})"


class Worker:
    def __init__(
        self, entrant: Entrant, threads: int, fixed: Mapping[str, Shape] | None = None
    ) -> None:
        self._entrant = entrant
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, entrant, threads, fixed))
        self._process.start()
        theirs.close()
        self.pid = cast(int, self._process.pid)

    def call(
        self,
        method: Callable[Concatenate[Stopwatch, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Calls a method of the process's Stopwatch, then stops the process."""
        os.kill(self.pid, signal.SIGCONT)
        try:
            self._connection.send((method, args, kwargs))
            result = self._connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            status = self._process.exitcode
            raise EngineError(f"{self._entrant} died with status {status}") from None
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if isinstance(result, EngineError):
            raise result
        return cast(Result, result)

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()


def _serve(
    connection: Connection, entrant: Entrant, threads: int, fixed: Mapping[str, Shape] | None
) -> None:
    # The kernel hangs up on a stopped process group that loses its parent, so none is left behind.
    os.setpgid(0, 0)
    # Standard output is the report's, and some engines chatter on it.
    os.dup2(2, 1)
    stopwatch = None
    while True:
        method, args, kwargs = connection.recv()
        try:
            stopwatch = stopwatch or Stopwatch(entrant.engine(entrant.model, threads, fixed))
            connection.send(method(stopwatch, *args, **kwargs))
        except Exception as error:
            connection.send(EngineError(f"{entrant} failed: {error}"))
