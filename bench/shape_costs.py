"""What a new shape costs an engine, in time and in memory."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from numpy.random import Generator

from bench.request import Request
from bench.stopwatch import Stopwatch
from bench.suite import Row
from bench.worker import Entrant, Worker
from bench.zoo.inputs import Shapes

FIRST_RUN_LIMIT = 1.2
# What the allocator and the interpreter may add on their own: about 2 KB for each of 2,000 shapes.
GROWTH_LIMIT_BYTES = 4 << 20

NEW_SHAPES = 16
STEADY_RUNS = 3


@dataclass(frozen=True)
class FirstRuns:
    row: str
    threads: int
    # For each new shape, the time of its first run over its steady time.
    ratios: list[float]

    @property
    def within_limit(self) -> bool:
        return max(self.ratios) <= FIRST_RUN_LIMIT


@dataclass(frozen=True)
class MemoryGrowth:
    row: str
    threads: int
    shapes: int
    growth_bytes: int

    @property
    def within_limit(self) -> bool:
        return self.growth_bytes <= GROWTH_LIMIT_BYTES


def measure_first_runs(
    row: Row, entrant: Entrant, threads: int, rounds: int, rng: Generator
) -> FirstRuns:
    """Times unseen shapes after the largest, which has made the arena large enough.

    A process sees a shape for the first time only once, so each round starts a fresh one.
    """
    with tempfile.TemporaryDirectory() as scratch:
        unseen = row.shapes.draw_distinct(NEW_SHAPES, rng, avoid=(row.shapes.largest,))
        largest, *requests = (
            Request.store(row.content(shape, rng), Path(scratch))
            for shape in [row.shapes.largest, *unseen]
        )
        samples: list[list[float]] = [[] for _ in requests]
        for _ in range(rounds):
            with closing(Worker(entrant, threads)) as worker:
                worker.call(Stopwatch.load, largest)
                runs = 1 + STEADY_RUNS
                calls = [request for request in requests for _ in range(runs)]
                seconds = worker.call(Stopwatch.time_each, largest, calls)
            for index, ratios in enumerate(samples):
                first, *steady = seconds[index * runs : (index + 1) * runs]
                ratios.append(first / median(steady))
    return FirstRuns(row.name, threads, [median(ratios) for ratios in samples])


def measure_memory_growth(
    row: Row, shapes: Shapes, entrant: Entrant, threads: int, rng: Generator
) -> MemoryGrowth:
    """Runs every one of `shapes`: the largest first, then the rest in random order."""
    others = shapes.draw_distinct(shapes.count - 1, rng, avoid=(shapes.largest,))
    with tempfile.TemporaryDirectory() as scratch, closing(Worker(entrant, threads)) as worker:
        largest = Request.store(row.content(shapes.largest, rng), Path(scratch))
        worker.call(Stopwatch.load, largest)
        growth = worker.call(Stopwatch.growth_over, largest, others)
    return MemoryGrowth(row.name, threads, shapes.count, growth)
