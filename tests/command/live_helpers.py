"""What the tests of `pmr stacks` and `pmr top` share. They always name their job, since others run beside it."""

import re
import time
from pathlib import Path

import pytest

STUCK_C = Path(__file__).parents[1] / "live/stuck.c"
DEADLOCK = "Deadlock: rank 0 waits for rank 1, which waits for rank 0.\n"


def ask_until(run, command, *wanted, **options):
    """The output of the first run of the command that shows all that is wanted; a job takes time to get stuck."""
    __tracebackhide__ = True
    deadline = time.monotonic() + 60
    while True:
        done = run(*command, check=False, **options)
        lacking = [text for text in wanted if text not in bare(done.stdout)]
        if done.returncode == 0 and not lacking:
            return done.stdout
        if time.monotonic() > deadline:
            pytest.fail(f"after 60 s, {lacking} is not in:\n{done.stdout}{done.stderr}")
        time.sleep(0.05)


def bare(output):
    """Without what differs from run to run: processes, times and communicators' numbers."""
    output = re.sub(r" \((process \d+ )?on \S+\)$| \[.*\]$", "", output, flags=re.MULTILINE)
    return re.sub(r"(communicator|grid) [0-9a-f]{4}", r"\1", output)
