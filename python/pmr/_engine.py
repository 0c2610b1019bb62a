"""An ipyparallel engine that is a rank. The launcher runs it as ``python -m pmr._engine``."""

from __future__ import annotations

import logging
import signal
from typing import Any

from ipyparallel.engine.app import IPEngine
from traitlets import default

import pmr
from pmr._engine_launcher import INTERRUPT


class RankEngine(IPEngine):  # type: ignore[misc]
    """An engine whose id is its rank, and which runs every cell that the others run."""

    _told_to_stop = False

    @default("id")
    def _id_default(self) -> int:
        # Having joined the job here, one engine can call pmr.init() without the others.
        return pmr.init().rank

    @default("timeout")
    def _timeout_default(self) -> float:
        # All ranks register at once, and one that gives up ends the job.
        return 30

    @default("log_level")
    def _log_level_default(self) -> int:
        # The log is shown when the job fails, and chatter would bury the reason.
        return logging.ERROR

    def start(self) -> None:
        try:
            super().start()
        except RuntimeError:
            # tornado takes it for an error that SIGTERM's handler has stopped its loop.
            if not self._told_to_stop:
                raise

    def init_signal(self) -> None:
        super().init_signal()
        signal.signal(INTERRUPT, lambda *_: signal.raise_signal(signal.SIGINT))

    def _signal_stop(self, *arguments: Any) -> None:
        self._told_to_stop = True
        super()._signal_stop(*arguments)
        # That waits for the running cell, which may be waiting for a rank that has just ended.
        signal.raise_signal(signal.SIGINT)

    async def complete_registration(self, *arguments: Any) -> None:
        await super().complete_registration(*arguments)
        handlers = self.kernel.shell_handlers
        execute = handlers["execute_request"]

        # After an error a kernel drops the cells in its queue. The other ranks would run them,
        # and wait for this one.
        def execute_and_go_on(stream: Any, ident: Any, request: dict[str, Any]) -> Any:
            request["content"]["stop_on_error"] = False
            return execute(stream, ident, request)

        handlers["execute_request"] = execute_and_go_on


if __name__ == "__main__":
    RankEngine.launch_instance()
