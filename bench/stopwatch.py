"""The measurements of one engine, taken inside its own process."""

import gc
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter

from bench import memory
from bench.engines import Engine, Run
from bench.request import Request
from bench.zoo.inputs import Array, Inputs, Shape


class Stopwatch:
    """Call `load` first."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._run: Run
        self._memory_before = memory.resident()
        self._peak_growth = 0

    def load(self, request: Request) -> float:
        """Returns the seconds from asking for the model to having its first result."""
        with self._opened([request]) as (inputs,):
            start = perf_counter()
            self._run = self._engine.load()
            self._run(inputs)
            return perf_counter() - start

    def answer(self, request: Request) -> list[Array]:
        with self._opened([request]) as (inputs,):
            return self._engine.comparable(inputs, self._run(inputs))

    def time_each(self, warm_up: Request, requests: Sequence[Request]) -> list[float]:
        """Returns the seconds of each call. One untimed call wakes the threads and the caches."""
        with self._opened([warm_up, *requests]) as opened:
            return [self._time(inputs) for inputs in opened][1:]

    def time_repeatedly(self, request: Request, at_least: float) -> list[float]:
        """Like `time_each`, with one request repeated for `at_least` seconds."""
        with self._opened([request]) as (inputs,):
            self._run(inputs)
            deadline = perf_counter() + at_least
            seconds = [self._time(inputs)]
            while perf_counter() < deadline:
                seconds.append(self._time(inputs))
            return seconds

    def peak_growth(self) -> int:
        """The most bytes that the engine has added to the process, its weights included."""
        return self._peak_growth

    def growth_over(self, largest: Request, shapes: Sequence[Shape]) -> int:
        """Returns the bytes by which `shapes` raise the peak that the largest input has set."""
        inputs = largest.open()
        self._run(inputs)
        before = memory.peak()
        for shape in shapes:
            size = math.prod(shape)
            self._run({name: x.ravel()[:size].reshape(shape) for name, x in inputs.items()})
        return memory.peak() - before

    def _time(self, inputs: Inputs) -> float:
        start = perf_counter()
        self._run(inputs)
        return perf_counter() - start

    @contextmanager
    def _opened(self, requests: Sequence[Request]) -> Iterator[list[Inputs]]:
        """Opens the requests, and notes the peak of memory, less theirs, while they are in use."""
        before = memory.resident()
        opened = [request.open() for request in requests]
        held_by_inputs = memory.resident() - before
        memory.reset_peak()
        gc.disable()
        yield opened
        gc.enable()
        growth = memory.peak() - held_by_inputs - self._memory_before
        self._peak_growth = max(self._peak_growth, growth)
