"""What the tests of the pmr command share."""

import sys
import time
from pathlib import Path

import pytest


def python(code):
    """A command that runs `code` with os, signal, sys and time imported, and `rank` set."""
    prelude = "import os, signal, sys, time; rank = int(os.environ['PMR_RANK'])\n"
    return sys.executable, "-S", "-c", prelude + code


def state(pid):
    """A process's state letter; X once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def eventually(condition, what):
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"still not so after 10 s: {what}")
        time.sleep(0.01)


def assert_gone(pids):
    assert pids
    eventually(lambda: all(state(pid) in "ZX" for pid in pids), f"{pids} have ended")


def read_lines(job, count):
    return sorted(job.stdout.readline().strip() for _ in range(count))


def read_pids(job, lines):
    return [int(word) for line in read_lines(job, lines) for word in line.split()]
