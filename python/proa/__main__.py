"""The `proa` command of the wheel, which hands over to the native program."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores SIGPIPE, and the program would inherit that and complain about `proa | head`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "proa", ["proa", *sys.argv[1:]])


if __name__ == "__main__":
    main()
