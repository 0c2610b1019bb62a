"""Checks the keywords of ``pmr.run``, and words them as python/bridge/job.go reads them."""

from __future__ import annotations

import numbers
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from pmr import _native
from pmr._arguments import as_flag, as_integer
from pmr._go import COMMAND, system_text

_LARGEST_COUNT = 2**62  # the launcher has lower limits of its own
_LONGEST_SECONDS = 2**33  # nearly all that Go's durations hold

# The path comes first, since it may be what leads to pmr.
_RANK_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from pmr._rank import main; main()"


def seconds(value: Any, what: str, zero: bool = False) -> float:
    """Check a length of time."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{what} must be a number of seconds, not {type(value).__name__}")
    length = float(value)
    if not (length > 0 or zero and length == 0):
        raise ValueError(f"{what} must be {'0 or more' if zero else 'more than 0'}, not {value}")
    return min(length, _LONGEST_SECONDS)


def request(
    function: object,
    *,
    n: Any,
    hosts: Any,
    hostfile: Any,
    ranks_per_host: Any,
    map_by: Any,
    ssh_command: Any,
    start_timeout: Any,
    cpus_per_rank: Any,
    bind: Any,
    survive: Any,
    kill_after: Any,
    env: Any,
    profile: Any,
    trace: Any,
    trace_limit: Any,
) -> dict[str, Any]:
    """Return the job's description."""
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    folders = [folder for folder in sys.path if isinstance(folder, str)]
    command = [sys.executable, *flags, "-c", _RANK_PROGRAM, *folders]
    environ = _environ(env)
    return {
        "Version": _native.version,
        "Pmr": system_text(COMMAND),
        "Command": [system_text(word) for word in command],
        "Title": ["pmr.run", str(getattr(function, "__name__", type(function).__name__))],
        "Profile": None if profile is None else _path(profile, "profile"),
        "Trace": None if trace is None else _path(trace, "trace"),
        "TraceLimit": _count(trace_limit, "trace_limit"),
        "Environ": [system_text(f"{name}={value}") for name, value in environ.items()],
        "Export": list(env or ()),
        "Ranks": _count(n, "n"),
        "RanksPerHost": _count(ranks_per_host, "ranks_per_host"),
        "Hosts": _hosts(hosts),
        "Hostfiles": [] if hostfile is None else [_path(hostfile, "hostfile")],
        "Order": _choice(map_by, "map_by", "block", "round-robin"),
        "SSHCommand": [system_text(word) for word in _ssh_words(ssh_command)],
        "StartTimeout": _nanoseconds(seconds(start_timeout, "start_timeout")),
        "CPUs": sorted(os.sched_getaffinity(0)),
        "CPUsPerRank": _count(cpus_per_rank, "cpus_per_rank"),
        "Unbound": _choice(bind, "bind", "cores", "none") == "none",
        "Survive": as_flag(survive, "survive"),
        "KillAfter": _nanoseconds(seconds(kill_after, "kill_after", zero=True)),
    }


def _nanoseconds(length: float) -> int:
    return round(length * 1e9)


def _path(value: Any, what: str) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{what} must be a path, not {type(value).__name__}")
    if not os.fspath(value):
        raise ValueError(f"{what} is an empty path")
    return system_text(os.fspath(value))


def _count(value: Any, what: str) -> int:
    if value is None:
        return 0
    count = as_integer(value, what)
    if not 1 <= count <= _LARGEST_COUNT:
        raise ValueError(f"{what} must be {'1 or more' if count < 1 else 'smaller'}, not {count}")
    return count


def _choice(value: Any, what: str, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{what} takes {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def _strings(value: Any, what: str, example: str) -> list[str]:
    if not isinstance(value, Sequence) or not all(isinstance(word, str) for word in value):
        raise TypeError(f"{what} must be a string or a list of strings, such as {example!r}")
    if not any(value):
        raise ValueError(f"{what} is empty; give one such as {example!r}, or None")
    return list(value)


def _hosts(hosts: Any) -> list[str]:
    if hosts is None:
        return []
    return _strings([hosts] if isinstance(hosts, str) else hosts, "hosts", "a:4,b:4")


def _ssh_words(command: Any) -> list[str]:
    if command is None:
        return []
    words = shlex.split(command) if isinstance(command, str) else command
    return _strings(words, "ssh_command", "ssh -p 2222")


def _environ(changes: Any) -> dict[str, str]:
    if not isinstance(changes, Mapping | None):
        raise TypeError(f"env must be a dict of variables, not {type(changes).__name__}")
    environ = dict(os.environ)
    for name, value in (changes or {}).items():
        if not isinstance(name, str) or not isinstance(value, str | int | os.PathLike | None):
            raise TypeError(f"env maps names to strings or None, not {name!r} to {value!r}")
        text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
        if not name or "=" in name or "\0" in name + text:
            raise ValueError(f"env: no variable can have the name {name!r} and the value {text!r}")
        environ[name] = text
        if value is None:
            del environ[name]
    return environ
