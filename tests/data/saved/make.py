"""Wrote version1.proa. That file is never made again: every later release must open it as it is."""

import numpy as np

import proa

WEIGHTS = np.linspace(-1, 1, 2 * 3 * 3 * 3, dtype=np.float32).reshape(2, 3, 3, 3)
TABLE = np.linspace(-1, 1, 5 * 2, dtype=np.float32).reshape(5, 2)
CELL = np.linspace(-1, 1, 3 * 2 * 2, dtype=np.float32).reshape(3, 2, 2)


def network():
    b = proa.Builder()
    image = b.input("image", np.float32, ("batch", 3, "height", "width"))
    features = b.activation(b.conv(image, b.constant(WEIGHTS), strides=2, padding=1), "relu")
    b.output("features", b.softmax(b.pool(features), 1))
    words = b.gather(b.constant(TABLE), b.input("ids", np.int64, ("words",), lod_level=1))
    cell = b.constant(CELL)
    (states,) = b.apply_paddle("search_grnn", {"X": words, "Wi": cell, "Wh": cell})
    b.output("states", states)
    b.output("padded", b.apply_paddle("sequence_pad", {"X": words, "PadValue": b.scalar(9)})[0])
    return b.build()


if __name__ == "__main__":
    network().save("version1.proa")
