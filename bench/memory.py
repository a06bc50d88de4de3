"""The resident memory of this process, in bytes, as Linux counts it."""

import re
from pathlib import Path


def resident() -> int:
    return _status("VmRSS")


def peak() -> int:
    """The most that has been resident since `reset_peak`."""
    return _status("VmHWM")


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def _status(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024
