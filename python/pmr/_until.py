"""Waits for any of several places. The library takes adjoining ones, and can skip some."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pmr import _tensors, _values

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pmr._native import _Accesses, _Comparison, _Data, _Place


def wait_until_any(
    heap: _Accesses,
    places: _Place,
    comparison: _Comparison,
    values: _Data,
    skip: _Data | None = None,
) -> int | None:
    """Wait until any of this rank's places compares so, and return its index in ``places.flat``.

    There is one value for all, or one for each. skip is True for each place to leave out.
    With none left, the result is None.
    """
    return _until_any(heap, places, comparison, values, skip, waits=True)


def test_until_any(
    heap: _Accesses,
    places: _Place,
    comparison: _Comparison,
    values: _Data,
    skip: _Data | None = None,
) -> int | None:
    """As ``wait_until_any()``, but return None at once if no place compares so."""
    return _until_any(heap, places, comparison, values, skip, waits=False)


def _until_any(
    heap: _Accesses,
    places: _Place,
    comparison: _Comparison,
    values: _Data,
    skip: _Data | None,
    waits: bool,
) -> int | None:
    view = heap._own_view(places)
    if view.dtype.kind not in "iuf" or not view.dtype.isnative:
        raise TypeError(f"places must hold real numbers in native byte order, not {view.dtype}")
    wanted = _values.fit(values, view.dtype, "values")
    if wanted.size != 1:
        wanted = _values.convert(wanted, view.dtype, view.shape, "values")
    wanted = np.require(wanted, requirements=["C", "A"]).reshape(-1)
    skipped = None if skip is None else _flags(skip, view.size)
    if view.flags.c_contiguous:
        return heap._until_any(view, comparison, wanted, skipped, waits)

    span, positions = _span(view)
    watched = np.arange(view.size) if skipped is None else np.flatnonzero(skipped == 0)
    gaps = np.ones(span.size, np.intc)
    gaps[positions[watched]] = 0
    if np.count_nonzero(gaps == 0) < watched.size:
        raise ValueError("places has an element more than once; pass each only once")
    if wanted.size > 1:
        each, wanted = wanted, np.zeros_like(span)
        wanted[positions[watched]] = each[watched]
    found = heap._until_any(span, comparison, wanted, gaps, waits)
    return None if found is None else int(watched[positions[watched] == found][0])


def _flags(skip: _Data, count: int) -> NDArray[np.intc]:
    flags = np.asarray(_tensors.unwrap(skip, "skip"))
    if flags.dtype != bool and flags.size:
        raise TypeError(f"skip must hold a bool for each place, not {flags.dtype}")
    if flags.size != count:
        raise ValueError(f"skip has {flags.size} entries, but there are {count} places")
    return flags.astype(np.intc, order="C").reshape(-1)


def _span(view: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the memory from the view's lowest element to its highest, and where each lies in it."""
    indices = np.indices(view.shape).reshape(view.ndim, -1)
    positions, misfits = np.divmod(np.dot(view.strides, indices), view.itemsize)
    if misfits.any():
        raise ValueError(f"places must all be aligned to {view.itemsize} bytes")
    positions -= positions.min()
    rising = view[tuple(slice(None, None, -1 if step < 0 else 1) for step in view.strides)]
    span = np.lib.stride_tricks.as_strided(rising, (positions.max() + 1,), (view.itemsize,))
    return span, positions
