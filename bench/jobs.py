"""Runs compilers and jobs, and turns their failures into one kind of error."""

import logging
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Word = str | int | float | Path
log = logging.getLogger("bench")


class Failure(Exception):
    """The benchmark cannot go on; the message says why."""


def run(
    command: Sequence[Word],
    variables: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    timeout: float = 300,
) -> str:
    """The command's standard output. `variables` are added to its environment."""
    words = [str(word) for word in command]
    variables = variables or {}
    settings = [f"{name}={value}" for name, value in variables.items()]
    shown = shlex.join(["env", *settings, *words] if settings else words)
    log.debug("%s", shown)
    with subprocess.Popen(
        words,
        env={**os.environ, **variables},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Failure(f"still running after {timeout:.0f} s: {shown}") from None
        finally:
            # Not SIGKILL: a launcher has to end its ranks.
            process.terminate()
    if process.returncode:
        # MPICH's launcher reports on standard output, among the samples.
        remarks = "".join(line for line in output.splitlines(True) if not line.startswith("{"))
        raise Failure(f"exit status {process.returncode}: {shown}\n{errors}{remarks}")
    return output
