"""usage: python -m proa.compat (PROGRAM.py | -m MODULE | -c CODE) [ARGUMENTS]

Runs a Python program with proa standing in for `paddle.inference` and `onnxruntime`, also in the
processes that it starts.
"""

import os
import sys
from typing import NoReturn

from proa.compat import install

_MODULE = "proa.compat"


def _interpreter_options() -> list[str]:
    """What came before `-m proa.compat`, which may also be spelled `-um proa.compat`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if last == _MODULE:
        last = options.pop()
    last = last.removesuffix(_MODULE).removesuffix("m")
    return options if last == "-" else [*options, last]


def main() -> NoReturn:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        sys.exit(0)
    if not arguments:
        print(__doc__, end="", file=sys.stderr)
        sys.exit(2)
    if sys.flags.ignore_environment:
        sys.exit(f"{_MODULE} works through PYTHONPATH, which the options -E and -I turn off")
    install()
    # A new interpreter gives the program its own `__main__`, which pickle and spawn rely on.
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *arguments])


if __name__ == "__main__":
    main()
