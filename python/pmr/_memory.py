"""Arrays on memory that the other ranks of this host can map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from pmr import _native
from pmr._arrays import check_plain_data

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Shape = SupportsIndex | Sequence[SupportsIndex]


def zeros(shape: Shape, dtype: DTypeLike = float, order: Literal["C", "F"] = "C") -> NDArray[Any]:
    """Return an array of zeros that large transfers on one host copy only once.

    It needs no ``init()``, and stays valid while it or any view of it is held,
    also after ``finalize()``. Its data is aligned to 64 bytes.
    """
    element = np.dtype(dtype)
    check_plain_data(element, "the array")
    # With elements of no bytes, NumPy checks the shape and allocates nothing.
    extents = np.empty(shape, dtype=np.dtype([])).shape
    memory = _native.allocate(math.prod(extents) * element.itemsize)
    return np.ndarray(extents, element, buffer=memory, order=order)


def empty(shape: Shape, dtype: DTypeLike = float, order: Literal["C", "F"] = "C") -> NDArray[Any]:
    """Return an array as ``zeros`` does, but promise nothing about its values."""
    return zeros(shape, dtype, order)
