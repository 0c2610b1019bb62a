"""The `pmr` script of a Python environment, which becomes the Go command.

It lies outside the package, so that starting a job imports neither pmr nor NumPy.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum, which is slow
import os
import sys


def main() -> None:
    """Run the command with the signals and the environment that this script was given."""
    # Python ignores these two, and exec would hand that on.
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)

    # In the C locale Python sets LC_CTYPE. The kernel still has the variables as they came.
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    environment = {name: value for name, _, value in entries if name}

    command = os.path.join(os.path.dirname(__file__), "pmr", "bin", "pmr")
    os.execve(command, [command, *sys.argv[1:]], environment)
