"""The results of a run, as plain tables, Markdown or JSON."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import geometric_mean, median

from bench.all_models import ALL_MODELS
from bench.contest import Score, Standings
from bench.engines import OpenVinoBf16, ProaInt16
from bench.integer_rows import INTEGER_ROWS
from bench.scaling import Check
from bench.shape_costs import FIRST_RUN_LIMIT, GROWTH_LIMIT_BYTES, FirstRuns, MemoryGrowth
from bench.suite import HEADLINE, ROWS, TARGET_THREADS

MEGABYTE = 1 << 20
ROUNDING = (ProaInt16.name, OpenVinoBf16.name)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def as_text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *padded])

    def as_markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join([f"### {self.title}\n", *(f"| {' | '.join(line)} |" for line in lines)])


@dataclass(frozen=True)
class Comparison:
    """Each engine's best figure over its forms of the model, where less is better."""

    figures: dict[str, float]
    # The best peer's figure over proa's, so that more is better. None if either is absent.
    ratio: float | None

    @classmethod
    def of(cls, scores: list[Score], figure: Callable[[Score], float]) -> "Comparison":
        figures = {s.engine: figure(s) for s in sorted(scores, key=figure, reverse=True)}
        rivals = [score for score in scores if not score.aside]
        ours = min((figure(score) for score in rivals if not score.is_peer), default=None)
        theirs = min((figure(score) for score in rivals if score.is_peer), default=None)
        return cls(figures, theirs / ours if ours and theirs else None)


@dataclass
class Report:
    cpu: str
    versions: dict[str, str]
    seed: int
    standings: list[Standings] = field(default_factory=list)
    first_runs: list[FirstRuns] = field(default_factory=list)
    memory_growth: list[MemoryGrowth] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def as_text(self) -> str:
        return self._join([table.as_text() for table in self._tables()])

    def as_markdown(self) -> str:
        return self._join([table.as_markdown() for table in self._tables()])

    def as_json(self) -> str:
        document = asdict(self)
        for entry, standings in zip(document["standings"], self.standings, strict=True):
            entry["speed_ratio"] = Comparison.of(standings.scores, _call_ms).ratio
            entry["load_ratio"] = Comparison.of(standings.scores, _load_ms).ratio
            entry["memory_ratio"] = Comparison.of(standings.scores, _growth_mb).ratio
        return json.dumps(document, indent=2) + "\n"

    def _join(self, tables: list[str]) -> str:
        versions = ", ".join(f"{package} {version}" for package, version in self.versions.items())
        notes = [f"Skipped {reason}" for reason in self.skipped]
        notes += [f"In {s.row}, {reason}" for s in self.standings for reason in s.withdrawals]
        notes += self._headlines()
        scores = [score for standings in self.standings for score in standings.scores]
        if errors := [score.error for score in scores if score.engine not in ROUNDING]:
            notes.append(f"The largest difference between answers: {max(errors):.1e} (relative L2)")
        parts = [f"{self.cpu}; {versions}; seed {self.seed}", *tables, *dict.fromkeys(notes)]
        return "\n\n".join(parts) + "\n"

    def _headlines(self) -> list[str]:
        ratios: dict[int, list[float]] = {}
        for standings in self.standings:
            ratio = Comparison.of(standings.scores, _call_ms).ratio
            if ratio and standings.row in HEADLINE:
                ratios.setdefault(standings.threads, []).append(ratio)
        return [
            f"The geometric mean of the main rows, threads {threads}: {geometric_mean(own):.2f}x"
            for threads, own in ratios.items()
            if len(own) == len(HEADLINE)
        ]

    def _tables(self) -> list[Table]:
        tables = [
            self._ratios("Time per call, ms", _call_ms, _speed_target),
            self._ratios("Load to first result, ms", _load_ms, lambda s: _lean_target(s) or 1),
            self._ratios("Growth of peak memory, MB", _growth_mb, _lean_target),
            Table(
                "The error against FP32, relative L2",
                ["row", "threads", "engine", "form", "error"],
                [
                    [s.row, str(s.threads), score.engine, score.form, f"{score.error:.1e}"]
                    for s in self.standings
                    for score in s.scores
                    if score.engine in ROUNDING
                ],
            ),
            Table(
                "proa's first run of a new shape, over its steady time",
                ["row", "threads", "median shape", "worst shape", "limit"],
                [_first_runs_line(result) for result in self.first_runs],
            ),
            Table(
                "proa's memory over many widths, after the widest",
                ["row", "threads", "widths", "growth, MB", "limit"],
                [_memory_growth_line(result) for result in self.memory_growth],
            ),
            Table(
                "proa's other costs",
                ["what", "figure", "limit"],
                [
                    [c.what, _number(c.figure), _verdict(f"{c.limit:g}", c.figure <= c.limit)]
                    for c in self.checks
                ],
            ),
        ]
        return [table for table in tables if table.rows]

    def _ratios(
        self,
        title: str,
        figure: Callable[[Score], float],
        target_of: Callable[[Standings], float | None],
    ) -> Table:
        engines = list({s.engine: None for standings in self.standings for s in standings.scores})
        lines = []
        for standings in self.standings:
            comparison = Comparison.of(standings.scores, figure)
            ratio, target = comparison.ratio, target_of(standings)
            lines.append(
                [
                    standings.row,
                    str(standings.threads),
                    *(_number(comparison.figures.get(engine)) for engine in engines),
                    f"{ratio:.2f}x" if ratio else "-",
                    _verdict(f"{target:g}x", ratio >= target) if ratio and target else "-",
                ]
            )
        return Table(title, ["row", "threads", *engines, "best peer / proa", "target"], lines)


def summary(standings: Standings) -> str:
    """One line, for the progress of a run."""
    comparison = Comparison.of(standings.scores, _call_ms)
    fastest_first = sorted(comparison.figures.items(), key=lambda item: item[1])
    times = ", ".join(f"{engine} {_number(ms)} ms" for engine, ms in fastest_first)
    ratio = f"; best peer / proa {comparison.ratio:.2f}x" if comparison.ratio else ""
    return f"{standings.row}, threads {standings.threads}: {times}{ratio}"


def _call_ms(score: Score) -> float:
    return score.seconds * 1e3


def _load_ms(score: Score) -> float:
    return score.load_seconds * 1e3


def _growth_mb(score: Score) -> float:
    return score.peak_growth_bytes / MEGABYTE


def _speed_target(standings: Standings) -> float | None:
    return (
        (ALL_MODELS | INTEGER_ROWS | ROWS)[standings.row].target
        if standings.threads == TARGET_THREADS
        else None
    )


def _lean_target(standings: Standings) -> float | None:
    """A main stream should take half of the best peer's memory, and of its time to load."""
    return 2 if standings.row in HEADLINE and ROWS[standings.row].is_stream else None


def _first_runs_line(result: FirstRuns) -> list[str]:
    return [
        result.row,
        str(result.threads),
        f"{median(result.ratios):.2f}x",
        f"{max(result.ratios):.2f}x",
        _verdict(f"{FIRST_RUN_LIMIT}x", result.within_limit),
    ]


def _memory_growth_line(result: MemoryGrowth) -> list[str]:
    return [
        result.row,
        str(result.threads),
        f"{result.shapes:,}",
        f"{result.growth_bytes / MEGABYTE:.1f}",
        _verdict(f"{GROWTH_LIMIT_BYTES / MEGABYTE:g}", result.within_limit),
    ]


def _verdict(limit: str, met: bool) -> str:
    return f"{limit}, {'met' if met else 'MISSED'}"


def _number(value: float | None) -> str:
    """Three significant figures, or all of the whole part."""
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"
