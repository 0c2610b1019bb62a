"""`pmr top`."""

import fcntl
import os
import platform
import pty
import re
import struct
import subprocess
import termios
import time

import pytest
from live_helpers import ask_until

TOP = "pmr", "top", "--timeout", 30
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def rows(table):
    """Each rank's cells, by their headings."""
    _, headings, *lines = (re.split(r" {2,}", line.strip()) for line in table.splitlines())
    return [dict(zip(headings, line, strict=True)) for line in lines]


def share(row):
    return float(row["WAITING"].rstrip("%")) / 100


def running(run, job):
    """Returns once both ranks answer."""
    ask_until(run, (*TOP, job.pid, "-n", 1, "-i", "50ms"), " shm ")


def test_rates_and_waiting_shares(run, stuck):
    job = stuck(2, "paced")
    running(run, job)
    output = run(*TOP, job.pid, "--count", 2, "--interval", "0.3").stdout
    assert "\x1b" not in output
    first, second = output.split("\n\n")
    assert first.startswith(f"job {job.pid}, 2 ranks: pmr run")
    sender, receiver = rows(second)
    assert [row["STATE"] for row in (sender, receiver)] == ["running"] * 2
    assert share(sender) < 0.5 < share(receiver)
    messages, (amount, unit) = (
        float(sender["MESSAGES/S"].replace(",", "")),
        sender["SENT/S"].split(),
    )
    assert 0 < messages < 510
    assert float(amount) * UNITS[unit] == pytest.approx(1000 * messages, rel=0.06)
    assert (sender["VIA"], receiver["VIA"], receiver["SENT/S"]) == ("shm", "-", "0 B")


@pytest.mark.once
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only amd64 has a direct entry")
def test_waits_in_the_direct_entry_are_timed(run, stuck):
    job = stuck(1, "spins")
    assert job.stdout.readline() == "spinning\n"
    (row,) = rows(run(*TOP, job.pid, "-n", 1, "-i", "0.5").stdout)
    assert share(row) > 0.3


@pytest.mark.punctual
def test_short_waits_count_as_the_ranks_measure_them(run, stuck):
    job = stuck(2, "short_waits")
    running(run, job)
    began = time.monotonic()
    shown = rows(run(*TOP, job.pid, "-n", 1, "-i", 1).stdout)
    ended = time.monotonic()
    job.terminate()
    lines = [tuple(map(float, line.split())) for line in job.communicate()[0].splitlines()]
    for rank, row in enumerate(shown):
        marks = [line[1:] for line in lines if line[0] == rank and began < line[1] < ended]
        (start, before), (end, after) = marks[0], marks[-1]
        assert share(row) == pytest.approx((after - before) / (end - start), abs=0.2)


@pytest.mark.once
def test_a_terminal_is_refreshed_until_the_job_ends(run, start, stuck):
    job = stuck(6, "late_for_a_barrier", stdin=subprocess.PIPE)
    ask_until(run, ("pmr", "stacks", job.pid), "ranks 1-5\n  wait for rank 0 in a barrier")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 6, 60, 0, 0))
    top = start(*TOP, job.pid, "-i", "50ms", stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        seen = b""
        while seen.count(b"\x1b[H") < 3:
            seen += terminal.read(4096)
        job.communicate("\n", 60)
        while b"has ended" not in seen:
            seen += terminal.read(4096)
    assert top.wait(60) == 0
    frame = re.sub(r"\x1b\[\d?[JK]", "", seen.decode().split("\x1b[H")[2]).splitlines()
    assert len(frame) == 5
    assert max(map(len, frame)) == 60
    assert frame[2].split()[0:3:2] == ["0", "0.0%"]
    assert frame[4].startswith("and 4 more that wait longer")


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--interval", "0"), "--interval must be from 10ms to 1h"),
        (("--interval", "soon"), "expected a time"),
        (("--count", "0"), "1 or more"),
        (("--timeout", "-1"), "--timeout must be more than 0"),
        (("2",), "at most 1 arg"),
    ],
)
def test_bad_flags_are_refused(run, words, complaint):
    refused = run("pmr", "top", "no-job", *words, check=False)
    assert refused.returncode == 2
    assert complaint in refused.stderr
