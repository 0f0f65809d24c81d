"""Starts the `ingot` program. It lies outside the package so that it need not import NumPy."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "ingot", "bin", "ingot")
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # `ingot serve` comes back to this Python.
    os.execve(program, ["ingot", *sys.argv[1:]], {**os.environ, "INGOT_PYTHON": sys.executable})
