"""What the tests with gdb share."""

import os
import re
import shlex
from pathlib import Path

import pytest

DEBUGGED_C = Path(__file__).with_name("debugged.c")
HELD = re.compile(r"pmr run: rank (\d+) on (\S+) is held; attach with: (.*)\n")
# gdb then detaches. gdb 13 can abort when a process with several threads exits under it.
RUN_TO_THE_END = "break pmr_finalize", "continue"


def needs_yama_below(limit):
    setting = Path("/proc/sys/kernel/yama/ptrace_scope")
    scope = int(setting.read_text()) if setting.exists() else 0
    banned = scope >= (3 if os.geteuid() == 0 else limit)
    return pytest.mark.skipif(banned, reason=f"ptrace_scope {scope} keeps gdb from attaching")


def gdb_options(*commands):
    """Those that have gdb run the commands and leave, with no files of the user's or the network's."""
    options = ["-nx", "-batch", "-iex", "set debuginfod enabled off"]
    return options + [word for command in commands for word in ("-ex", command)]


def read_commands(job, count):
    """The commands to attach that a job prints, by rank."""
    lines = [job.stderr.readline() for _ in range(count)]
    found = [HELD.fullmatch(line) for line in lines]
    assert all(found), lines
    return {int(match[1]): match[3] for match in found}


def pid_in(command):
    return int(re.search(r"gdb -p (\d+)", command)[1])


def attach(command, *commands):
    """The words that paste a printed command into a shell, and have its gdb run the commands."""
    return "sh", "-c", f"exec {command} {shlex.join(gdb_options(*commands))}"


def read_until(process, text):
    """What the process prints up to a line that has the text."""
    seen = ""
    while text not in seen:
        line = process.stdout.readline()
        assert line, seen
        seen += line
    return seen
