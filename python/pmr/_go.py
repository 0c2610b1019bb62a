"""Reaches the Go parts that launch and report: the command, and an extension loaded on first use."""

from __future__ import annotations

import base64
import contextlib
import functools
import importlib.util
import os
import signal
from collections.abc import Iterator

from pmr import _native
from pmr._errors import Error

COMMAND = os.path.join(os.path.dirname(_native.__file__), "bin", "pmr")


def system_text(text: str | bytes) -> str:
    """Encode a name that need not be UTF-8, as python/bridge/bridge.go has it."""
    return base64.b64encode(os.fsencode(text)).decode()


@functools.cache
def _load() -> int:
    """Return the number of the process in which Go runs."""
    spec = importlib.util.find_spec("pmr._bridge")
    if spec is None or spec.origin is None:
        raise Error(
            "this pmr was built without pmr.run and pmr.load_report; build it with -DPMR_GOPY=ON"
        )
    try:
        _native.load_bridge(os.fsencode(spec.origin))
    except OSError as error:
        raise Error(f"cannot load pmr._bridge: {error}") from None
    return os.getpid()


@contextlib.contextmanager
def entered(failure: type[Exception] = Error, context: str = "") -> Iterator[None]:
    """Allow the import of ``pmr._bridge``, and short calls of it. Its errors become that type."""
    if _load() != os.getpid():
        raise Error(
            "this process was forked after pmr.run or pmr.load_report, and can use neither; "
            'fork before, or use multiprocessing\'s start method "spawn"'
        )
    # A handler would overflow Go's small stack.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        yield
    except RuntimeError as error:
        raise failure(f"{context}{error}") from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
