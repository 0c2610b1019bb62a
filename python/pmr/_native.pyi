from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, SupportsIndex, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Buffer, Self

from pmr._handles import CommBase, ConnectionBase, Handle

_Memory: TypeAlias = NDArray[Any] | Buffer
_Op: TypeAlias = str | Callable[[NDArray[Any], NDArray[Any]], ArrayLike]
_Out = TypeVar("_Out", bound=_Memory)
_Element = TypeVar("_Element", bound=np.generic)
_Number = TypeVar("_Number", int, float, complex)

version: str

def init() -> Comm:
    """Join the job, and return the communicator of all its ranks."""

def finalize() -> None:
    """Deliver what was posted, and close every handle. It runs by itself at exit."""

def finalize_at_exit() -> None: ...
def allocate(nbytes: int, /) -> NDArray[np.uint8]: ...
def find_mpi(module_file: str, byte: int, world: int, comm_self: int, /) -> None: ...
def comm_from_mpi(duplicate: int, rank: int, size: int, thread_level: int, /) -> Comm: ...

@final
class Comm(CommBase):
    """A group of ranks, from ``pmr.init()`` or ``pmr.from_mpi4py()``."""

    timeout: float | None
    """The seconds after which any one wait raises Timeout; None for no limit."""
    @property
    def rank(self) -> int:
        """This rank's number, from 0 to size - 1."""
    @property
    def size(self) -> int:
        """The number of ranks."""
    @overload
    def allreduce(self, x: np.bool_, op: _Op = "sum", out: None = None) -> np.int64 | np.bool_:
        """Combine every rank's x, element by element. All ranks get the same bits."""
    @overload
    def allreduce(self, x: _Element, op: _Op = "sum", out: None = None) -> _Element: ...
    @overload
    def allreduce(self, x: _Number, op: _Op = "sum", out: None = None) -> _Number: ...
    @overload
    def allreduce(
        self, x: NDArray[_Element], op: _Op = "sum", out: None = None
    ) -> NDArray[_Element]: ...
    @overload
    def allreduce(
        self, x: Sequence[Any] | Buffer, op: _Op = "sum", out: None = None
    ) -> NDArray[Any]: ...
    @overload
    def allreduce(self, x: ArrayLike | Buffer, op: _Op = "sum", *, out: _Out) -> _Out: ...
    @overload
    def allreduce(self, x: ArrayLike | Buffer, op: _Op, out: _Out) -> _Out: ...
    @overload
    def allreduce(self, x: ArrayLike, op: _Op = "sum", out: None = None) -> Any: ...
    def barrier(self) -> None:
        """Return once every rank has called it."""
    def connect(
        self, peer: SupportsIndex | None, send_id: SupportsIndex = 0, recv_id: SupportsIndex = 0
    ) -> Connection:
        """Pair with the peer's connection that has the ids swapped, without waiting."""
    def close(self) -> None:
        """Deliver what was posted, and free the communicator and its connections."""
    def _abort(self, status: int, message: str, /) -> NoReturn: ...

@final
class Connection(ConnectionBase):
    """A two-way link between two ranks, from ``Comm.connect()``."""

    @property
    def provider(self) -> str:
        """What carries the connection."""
    def close(self) -> None:
        """Deliver what was posted, and free the connection."""
    def _window(self, array: _Memory, receives: bool, /) -> Window: ...

@final
class Window(Handle):
    """An array's memory tied to a connection, to be sent or received over and over."""

    @property
    def array(self) -> NDArray[Any]:
        """The window's array. For a buffer, an ndarray on the same memory."""
    @property
    def received(self) -> int:
        """The bytes in the last message that a receive window took."""
    def init(self) -> None:
        """Give a receive window's array to the library, or prepare a send."""
    def post(self) -> None:
        """Start the transfer. It implies ``init()``, and does not block."""
    def post_bytes(self, nbytes: SupportsIndex, /) -> None:
        """Post a send of the first nbytes, a whole number of elements."""
    def test(self) -> bool:
        """Return whether the transfer is done, without blocking."""
    def wait(self) -> None:
        """Block until the array is the caller's again."""
    def close(self) -> None:
        """Free the window. A posted send is still delivered."""

@final
class Exchange(Handle):
    """Windows that one call drives, in the order given."""

    def __new__(cls, windows: Iterable[Window]) -> Self: ...
    @property
    def windows(self) -> tuple[Window, ...]:
        """The windows, in order."""
    def start(self) -> None:
        """Post every window, without blocking."""
    def test(self) -> bool:
        """Return whether every window is done, without blocking."""
    def wait(self) -> None:
        """Wait for every window."""
    def run(self) -> None:
        """``start()``, then ``wait()``."""
    def close(self) -> None:
        """Free the exchange."""
