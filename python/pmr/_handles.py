"""The plain-Python methods of the handles.

The types in ``pmr._native`` derive from these classes, so a method added here costs
the fast ones nothing. The classes hold no state, and that module imports this one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, NoReturn, SupportsIndex, cast

import pmr
from pmr import _grids, _heaps, _memory, _objects, _pictures, _regions, _until
from pmr._errors import Error
from pmr._exit import flush_output

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from typing_extensions import Self

    from pmr._memory import Shape
    from pmr._native import Comm, Connection, Window, _Accesses, _Memory, _Place


class Pauses(NamedTuple):
    """How often flow control has stepped in, from ``Comm.pauses``."""

    suffered: int
    """How often a receiver's full pool has paused this rank's sends."""
    imposed: int
    """How often this rank has paused a sender."""


class Handle:
    """Something that the library made, and that ``close()`` or ``with`` frees."""

    __slots__ = ()

    if TYPE_CHECKING:

        def close(self) -> None:
            """Free the handle; a second call does nothing. Each C type has its own."""

    def __enter__(self) -> Self:
        """Return the handle itself."""
        return self

    def __exit__(self, *exception: object) -> None:
        """Close the handle."""
        self.close()

    def __reduce__(self) -> NoReturn:
        """Refuse, since a handle means nothing to another process."""
        raise TypeError(
            f"a pmr.{type(self).__name__} cannot be pickled or copied: "
            "it belongs to the rank that made it"
        )


class CommBase(Handle):
    """The part of ``Comm`` that is written in Python."""

    __slots__ = ()

    cart = _grids.cart
    halo = _grids.halo
    shared_zeros = _memory.shared_zeros
    heap = _heaps.heap
    region = _regions.region
    _repr_html_ = _pictures.draw

    broadcast_object = _objects.broadcast_object
    gather_object = _objects.gather_object
    allgather_object = _objects.allgather_object
    scatter_object = _objects.scatter_object
    alltoall_object = _objects.alltoall_object
    reduce_object = _objects.reduce_object
    allreduce_object = _objects.allreduce_object
    scan_object = _objects.scan_object

    @property
    def dims(self) -> tuple[int, ...]:
        """The number of ranks along each axis of a grid."""
        return cast("Comm", self)._dims()

    @property
    def periodic(self) -> tuple[bool, ...]:
        """Whether each axis of a grid wraps around."""
        return tuple(map(bool, cast("Comm", self)._periodic()))

    @property
    def coords(self) -> tuple[int, ...]:
        """This rank's coordinates in a grid."""
        grid = cast("Comm", self)
        return grid.coords_of(grid._rank)

    @property
    def pauses(self) -> Pauses:
        """How often flow control has paused this rank's sends, and this rank a sender."""
        return Pauses(*cast("Comm", self)._pauses())

    @property
    def revoked(self) -> bool:
        """Whether this rank knows that the communicator is revoked."""
        return cast("Comm", self)._revoked()

    def abort(self, status: int = 1, message: str = "") -> NoReturn:
        """End every rank of the job, with this exit status (1 to 255) and message."""
        flush_output()
        cast("Comm", self)._abort(status, message)

    def __repr__(self) -> str:
        """Show the rank and the size."""
        comm = cast("Comm", self)
        try:
            return f"<pmr.Comm, rank {comm.rank} of {comm.size}>"
        except Error:
            return "<pmr.Comm, closed>"


class ConnectionBase(Handle):
    """The part of ``Connection`` that is written in Python."""

    __slots__ = ()

    def send_window(
        self,
        array: _Memory | None = None,
        *,
        shape: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Window:
        """Return a window that sends what array holds at each post. Nothing is copied.

        array is a NumPy array of any layout, or a buffer. Given shape and dtype
        instead, the window has a ``pmr.zeros`` array of its own, ``window.array``.
        """
        memory = _window_memory(array, shape, dtype)
        return cast("Connection", self)._window(memory, False)

    def recv_window(
        self,
        array: _Memory | None = None,
        *,
        shape: Shape | None = None,
        dtype: DTypeLike | None = None,
    ) -> Window:
        """Return a window that receives into array, in index order.

        The arguments are those of ``send_window``, but array must be writable.
        A shorter message is fine; a longer one, or another type, fails ``wait()``.
        """
        memory = _window_memory(array, shape, dtype)
        return cast("Connection", self)._window(memory, True)


class HeldLock:
    """What ``lock()`` returns. A ``with`` on it unlocks at its end."""

    __slots__ = ("_heap", "_place", "_rank")

    def __init__(self, heap: _Accesses, place: _Place, rank: SupportsIndex | None) -> None:
        self._heap, self._place, self._rank = heap, place, rank

    def __enter__(self) -> None:
        """Do nothing, since the lock is held already."""

    def __exit__(self, *exception: object) -> None:
        """Unlock."""
        self._heap.unlock(self._place, self._rank)


class Exposed(Handle):
    """The part of ``Region``, and of ``Heap`` too, that is written in Python."""

    __slots__ = ()

    wait_until_any = _until.wait_until_any
    test_until_any = _until.test_until_any

    def lock(self, place: _Place, rank: SupportsIndex | None) -> HeldLock:
        """Wait for the lock at the place on a rank. ``unlock()`` it, or use the result in a ``with``.

        The place is one uint64 or int64 that starts as 0, and that nothing else changes.
        Ranks and threads get the lock in the order of asking.
        """
        heap = cast("_Accesses", self)
        held = HeldLock(heap, place, rank)
        heap._lock(place, rank)
        return held

    def __exit__(self, *exception: object) -> None:
        """Close, unless an exception is leaving: the other ranks may never join that collective."""
        if exception[0] is None:
            self.close()

    def __repr__(self) -> str:
        """Show the size."""
        try:
            return f"<pmr.{type(self).__name__} of {cast('_Accesses', self).size} bytes>"
        except Error:
            return f"<pmr.{type(self).__name__}, closed>"


class HeapBase(Exposed):
    """The part of ``Heap`` alone that is written in Python."""

    __slots__ = ()

    zeros = _heaps.zeros
    empty = _heaps.empty
    realloc = _heaps.realloc
    free = _heaps.free


def _window_memory(array: _Memory | None, shape: Shape | None, dtype: DTypeLike | None) -> _Memory:
    """Return the caller's array, or make one."""
    if array is None and shape is not None:
        return pmr.zeros(shape, float if dtype is None else dtype)
    if array is None or shape is not None or dtype is not None:
        raise TypeError("a window takes either an array, or shape= and dtype=")
    return array
