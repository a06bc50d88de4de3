"""One row at one thread count: loads each entrant, compares their answers, then times them."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median

from numpy.random import Generator

from bench.agreement import require_agreement
from bench.engines import Proa
from bench.request import Request
from bench.stopwatch import Stopwatch
from bench.suite import Row
from bench.worker import EngineError, Entrant, Worker
from bench.zoo.inputs import Array, Shape
from bench.zoo.sources import form_of

# How long each round of a fixed row repeats its one shape.
FIXED_ROUND_SECONDS = 0.25
# A peer whose first load takes this many times the quickest peer's is not loaded again.
HOPELESS_LOAD = 2


@dataclass
class Score:
    """What one entrant measured."""

    engine: str
    form: str
    # Seconds per call in each round: a stream's mean, or a fixed shape's median.
    rounds: list[float] = field(default_factory=list)
    # Seconds from load to first result, each in a fresh process.
    loads: list[float] = field(default_factory=list)
    peak_growth_bytes: int = 0
    # The largest relative L2 error against the first entrant on the same files.
    error: float = 0.0
    # Whether it is only shown beside the others, and has no part in a ratio.
    aside: bool = False

    @property
    def is_peer(self) -> bool:
        return not self.engine.startswith(Proa.name)

    @property
    def seconds(self) -> float:
        return median(self.rounds)

    @property
    def load_seconds(self) -> float:
        return median(self.loads)


@dataclass
class Standings:
    row: str
    threads: int
    scores: list[Score]
    # Why each peer that is absent from the scores could not run.
    withdrawals: list[str]


def hold_contest(
    row: Row, entrants: Sequence[Entrant], threads: int, rounds: int, rng: Generator
) -> Standings:
    """Raises DisagreementError, before any round, if two entrants differ on the same files."""
    with ExitStack() as resources:
        contest = _Contest(row, threads, rng, resources)
        for entrant in entrants:
            contest.admit(entrant)
        if not row.incomparable:
            contest.compare_answers()
        for index in range(rounds):
            contest.time_round(index)
        contest.reload(times=min(rounds, 3) - 1)
        return contest.standings()


class _Contest:
    def __init__(self, row: Row, threads: int, rng: Generator, resources: ExitStack) -> None:
        self._row = row
        self._threads = threads
        self._rng = rng
        self._resources = resources
        self._scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        self._typical = self._request(row.shapes.middle, self._scratch)
        self._workers: dict[Entrant, Worker] = {}
        self._scores: dict[Entrant, Score] = {}
        self._withdrawals: list[str] = []

    def admit(self, entrant: Entrant) -> None:
        score = Score(
            entrant.engine.name, form_of(entrant.model), aside=entrant.engine in self._row.aside
        )
        worker = self._resources.enter_context(self._start(entrant))
        try:
            score.loads.append(worker.call(Stopwatch.load, self._typical))
        except EngineError as error:
            if not score.is_peer:
                raise
            self._withdrawals.append(" ".join(str(error).split()))
            return
        self._workers[entrant], self._scores[entrant] = worker, score

    def compare_answers(self) -> None:
        shapes = self._row.shapes
        # The largest comes first, so that every engine has its memory before it is timed.
        for shape in dict.fromkeys([shapes.largest, shapes.smallest, shapes.draw(self._rng)]):
            request = self._request(shape, self._scratch)
            first: dict[Path, tuple[Entrant, list[Array]]] = {}
            for entrant, worker in self._workers.items():
                answer = worker.call(Stopwatch.answer, request)
                other, expected = first.setdefault(entrant.model, (entrant, answer))
                context = f"{self._row.name}, {request}: {entrant} against {other}"
                score = self._scores[entrant]
                error = require_agreement(answer, expected, context, entrant.engine.tolerance)
                score.error = max(score.error, error)

    def time_round(self, index: int) -> None:
        if not self._row.is_stream:
            for worker, score in self._in_turn(index):
                calls = worker.call(Stopwatch.time_repeatedly, self._typical, FIXED_ROUND_SECONDS)
                score.rounds.append(median(calls))
            return
        with tempfile.TemporaryDirectory() as scratch:
            shapes = [self._row.shapes.draw(self._rng) for _ in range(self._row.calls)]
            stream = [self._request(shape, Path(scratch)) for shape in shapes]
            for worker, score in self._in_turn(index):
                score.rounds.append(mean(worker.call(Stopwatch.time_each, self._typical, stream)))

    def reload(self, times: int) -> None:
        """Takes more samples of the load time of proa, and of the peers that may be quickest."""
        quickest = min((s.loads[0] for s in self._scores.values() if s.is_peer), default=0)
        for _ in range(times):
            for entrant, score in self._scores.items():
                if not score.is_peer or score.loads[0] < HOPELESS_LOAD * quickest:
                    with self._start(entrant) as worker:
                        score.loads.append(worker.call(Stopwatch.load, self._typical))

    def standings(self) -> Standings:
        for worker, score in self._in_turn(0):
            score.peak_growth_bytes = worker.call(Stopwatch.peak_growth)
        scores = list(self._scores.values())
        return Standings(self._row.name, self._threads, scores, self._withdrawals)

    def _in_turn(self, round_index: int) -> Iterable[tuple[Worker, Score]]:
        """Every other round goes backwards, so that a drift in the machine favours no one."""
        entrants = reversed(self._workers) if round_index % 2 else self._workers
        return [(self._workers[entrant], self._scores[entrant]) for entrant in entrants]

    def _start(self, entrant: Entrant) -> closing[Worker]:
        fixed = None if self._row.is_stream else self._typical.shapes
        return closing(Worker(entrant, self._threads, fixed))

    def _request(self, shape: Shape, scratch: Path) -> Request:
        return Request.store(self._row.content(shape, self._rng), scratch)
