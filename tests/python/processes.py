"""Runs the `ingot` command and other programs as a user would."""

import os
import pty
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import ingot

PACKAGE = Path(ingot.__path__[0])
COMMAND = PACKAGE / "bin" / "ingot"
WITHOUT_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


def run_ingot(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def require_program(name):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")


def under_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def build_under_caps(model, folder, status):
    options = ["-o", folder / "engine", "--device", "cpu", "--threads", 1]
    return run_ingot("build", model, *options, status=status, preexec_fn=under_caps).stderr


def run_on_terminal(command, interrupt_at=None):
    """Returns the exit status and all that the terminal got. Sends Ctrl-C once `interrupt_at` has appeared."""
    screen, terminal = pty.openpty()
    # A test run in the background ignores SIGINT, and its children would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(list(map(str, command)), stdout=terminal, stderr=terminal)
    signal.signal(signal.SIGINT, previous)
    os.close(terminal)
    shown = ""
    with process, open(screen, "rb", buffering=0) as reader:
        while chunk := _read(reader):
            shown += chunk.decode()
            if interrupt_at and interrupt_at in shown:
                process.send_signal(signal.SIGINT)
                interrupt_at = None
    return process.returncode, shown


def _read(reader):
    try:
        return reader.read(4096)
    except OSError:  # How a terminal says that its other end is closed.
        return b""
