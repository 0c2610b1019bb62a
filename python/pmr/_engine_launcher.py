"""ipyparallel's engine launcher "pmr": a set of engines is one job of ``pmr run``.

ipyparallel finds it through an entry point, so pmr itself imports none of this.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from typing import Any

from ipyparallel.cluster.launcher import EngineLauncher, LocalProcessLauncher
from traitlets import List, Unicode, default

from pmr._go import COMMAND

# SIGINT to `pmr run` ends the job. This signal only goes on to the ranks, on any host.
INTERRUPT = signal.SIGXCPU


class PmrEngineSetLauncher(LocalProcessLauncher, EngineLauncher):  # type: ignore[misc]
    """Start engines as the ranks of a pmr job."""

    pmr_args = List(Unicode(), help='Flags for `pmr run`, such as ["--bind", "none"].').tag(
        config=True
    )

    _keeper: subprocess.Popen[bytes] | None = None

    @default("engine_cmd")
    def _default_engine_cmd(self) -> list[str]:
        return [sys.executable, "-m", "pmr._engine"]

    def find_args(self) -> list[str]:
        # By name only, since one of them holds the controller's key.
        exports = [f"--export={name}" for name in self.get_env()]
        flags = [f"--ranks={self.n}", *exports, *self.pmr_args]
        return [COMMAND, "run", *flags, "--", *self.engine_cmd, *self.engine_args]

    def start(self, n: int = 1) -> None:
        """Start a job of n engines."""
        self.n = n
        super().start()
        if hasattr(self.parent, "shutdown_atexit"):
            self.parent.observe(self._keep, "shutdown_atexit")
            self._keep()

    async def stop(self) -> None:
        """End the job, and return once its ranks are gone."""
        await super().stop()
        self._dismiss_keeper()

    def signal(self, sig: int) -> None:
        """Signal the job. SIGINT interrupts the engines, as it does under other launchers."""
        super().signal(INTERRUPT if sig == signal.SIGINT else sig)

    def get_output(self, remove: bool = False) -> str:
        """Return what the job has printed outside cells, which is shown if it fails."""
        lines = super().get_output(remove).splitlines(keepends=True)
        # Each engine's helper logs its every step, whatever the engine's log level.
        return "".join(line for line in lines if " [KernelNanny." not in line)

    def _keep(self, _change: Any = None) -> None:
        """Have a cluster that is to end at this process's exit also end if that is killed."""
        self._dismiss_keeper()
        cluster = self.parent
        pids = [part.pid for part in (self, cluster.controller) if _runs_here(part)]
        if not cluster.shutdown_atexit or not pids:
            return
        self._keeper = subprocess.Popen(
            [sys.executable, "-m", "pmr._engine_keeper", *map(str, [os.getpid(), *pids])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Jupyter signals a kernel's whole group
        )

    def _dismiss_keeper(self) -> None:
        if self._keeper:
            self._keeper.kill()
            self._keeper.wait()
            self._keeper = None


def _runs_here(launcher: object) -> bool:
    """A launcher for ssh or a batch system has no process."""
    process = getattr(launcher, "process", None)
    return process is not None and process.is_running()
