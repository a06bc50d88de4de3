"""The benchmark's command line."""

import argparse
import itertools
import os
import platform
import re
import secrets
import sys
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bench.agreement import DisagreementError
from bench.all_models import ALL_MODELS
from bench.contest import hold_contest
from bench.engines import INSTRUCTION_SET, Engine, OpenVino, Proa, ProaInt16
from bench.integer_rows import INTEGER_ROWS
from bench.report import Report, summary
from bench.scaling import time_building, time_lengths, time_python_call, time_saved_load
from bench.shape_costs import measure_first_runs, measure_memory_growth
from bench.suite import MANY_WIDTHS, ROWS, Row
from bench.worker import EngineError, Entrant
from bench.zoo.inputs import Words
from bench.zoo.sources import DEFAULT_MODELS, MissingModelError, form_of

HELD_TO_AVX2 = (Proa.name, ProaInt16.name, OpenVino.name)


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    # NumPy's own threads spin for a while after it is imported, just when a load is being timed.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if options.avx2:
        os.environ[INSTRUCTION_SET] = "AVX2"
        options.engines = [name for name in options.engines if name in HELD_TO_AVX2]
    packages = [_engines()[name].package for name in options.engines]
    report = Report(_cpu_name(), {p: version(p) for p in packages if p}, options.seed)
    failed = False
    for name in options.rows or ROWS:
        try:
            _measure(_every_row()[name], options, report)
        except (DisagreementError, EngineError) as error:
            print(f"error: {error} (--seed {options.seed})", file=sys.stderr)
            report.skipped.append(f"{name}: {error}")
            failed = True
    if options.shape_costs and not options.rows:
        report.checks += [time_building(max(options.threads)), time_python_call()]
    if failed and not report.standings:
        return 1

    print(report.as_text(), end="")
    if options.markdown:
        options.markdown.write_text(report.as_markdown())
    if options.json:
        options.json.write_text(report.as_json())
    if not report.standings:
        print("error: every row was skipped", file=sys.stderr)
        return 1
    return int(failed)


def _measure(row: Row, options: argparse.Namespace, report: Report) -> None:
    try:
        files = [source.locate(options.models) for source in row.forms]
    except MissingModelError as error:
        report.skipped.append(f"{row.name}: {error}")
        return
    entrants = _entrants(row, files, options.engines, report)
    if not entrants:
        report.skipped.append(f"{row.name}: none of the chosen engines reads its model")
        return
    if row.incomparable:
        report.skipped.append(f"the comparison of answers in {row.name}: {row.incomparable}")

    # A row's inputs depend on the seed alone, and not on which other rows or threads were chosen.
    seed = [options.seed, zlib.crc32(row.name.encode())]
    for threads in options.threads:
        rng = np.random.default_rng(seed)
        report.standings.append(hold_contest(row, entrants, threads, options.rounds, rng))
        _progress(summary(report.standings[-1]))

    if not options.shape_costs or entrants[0].engine is not Proa:
        return
    if not row.own_engines:
        report.checks.append(time_saved_load(row.name, files[0], max(options.threads)))
    if isinstance(row.content, Words):
        report.checks.append(time_lengths(files[0], max(options.threads)))
    if row.shape_costs and row.is_stream:
        _progress(f"{row.name}, new shapes")
        ours, threads, rng = entrants[0], max(options.threads), np.random.default_rng(seed)
        report.first_runs.append(measure_first_runs(row, ours, threads, options.rounds, rng))
        if widths := MANY_WIDTHS.get(row.name):
            report.memory_growth.append(measure_memory_growth(row, widths, ours, threads, rng))


def _entrants(row: Row, files: list[Path], chosen: list[str], report: Report) -> list[Entrant]:
    entrants = []
    # proa goes first whatever the order given, so that each peer's answers are compared with its.
    for engine, file in itertools.product(row.engines, files):
        name = engine.name
        if name not in chosen or form_of(file) not in engine.forms:
            continue
        entrant = Entrant(engine, file)
        if (name, form_of(file)) in row.known_wrong:
            report.skipped.append(f"{entrant} in {row.name}: its answers are known to be wrong")
        else:
            entrants.append(entrant)
    return entrants


def _every_row() -> dict[str, Row]:
    return ALL_MODELS | INTEGER_ROWS | ROWS


def _engines() -> dict[str, type[Engine]]:
    return {engine.name: engine for row in _every_row().values() for engine in row.engines}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times proa against its peers. Fails if their answers differ.",
    )
    add = parser.add_argument
    others = [name for name in _every_row() if name not in ROWS]
    rows = parser.add_mutually_exclusive_group().add_argument
    rows(
        "--rows",
        nargs="+",
        choices=_every_row(),
        metavar="NAME",
        help=f"any of {', '.join(ROWS)} (default: all of these), or of {', '.join(others)}",
    )
    for flag, chosen, meaning in (
        ("--all-models", ALL_MODELS, "time every published model, each at one size"),
        ("--integers", INTEGER_ROWS, "time int16, and quantized models"),
    ):
        rows(flag, dest="rows", action="store_const", const=list(chosen), help=meaning)
    add("--avx2", action="store_true", help="hold proa and OpenVINO to AVX2, with no other peer")
    add(
        "--engines",
        nargs="+",
        choices=_engines(),
        default=list(_engines()),
        metavar="NAME",
        help=f"any of {', '.join(_engines())} (default: all)",
    )
    add("--threads", nargs="+", type=_positive, default=[1, 2], metavar="N", help="default: 1 2")
    add("--rounds", type=_positive, default=5, metavar="N", help="default: 5")
    add("--seed", type=_positive, default=1 + secrets.randbits(31), help="default: a new one")
    add(
        "--models",
        type=Path,
        default=DEFAULT_MODELS,
        metavar="FOLDER",
        help="the published models that bench/zoo/models.py names (default: %(default)s)",
    )
    add(
        "--no-shape-costs",
        dest="shape_costs",
        action="store_false",
        help="leave out proa's own costs: new shapes, many widths, long batches, building, saving",
    )
    add("--markdown", type=_output, metavar="FILE", help="also write the tables as Markdown")
    add("--json", type=_output, metavar="FILE", help="also write every measurement as JSON")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _output(text: str) -> Path:
    """Checked now, so that a slip does not cost a whole run."""
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {Path(text).parent}")
    return Path(text)


def _cpu_name() -> str:
    # ARM's kernels give no model name.
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"


def _progress(message: str) -> None:
    print(f"[bench] {message}", file=sys.stderr, flush=True)
