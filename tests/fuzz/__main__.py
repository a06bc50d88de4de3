"""Fuzzes each reader in turn. The corpora and findings stay in the fuzzer's build folder."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.build_tree import ROOT
from tests.fuzz import seeds

FOLDER = ROOT / "build" / "fuzz"
CORPORA = FOLDER / "corpora"
SEEDING_TESTS = ["converters", "lite", "python", "quantization/test_int8.py", "cli/test_run.py"]


def make_seeds():
    with tempfile.TemporaryDirectory() as files:
        tests = (ROOT / "tests" / name for name in SEEDING_TESTS)
        options = ["--quiet", "-m", "not slow", f"--basetemp={files}"]
        subprocess.run([sys.executable, "-m", "pytest", *options, *tests], check=True)
        for folder in (Path(files), ROOT / "tests" / "data"):
            seeds.collect(folder, CORPORA)


def passes(reader, minutes):
    log = FOLDER / f"{reader}.log"
    options = [
        f"--reader={reader}",
        f"-max_total_time={round(60 * minutes)}",
        f"-max_len={seeds.LARGEST}",
        f"-artifact_prefix={FOLDER}/{reader}-",
        "-timeout=20",
        "-rss_limit_mb=2048",
    ]
    with log.open("w") as output:
        command = [FOLDER / "tests" / "fuzzer", *options, CORPORA / reader]
        status = subprocess.run(command, stderr=output).returncode
    summary = log.read_text(errors="replace").splitlines()[-1] if status == 0 else f"FAILED: {log}"
    print(f"{reader}: {summary}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser("./dev fuzz", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="for each reader")
    parser.add_argument("--reader", choices=seeds.READERS, action="append", help="default: all")
    arguments = parser.parse_args()
    if not CORPORA.exists():
        make_seeds()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        readers = arguments.reader or seeds.READERS
        results = list(pool.map(lambda reader: passes(reader, arguments.minutes), readers))
    return 0 if all(results) else 1


sys.exit(main())
