"""Times OCR libraries on their own engines and on proa, and checks that they read alike."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.clients.runs import PAGES, RELEASES, Run, lay_out_models, read
from bench.report import Table
from bench.zoo.sources import DEFAULT_MODELS, MissingModelError

PARTS = {"running": "Running the models", "loading": "Loading them", "whole": "Whole program"}


def compared(pairs: list[tuple[Run, Run]], part: str) -> str:
    theirs, ours = (median(getattr(run, part) for run in runs) for runs in zip(*pairs, strict=True))
    return f"{theirs:.2f} s -> {ours:.2f} s ({ours / theirs:.2f})"


def measure(options: argparse.Namespace, folder: Path) -> int:
    lay_out_models(options.models, folder)
    pages = [page.locate(options.models) for page in PAGES] * options.passes
    rows = []
    for client in options.clients:
        # The first pair is not timed: it fills the caches of files and of Python's bytecode.
        _, *pairs = (
            (read(client, folder, pages, on_proa=False), read(client, folder, pages, on_proa=True))
            for _ in range(1 + options.rounds)
        )
        for theirs, ours in pairs:
            if ours.texts != theirs.texts:
                print(f"error: {client} read {ours.texts}, not {theirs.texts}", file=sys.stderr)
                return 1
        rows.append([client, *(compared(pairs, part) for part in PARTS)])
    title = f"The original -> proa, on {len(pages)} pages; medians of {options.rounds} processes"
    print(Table(title, ["Library", *PARTS.values()], rows).as_text())
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.clients", description=__doc__)
    add = parser.add_argument
    add("--clients", nargs="+", choices=RELEASES, default=list(RELEASES))
    add("--passes", type=int, default=3, help="over the pages, in each process (default: 3)")
    add("--rounds", type=int, default=3, help="processes for each engine (default: 3)")
    add("--models", type=Path, default=DEFAULT_MODELS, help="the folder of published models")
    options = parser.parse_args()
    if min(options.passes, options.rounds) < 1:
        parser.error("--passes and --rounds must be at least 1")
    try:
        with tempfile.TemporaryDirectory() as folder:
            return measure(options, Path(folder))
    except MissingModelError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
