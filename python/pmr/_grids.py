"""Reads the arguments of ``Comm.cart`` and ``Comm.halo``."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from pmr import _tensors
from pmr._arguments import as_flag, as_integer

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pmr._native import Comm, Exchange, _Memory, _Tensor

    Integers = Sequence[SupportsIndex] | NDArray[np.integer[Any]] | _Tensor
    Width = SupportsIndex | Sequence[SupportsIndex | Integers]


def cart(comm: Comm, dims: Integers, periodic: bool | Sequence[bool] = False) -> Comm:
    """Return a grid: a new Comm whose ranks have coordinates, in row-major order.

    The call is collective, and ranks keep their numbers. dims has the ranks along each of
    1 to 6 axes; an entry of 0 lets the library choose. periodic tells whether the axes wrap
    around: one bool for all, or one for each.
    """
    extents, wraps = _tensors.unwrap(dims, "dims"), _tensors.unwrap(periodic, "periodic")
    if not _is_sequence(extents):
        raise TypeError(
            "dims must be a sequence with the number of ranks along each axis, such as (0, 0), "
            f"not {type(dims).__name__}"
        )
    flags = wraps if _is_sequence(wraps) else [wraps] * len(extents)
    return comm._cart(tuple(extents), tuple(int(as_flag(flag, "periodic")) for flag in flags))


def halo(
    grid: Comm,
    u: _Memory | Sequence[_Memory],
    width: Width = 1,
    corners: bool = True,
    axes: Integers | None = None,
) -> Exchange:
    """Return an Exchange that fills the outermost layers of u from the neighbours in this grid.

    The call is collective. u includes its ghost layers, and may have any layout; a list or a
    tuple of arrays travels in one exchange. Ghost cells past an open edge stay untouched, and
    with corners=False so do those of edges and corners.

    width is the number of ghost layers: one int for all sides, or an entry for each axis of the
    grid, each an int or (lower, upper). A single entry [(lower, upper)] serves all axes, as
    does a plain (lower, upper) unless the grid has 2 axes.

    axes names the dimension of u that lies along each axis of the grid: by default the first
    ones. Negative ones count from the end of each array.
    """
    count = len(grid._dims())
    lower, upper = zip(*_sides(_tensors.unwrap(width, "width"), count), strict=True)
    with_corners = as_flag(corners, "corners")
    dimensions = range(count) if axes is None else _dimensions(axes, count)
    arrays = u if isinstance(u, list | tuple) else [u]
    # What is no array is left for the extension to refuse.
    placings = {_place(dimensions, array.ndim) for array in _views(arrays)}
    if len(placings) <= 1:
        placing = placings.pop() if placings else range(count)
        return grid._halo(u, lower, upper, placing, with_corners, None)

    def to_front(array: NDArray[Any]) -> NDArray[Any]:
        return np.moveaxis(array, dimensions, range(count))

    return grid._halo(u, lower, upper, range(count), with_corners, to_front)


def _is_sequence(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _sides(width: Any, count: int) -> list[tuple[int, int]]:
    """Return (lower, upper) for each axis."""
    if not _is_sequence(width):
        return [_pair(width)] * count
    if len(width) == count:
        return [_pair(entry) for entry in width]
    if len(width) == 1 and _is_sequence(width[0]):
        return [_pair(width[0])] * count
    if len(width) == 2 and not any(map(_is_sequence, width)):
        return [_pair(width)] * count
    raise ValueError(
        f"width must have an entry for each axis of the grid, which makes {count}, "
        f"not {len(width)}; or pass one int, or [(lower, upper)], for all axes"
    )


def _pair(entry: Any) -> tuple[int, int]:
    sides = entry if _is_sequence(entry) else (entry, entry)
    if len(sides) != 2:
        raise ValueError(f"a width is an int or (lower, upper), not {len(sides)} numbers")
    lower, upper = (as_integer(side, "a width") for side in sides)
    if min(lower, upper) < 0:
        raise ValueError("a width must be 0 or more")
    return lower, upper


def _dimensions(axes: Any, count: int) -> list[int]:
    axes = _tensors.unwrap(axes, "axes")
    given = axes if _is_sequence(axes) else [axes]
    if len(given) != count:
        raise ValueError(
            f"axes must have an entry for each axis of the grid, which makes {count}, "
            f"not {len(given)}"
        )
    return [as_integer(axis, "an entry of axes") for axis in given]


def _views(arrays: Sequence[Any]) -> list[NDArray[Any] | memoryview]:
    """Return something that has ``ndim`` for each array, tensor or buffer."""
    views: list[NDArray[Any] | memoryview] = []
    for given in arrays:
        array = _tensors.unwrap(given, "a halo's array")
        if isinstance(array, np.ndarray):
            views.append(array)
        elif not isinstance(array, np.generic):
            with contextlib.suppress(TypeError):
                views.append(memoryview(array))
    return views


def _place(dimensions: Sequence[int], ndim: int) -> tuple[int, ...]:
    """Return the dimensions counted from the start of an array that has ndim of them."""
    if ndim < len(dimensions):
        raise ValueError(
            f"the grid has {len(dimensions)} axes, but an array has only {ndim}; "
            "add one with u[..., None] and give it a width of 0, or make a grid of fewer axes"
        )
    if not all(-ndim <= dimension < ndim for dimension in dimensions):
        raise ValueError(f"axes must be from {-ndim} to {ndim - 1} for an array of {ndim}")
    placed = tuple(dimension % ndim for dimension in dimensions)
    if len(set(placed)) < len(placed):
        raise ValueError(f"axes names a dimension twice: {placed}")
    return placed
