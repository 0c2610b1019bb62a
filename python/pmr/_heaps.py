"""The collective calls of a heap. Each either succeeds on every rank, or raises on every rank."""

from __future__ import annotations

import contextlib
import gc
import math
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from pmr._agreement import agreed
from pmr._arguments import as_integer
from pmr._errors import Error
from pmr._memory import Shape, check_form, view_as

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from pmr._native import Comm, Heap, Mapping

_LEAST_ALIGNMENT, _MAX_ALIGNMENT = 64, 2 << 20

# A heap's number among its communicator's is the same on every rank.
_heaps_made: weakref.WeakKeyDictionary[Comm, int] = weakref.WeakKeyDictionary()
_numbers: weakref.WeakKeyDictionary[Heap, int] = weakref.WeakKeyDictionary()


def heap(comm: Comm, nbytes: SupportsIndex) -> Heap:
    """Return a symmetric Heap with nbytes on each rank. The call is collective.

    Pages take memory only once they are touched.
    """
    with agreed(comm) as call:
        size = as_integer(nbytes, "nbytes")
        _check_size(size, "nbytes")
        call.text = f"heap({size})"
    made = comm._heap(size)
    _numbers[made] = _heaps_made[comm] = _heaps_made.get(comm, 0) + 1
    return made


def zeros(
    heap: Heap,
    shape: Shape,
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
    alignment: SupportsIndex = _LEAST_ALIGNMENT,
) -> NDArray[Any]:
    """Return a symmetric array, once every rank has zeroed its own.

    The call is collective, and all ranks pass the same arguments. alignment is a power of two,
    up to 2 MiB. The array has its room until ``free()`` or ``close()``, held or not.
    """
    return _allocate(heap, "zeros", shape, dtype, order, alignment)


def empty(
    heap: Heap,
    shape: Shape,
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
    alignment: SupportsIndex = _LEAST_ALIGNMENT,
) -> NDArray[Any]:
    """Return an array as ``zeros()`` does, but promise nothing about its values."""
    return _allocate(heap, "empty", shape, dtype, order, alignment)


def free(heap: Heap, array: NDArray[Any]) -> None:
    """Give an array's room back to the heap. The call is collective.

    The array and its views keep their last values in private memory, and are places no more.
    """
    with _claims(heap) as claimed:
        with _agreed(heap) as call:
            claimed += _claim(heap, array)
            call.text = f"free(the array at byte {claimed[0].offset}) {_name(heap)}"
        _copy(heap, claimed)
        heap._free(claimed[0].offset, claimed)


def realloc(heap: Heap, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Return a symmetric array of another shape in place of this one, which is as after ``free()``.

    The call is collective. The dtype, the order and the alignment stay. As with
    ``ndarray.resize``, the elements keep their order in memory, and new ones are zero.
    """
    with _claims(heap) as claimed:
        with _agreed(heap) as call:
            claimed += _claim(heap, array)
            old = claimed[0]
            extents, element = check_form(shape, array.dtype, old.order)
            nbytes = _count_bytes(extents, element)
            call.text = (
                f"realloc(the {element} array at byte {old.offset}, {extents}) {_name(heap)}"
            )
        _copy(heap, claimed)
        offset = heap._realloc(old.offset, nbytes, claimed)
    memory = _map(heap, offset, nbytes, old.alignment, old.order, zero_from=old.nbytes)
    return view_as(memory, extents, element, old.order)


def most_mappings() -> int:
    """Return how many arrays from heaps a process may hold. The extension asks once."""
    return int(Path("/proc/sys/vm/max_map_count").read_text()) * 3 // 4


def _name(heap: Heap) -> str:
    return f"on heap {_numbers[heap]}"


@contextlib.contextmanager
def _agreed(heap: Heap) -> Iterator[agreed]:
    """Complete all accesses first: they may have an array, or be on their way to it."""
    with agreed(heap.comm) as call:
        heap.barrier()
        yield call


def _check_size(nbytes: int, what: str) -> None:
    if not 0 <= nbytes < 2**63:
        raise ValueError(f"{what} must be 0 or more, and below 2**63")


def _count_bytes(extents: tuple[int, ...], element: np.dtype[Any]) -> int:
    nbytes = math.prod(extents) * element.itemsize
    _check_size(nbytes, "the array's size in bytes")
    return nbytes


def _allocate(
    heap: Heap,
    name: str,
    shape: Shape,
    dtype: DTypeLike,
    order: Literal["C", "F"],
    alignment: SupportsIndex,
) -> NDArray[Any]:
    with _agreed(heap) as call:
        extents, element = check_form(shape, dtype, order)
        order = "F" if order in ("F", "f") else "C"
        nbytes = _count_bytes(extents, element)
        unit = as_integer(alignment, "alignment")
        if not 0 <= unit <= _MAX_ALIGNMENT or unit & (unit - 1):
            raise ValueError(f"alignment must be a power of two up to {_MAX_ALIGNMENT}")
        unit = max(unit, _LEAST_ALIGNMENT)
        call.text = f"{name}({extents}, {element}, {order!r}, alignment={unit}) {_name(heap)}"
    offset = heap._alloc(nbytes, unit, name == "zeros")
    memory = _map(heap, offset, nbytes, unit, order, zero_from=nbytes)
    return view_as(memory, extents, element, order)


def _map(
    heap: Heap, offset: int, nbytes: int, alignment: int, order: Literal["C", "F"], zero_from: int
) -> NDArray[np.uint8]:
    """Return a new block's bytes, or free it if any rank cannot map them."""
    try:
        with agreed(heap.comm):
            mapping = heap._map(offset, nbytes, alignment)
            mapping.order = order
            memory = mapping.as_bytes()
            memory[zero_from:] = 0
    except Exception:
        with contextlib.suppress(Error):  # if the communicator has failed, this fails too
            heap._free(offset, [])
        raise
    return memory


@contextlib.contextmanager
def _claims(heap: Heap) -> Iterator[list[Mapping]]:
    """Give a list for what is claimed, and leave that as it was unless it has been freed."""
    claimed: list[Mapping] = []
    try:
        yield claimed
    finally:
        heap._unclaim(claimed)


def _claim(heap: Heap, array: NDArray[Any]) -> list[Mapping]:
    with contextlib.suppress(ValueError):
        return heap._claim(array)
    gc.collect()  # the window that has the array may be garbage
    return heap._claim(array)


def _copy(heap: Heap, claimed: list[Mapping]) -> None:
    """Return once every rank has its copies, so that none is taken of room that is in use again."""
    with agreed(heap.comm):
        heap._copy(claimed)
