"""What travels between ``pmr.run`` and its ranks: a task one way, and each rank's reply the other."""

from __future__ import annotations

import contextlib
import fcntl
import io
import linecache
import pickle
import struct
import sys
import types
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from pmr._pickler import ScriptPickler

REPLY_DESCRIPTOR = 3
_WIDEST_PIPE = 1 << 20

# Before a pickle: whether it is a Raised, and its length.
_HEADER = struct.Struct("<?Q")


class Task(NamedTuple):
    """A call for each rank to make."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    argv: list[str]
    # These come last, since pickling the others fills them.
    classes: list[type]
    main: dict[str, Any]  # its classes and functions that pickle would look up in __main__
    sources: dict[str, Any]  # linecache's entries for code that has no file, such as a cell's


def _dump(pickler: Callable[[BinaryIO], Any], value: object, raised: bool = False) -> memoryview:
    stream = io.BytesIO()
    stream.seek(_HEADER.size)
    pickler(stream).dump(value)
    data = stream.getbuffer()
    _HEADER.pack_into(data, 0, raised, len(data) - _HEADER.size)
    return data


def pack_task(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[memoryview, list[type]]:
    """Return what rank 0 reads, and the classes in it."""
    task = Task(function, args, kwargs, sys.argv, [], {}, {})
    main = vars(sys.modules["__main__"])

    class Pickler(ScriptPickler):
        def reducer_override(self, obj: object) -> Any:
            if isinstance(obj, type | types.FunctionType) and main.get(name := obj.__name__) is obj:
                task.main[name] = obj
            if isinstance(obj, type):
                task.classes.append(obj)
            elif isinstance(obj, types.CodeType):
                entry: Any = linecache.cache.get(obj.co_filename, ())
                if len(entry) == 4 and entry[1] is None:
                    task.sources[obj.co_filename] = entry
            return super().reducer_override(obj)

    return _dump(Pickler, task), task.classes


def widen(pipe: int, data: memoryview) -> None:
    """Let a pipe hold more of a long pickle, for fewer turns between its two ends."""
    if len(data) > _WIDEST_PIPE:
        with contextlib.suppress(OSError):  # the user's pipes have their share of memory already
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDEST_PIPE)


def read_task(file: io.BufferedReader) -> bytes:
    """Return the pickle of a Task."""
    _, length = _HEADER.unpack(file.read(_HEADER.size))
    return file.read(length)


def _callers_class(index: int) -> type:
    """Stand in a reply for a class of the task. The caller's unpickler replaces this function.

    cloudpickle would send the rank's copy back, and overwrite the methods of the caller's with it.
    """
    raise pickle.UnpicklingError(f"only the caller of pmr.run has class {index}")


def pack_reply(value: object, classes: list[type], raised: bool = False) -> memoryview:
    """Return a result, or a Raised, as a rank sends it."""
    indexes = {id(known): index for index, known in enumerate(classes)}

    class Pickler(ScriptPickler):
        def reducer_override(self, obj: object) -> Any:
            if isinstance(obj, type) and id(obj) in indexes:
                return _callers_class, (indexes[id(obj)],)
            return super().reducer_override(obj)

    return _dump(Pickler, value, raised)


def holds(reply: bytearray, raised: bool) -> bool:
    """Tell whether a reply is whole, and of that kind."""
    length = len(reply) - _HEADER.size
    return length > 0 and _HEADER.unpack_from(reply) == (raised, length)


class _Reader:
    """Reads a buffer, of which BytesIO would make a copy."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data

    def read(self, count: int) -> bytes:
        part, self._rest = self._rest[:count], self._rest[count:]
        return bytes(part)

    def readinto(self, target: memoryview) -> int:
        count = len(target)
        target[:], self._rest = self._rest[:count], self._rest[count:]
        return count

    def readline(self) -> bytes:
        raise pickle.UnpicklingError("a reply has no lines")


def unpack_reply(reply: bytes | bytearray, classes: list[type]) -> Any:
    """Undo pack_reply."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return classes.__getitem__ if found is _callers_class else found

    return Unpickler(_Reader(memoryview(reply)[_HEADER.size :])).load()
