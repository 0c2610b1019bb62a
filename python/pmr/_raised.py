"""How a rank's exception reaches the caller of ``pmr.run``, also one that does not pickle."""

from __future__ import annotations

import contextlib
import os
import traceback
from typing import Any, NamedTuple

from pmr._errors import PeerFailed, Revoked
from pmr._task import pack_reply, unpack_reply


class Raised(NamedTuple):
    """An exception, in plain values that any caller can unpickle."""

    text: str
    traceback: str
    place: str  # the innermost line of the program
    exit_status: int | None  # of a SystemExit
    follows: bool  # it may be the effect of another rank's failure
    forms: list[bytes]  # pickles of it, the most faithful first


def describe(error: BaseException, classes: list[type]) -> Raised:
    """Return what the caller needs of an exception that a rank's main has caught."""
    trace = error.__traceback__
    if trace and trace.tb_next:
        trace = trace.tb_next  # main's frame tells the user nothing
    package = os.path.dirname(__file__) + os.sep
    frames = [f for f in traceback.extract_tb(trace) if not f.filename.startswith(package)]
    return Raised(
        text=_text(error),
        traceback="".join(traceback.format_exception(type(error), error, trace)).rstrip(),
        place=_name_place(frames[-1]) if frames else "",
        exit_status=_exit_status(error),
        follows=isinstance(error, PeerFailed | Revoked),
        forms=_pack_forms(error, classes) if isinstance(error, Exception) else [],
    )


def _name_place(frame: traceback.FrameSummary) -> str:
    place = f"{frame.name}, line {frame.lineno}"
    return f"{place}: {frame.line}" if frame.line else place


def _exit_status(error: BaseException) -> int | None:
    if not isinstance(error, SystemExit):
        return None
    return int(error.code or 0) if isinstance(error.code, int | None) else 1


def _rebuild(kind: type[Exception], args: tuple[Any, ...], state: dict[str, Any]) -> Exception:
    error = kind.__new__(kind, *args)
    Exception.__init__(error, *args)
    vars(error).update(state)
    return error


class _Parts(NamedTuple):
    """Unpickles as an exception, without the ``__init__`` that may not take its own args."""

    kind: type[BaseException]
    args: tuple[Any, ...]
    state: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, tuple(self)


def _text(error: BaseException) -> str:
    """Return ``str(error)``, which is the program's code and may fail."""
    try:
        return str(error)
    except Exception:  # noqa: BLE001
        return "<str() failed>"


def _pack_forms(error: BaseException, classes: list[type]) -> list[bytes]:
    """Pickle an exception in each way that works."""

    def packed(value: object) -> bytes:
        try:
            return bytes(pack_reply(value, classes))
        except Exception:  # noqa: BLE001
            return b""

    state = {name: value for name, value in vars(error).items() if packed(value)}
    args = error.args if packed(error.args) else (_text(error),)
    return list(filter(None, map(packed, (error, _Parts(type(error), args, state)))))


def unpack_forms(raised: Raised, classes: list[type]) -> Exception | None:
    """Return the exception, if possible in a form that reads as it did on the rank."""
    errors = []
    for form in raised.forms:
        with contextlib.suppress(Exception):
            if isinstance(error := unpack_reply(form, classes), Exception):
                errors.append(error)
    return min(errors, key=lambda error: _text(error) != raised.text, default=None)


def add_note(error: BaseException, note: str) -> None:
    """Add a line to a traceback. Unlike the method, this works on Python 3.10 and when frozen."""
    vars(error)["__notes__"] = [*getattr(error, "__notes__", ()), note]
