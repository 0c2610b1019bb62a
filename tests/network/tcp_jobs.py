"""A job of tcp/rank.py in the background, which a test inspects while its ranks pause."""

import sys
import time
from pathlib import Path

PROGRAMS = Path(__file__).parent / "tcp"
RANK = (sys.executable, PROGRAMS / "rank.py")


class Job:
    def __init__(self, start, folder, cluster, *steps, placement=(0, 1), wrapper=(), env=None):
        self.folder, self.ranks = folder, range(len(placement))
        command = (*cluster.wrapper(placement), *wrapper, *RANK, *steps)
        env = {"PMR_PROVIDER": None, "PMR_TCP_INTERFACE": None, **(env or {})}
        self.launcher = start("pmr", "run", "-n", len(placement), *command, env=env, cwd=folder)

    def paused(self, name, ranks=None):
        """Waits for the step pause:name, and returns the ranks' pids."""
        signs = [self.folder / f"{name}.{rank}" for rank in ranks or self.ranks]
        deadline = time.monotonic() + 30
        while not all(sign.is_symlink() for sign in signs):
            assert self.launcher.poll() is None, self.launcher.communicate()
            assert time.monotonic() < deadline, f"no pause at {name}"
            time.sleep(0.005)
        return [int(sign.readlink().name) for sign in signs]

    def resume(self, name, ranks=None):
        self.paused(name, ranks)
        for rank in ranks or self.ranks:
            (self.folder / f"{name}.{rank}").unlink()

    def finish(self):
        out, err = self.launcher.communicate(timeout=30)
        assert (self.launcher.returncode, err) == (0, "")
        return out


def sockets(run, host, state):
    """The local and the remote address of each TCP socket in a state."""
    lines = run(*host.enter, "ss", "-Htn", "state", state).stdout.splitlines()
    return [tuple(line.split()[-2:]) for line in lines]


def without_ports(addresses):
    return sorted(address.rpartition(":")[0].strip("[]") for address in addresses)
