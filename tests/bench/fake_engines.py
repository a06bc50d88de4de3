"""Engines with known answers, speeds and faults."""

import os
import signal
import threading
import time

import numpy as np

from bench.engines import Engine

MEGABYTE = 1 << 20


class Doubler(Engine):
    name = "doubler"
    forms = ("onnx",)

    def prepare(self):
        self.seen = {}

    def load(self):
        return lambda inputs: [self.compute(inputs["x"])]

    def compute(self, x):
        return 2 * x


class Ours(Doubler):
    name = "proa"


class Slow(Doubler):
    name = "slow"

    def load(self):
        time.sleep(0.2)
        return super().load()

    def compute(self, x):
        time.sleep(0.02)
        return 2 * x


class SlightlyWrong(Doubler):
    name = "wrong"

    def compute(self, x):
        return 2.0004 * x


class Refusing(Doubler):
    name = "refusing"

    def load(self):
        raise ValueError("no such operator")


class OursRefusing(Refusing):
    name = "proa"


class Crashing(Doubler):
    name = "crashing"

    def compute(self, x):
        os.kill(os.getpid(), signal.SIGKILL)


class Spinning(Doubler):
    name = "spinning"

    def load(self):
        threading.Thread(target=self.spin, daemon=True).start()
        return super().load()

    def spin(self):
        while True:
            pass


class CachingEachShape(Doubler):
    """Spends 10 ms and a megabyte on each shape that is new to it."""

    name = "caching"

    def compute(self, x):
        if x.shape not in self.seen:
            self.seen[x.shape] = np.ones(MEGABYTE, np.uint8)
            time.sleep(0.01)
        return 2 * x
