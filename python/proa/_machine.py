"""What this process has to compute with, as the library sees it."""

from functools import cache

import numpy as np

from proa._builder import Builder
from proa._device import to_device
from proa._errors import UnsupportedError


def threads_within_cores(wanted: int) -> int:
    """As many threads as are wanted, but no more than there are cores. Below 1 means all."""
    # An engine's default follows the affinity, the cgroup's quota and the cores' siblings.
    builder = Builder()
    builder.output("y", builder.input("x", np.float32, (1,)))
    cores = builder.build().threads
    return wanted if 0 < wanted < cores else cores


@cache
def has_gpu(number: int = 0) -> bool:
    """Whether an engine could run on that GPU."""
    try:
        to_device(np.empty(0, np.float32), f"cuda:{number}")
    except UnsupportedError:
        return False
    return True
