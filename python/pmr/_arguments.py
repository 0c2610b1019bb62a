"""Checks plain arguments, in the words of python/ext/arguments.c."""

from __future__ import annotations

import operator
from typing import SupportsIndex

import numpy as np


def as_flag(value: object, what: str) -> bool:
    """Return True or False, for which 1 and 0 may stand."""
    if not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(f"{what} takes True or False, not {type(value).__name__}")
    if value not in (0, 1):
        raise ValueError(f"{what} takes True or False, not {value}")
    return bool(value)


def as_integer(value: object, what: str) -> int:
    """Return an int, for which a bool may not stand."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}")
    return operator.index(value)
