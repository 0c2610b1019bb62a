"""cloudpickle, and what it lacks for the code of a script or a notebook."""

from __future__ import annotations

import functools
import marshal
import types
import typing
import weakref
from collections.abc import Callable
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_NEW_TYPE: Any = typing.NewType  # a class, which type checkers allow only in declarations


class ScriptPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also pickles what the decorators of functools make."""

    def reducer_override(self, obj: Any) -> Any:
        """Return how to make obj again, or NotImplemented for pickle's own way."""
        kind = type(obj)
        # cloudpickle may drop the name of the code's file, which tracebacks and profiles need.
        if kind is types.CodeType:
            return marshal.loads, (marshal.dumps(obj),)
        # These two pickle by name, even where no other process can look that up.
        if kind is functools._lru_cache_wrapper and _lacks_module(obj):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if kind is _NEW_TYPE and _lacks_module(obj):
            return kind, (obj.__name__, obj.__supertype__), {"__module__": obj.__module__}
        if kind is functools.cached_property:  # it has a lock before Python 3.12
            return kind, (obj.func,), {"attrname": obj.attrname}
        if kind is weakref.WeakKeyDictionary:  # singledispatch has one
            return kind, (), None, None, iter(list(obj.items()))
        return super().reducer_override(obj)


def _lacks_module(obj: Any) -> bool:
    return obj.__module__ == "__main__" or "<locals>" in getattr(obj, "__qualname__", "<locals>")


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)
