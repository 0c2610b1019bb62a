from collections.abc import Callable, Iterable, Sequence
from types import EllipsisType
from typing import (
    Any,
    Literal,
    NoReturn,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    final,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Buffer, Self

from pmr._handles import CommBase, ConnectionBase, Exposed, Handle, HeapBase

@type_check_only
class _Tensor(Protocol):
    """Another library's array that speaks DLPack. Its memory must be the CPU's."""

    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> Any: ...

_Memory: TypeAlias = NDArray[Any] | Buffer | _Tensor
_Op: TypeAlias = str | Callable[[NDArray[Any], NDArray[Any]], ArrayLike | _Tensor]
_Out = TypeVar("_Out", bound=_Memory)
_Element = TypeVar("_Element", bound=np.generic)
_Number = TypeVar("_Number", int, float, complex)
_Data: TypeAlias = ArrayLike | Buffer | _Tensor
_Integers: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer[Any]] | _Tensor
_Counts: TypeAlias = NDArray[np.int64]
_Index: TypeAlias = SupportsIndex | slice | EllipsisType
_Place: TypeAlias = NDArray[Any] | _Tensor | _Index | tuple[_Index, ...]
_Rank: TypeAlias = SupportsIndex | None
_Value: TypeAlias = float | np.number[Any] | NDArray[Any] | _Tensor
_Comparison: TypeAlias = Literal[
    "==", "!=", ">", ">=", "<", "<=", "eq", "ne", "gt", "ge", "lt", "le"
]

version: str

def init() -> Comm:
    """Join the job, and return the communicator of all its ranks."""

def finalize() -> None:
    """Deliver what was posted, and close every handle. It runs by itself at exit."""

def set_profiling(on: bool, /) -> None:
    """Turn the profiler on or off, for all threads of this rank. It starts on."""

def wait_any(requests: Iterable[Request]) -> tuple[int, Status]:
    """Wait until one of the pending requests ends, and return its index and its Status."""

def load_bridge(path: bytes, /) -> None: ...
def leave_at_exit(dies: bool, /) -> None: ...
def allocate(nbytes: int, /) -> NDArray[np.uint8]: ...
def unwrap_tensor(obj: object, what: str, /) -> Any: ...
def dump(obj: object, /) -> tuple[bytes, list[memoryview]]: ...
def find_mpi(module_file: str, byte: int, world: int, comm_self: int, /) -> None: ...
def comm_from_mpi(duplicate: int, rank: int, size: int, thread_level: int, /) -> Comm: ...

@final
class Comm(CommBase):
    """A group of ranks, from ``pmr.init()``, ``pmr.from_mpi4py()``, ``split()`` or ``cart()``."""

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
        self, x: Sequence[Any] | Buffer | _Tensor, op: _Op = "sum", out: None = None
    ) -> NDArray[Any]: ...
    @overload
    def allreduce(self, x: _Data, op: _Op = "sum", *, out: _Out) -> _Out: ...
    @overload
    def allreduce(self, x: _Data, op: _Op, out: _Out) -> _Out: ...
    @overload
    def allreduce(self, x: ArrayLike, op: _Op = "sum", out: None = None) -> Any: ...
    @overload
    def scan(self, x: np.bool_, op: _Op = "sum", out: None = None) -> np.int64 | np.bool_:
        """As ``allreduce()``, but over the ranks from 0 up to this one."""
    @overload
    def scan(self, x: _Element, op: _Op = "sum", out: None = None) -> _Element: ...
    @overload
    def scan(self, x: _Number, op: _Op = "sum", out: None = None) -> _Number: ...
    @overload
    def scan(
        self, x: NDArray[_Element], op: _Op = "sum", out: None = None
    ) -> NDArray[_Element]: ...
    @overload
    def scan(
        self, x: Sequence[Any] | Buffer | _Tensor, op: _Op = "sum", out: None = None
    ) -> NDArray[Any]: ...
    @overload
    def scan(self, x: _Data, op: _Op = "sum", *, out: _Out) -> _Out: ...
    @overload
    def scan(self, x: _Data, op: _Op, out: _Out) -> _Out: ...
    @overload
    def scan(self, x: ArrayLike, op: _Op = "sum", out: None = None) -> Any: ...
    @overload
    def exscan(self, x: np.bool_, op: str = "sum", out: None = None) -> np.int64 | np.bool_:
        """As ``allreduce()``, but over the ranks before this one. Rank 0 gets the identity."""
    @overload
    def exscan(self, x: _Element, op: str = "sum", out: None = None) -> _Element: ...
    @overload
    def exscan(self, x: _Number, op: str = "sum", out: None = None) -> _Number: ...
    @overload
    def exscan(
        self, x: NDArray[_Element], op: str = "sum", out: None = None
    ) -> NDArray[_Element]: ...
    @overload
    def exscan(self, x: _Data, op: _Op = "sum", out: _Memory | None = None) -> Any: ...
    @overload
    def reduce(
        self, x: np.bool_, op: _Op = "sum", root: SupportsIndex = 0, out: None = None
    ) -> np.int64 | np.bool_ | None:
        """As ``allreduce()``, but only root gets the result. The others get None."""
    @overload
    def reduce(
        self, x: _Element, op: _Op = "sum", root: SupportsIndex = 0, out: None = None
    ) -> _Element | None: ...
    @overload
    def reduce(
        self, x: _Number, op: _Op = "sum", root: SupportsIndex = 0, out: None = None
    ) -> _Number | None: ...
    @overload
    def reduce(
        self, x: NDArray[_Element], op: _Op = "sum", root: SupportsIndex = 0, out: None = None
    ) -> NDArray[_Element] | None: ...
    @overload
    def reduce(
        self, x: _Data, op: _Op = "sum", root: SupportsIndex = 0, out: _Memory | None = None
    ) -> Any: ...
    @overload
    def minloc(self, x: _Element, location: SupportsIndex | None = None) -> tuple[_Element, int]:
        """Return the least of the ranks' x, and its location: by default its rank."""
    @overload
    def minloc(self, x: _Number, location: SupportsIndex | None = None) -> tuple[_Number, int]: ...
    @overload
    def minloc(
        self, x: _Memory | Sequence[Any], location: _Data | None = None
    ) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
    @overload
    def maxloc(self, x: _Element, location: SupportsIndex | None = None) -> tuple[_Element, int]:
        """Return the greatest of the ranks' x, and its location: by default its rank."""
    @overload
    def maxloc(self, x: _Number, location: SupportsIndex | None = None) -> tuple[_Number, int]: ...
    @overload
    def maxloc(
        self, x: _Memory | Sequence[Any], location: _Data | None = None
    ) -> tuple[NDArray[Any], NDArray[np.int64]]: ...
    def persistent_allreduce(
        self, x: _Memory, op: str | np.ufunc = "sum", out: _Memory | None = None
    ) -> Exchange:
        """Return an Exchange, each run of which is an allreduce of x into its ``result``."""
    def exact_sum(self, x: _Data) -> float:
        """Return the correctly rounded sum of all elements of all ranks' x."""
    def broadcast(self, x: _Out, root: SupportsIndex = 0) -> _Out:
        """Overwrite the array x with root's, in place, and return x."""
    @overload
    def gather(self, x: _Data, root: SupportsIndex = 0, out: None = None) -> NDArray[Any] | None:
        """Return every rank's x, stacked on a new first axis, on root. The others get None."""
    @overload
    def gather(self, x: _Data, root: SupportsIndex = 0, out: _Out | None = None) -> _Out | None: ...
    @overload
    def allgather(self, x: _Data, out: None = None) -> NDArray[Any]:
        """As ``gather()``, but every rank gets the result."""
    @overload
    def allgather(self, x: _Data, out: _Out) -> _Out: ...
    def scatter(
        self, x: _Data | None = None, root: SupportsIndex = 0, out: _Memory | None = None
    ) -> Any:
        """Return ``x[rank]`` of root's x. The others may pass None."""
    @overload
    def alltoall(self, x: _Data, out: None = None) -> NDArray[Any]:
        """Send ``x[r]`` to each rank r, and return an array whose entry r came from rank r."""
    @overload
    def alltoall(self, x: _Data, out: _Out) -> _Out: ...
    def gatherv(
        self, x: _Data, root: SupportsIndex = 0, out: _Memory | None = None
    ) -> tuple[NDArray[Any], _Counts] | tuple[None, None]:
        """Return every rank's x joined along the first axis, and their lengths, on root."""
    def allgatherv(self, x: _Data, out: _Memory | None = None) -> tuple[NDArray[Any], _Counts]:
        """As ``gatherv()``, but every rank gets the result."""
    def scatterv(
        self,
        x: _Data | None = None,
        counts: _Integers | None = None,
        root: SupportsIndex = 0,
        out: _Memory | None = None,
    ) -> NDArray[Any]:
        """Cut root's x along its first axis, and return this rank's part."""
    def alltoallv(
        self, x: _Data, counts: _Integers, out: _Memory | None = None
    ) -> tuple[NDArray[Any], _Counts]:
        """Send ``counts[r]`` entries of x to each rank r; return what came, and the lengths."""
    @overload
    def split(self, color: SupportsIndex | np.bool_, key: SupportsIndex = 0) -> Comm:
        """Return a new Comm of the ranks that pass the same color. None gives None."""
    @overload
    def split(self, color: None, key: SupportsIndex = 0) -> None: ...
    def split_host(self) -> Comm:
        """Return a new Comm of the ranks on this host."""
    def revoke(self) -> None:
        """End the pending and later calls on this communicator, on every rank."""
    def _revoked(self) -> bool: ...
    @overload
    def agree(self, flag: bool | np.bool_ = True) -> bool:
        """Return the and of the flags of the ranks that are left, the same on each."""
    @overload
    def agree(self, flag: SupportsIndex) -> int: ...
    def shrink(self) -> Comm:
        """Return a new Comm of the ranks that are left, in their old order."""
    def failed(self) -> tuple[int, ...]:
        """Return the ranks that this one knows to be dead."""
    def acknowledge(self) -> tuple[int, ...]:
        """Let waits for any rank go on despite the known deaths, and return those."""
    def coords_of(self, rank: SupportsIndex) -> tuple[int, ...]:
        """Return the coordinates of a rank of this grid."""
    def rank_at(self, coords: _Integers) -> int | None:
        """Return the rank at these coordinates, or None past an open edge."""
    def neighbor(self, axis: SupportsIndex, shift: SupportsIndex) -> int | None:
        """Return the rank that lies shift steps along an axis, or None past an open edge."""
    def send(self, x: _Data, dest: SupportsIndex | None, tag: SupportsIndex = 0) -> None:
        """Send the elements of x, and return once x may be overwritten."""
    def recv(
        self, x: _Memory, source: SupportsIndex | None = None, tag: SupportsIndex | None = None
    ) -> Status:
        """Receive a message into x. None matches any source or tag."""
    def isend(self, x: _Data, dest: SupportsIndex | None, tag: SupportsIndex = 0) -> Request:
        """Start a ``send()``."""
    def irecv(
        self, x: _Memory, source: SupportsIndex | None = None, tag: SupportsIndex | None = None
    ) -> Request:
        """Start a ``recv()``."""
    def probe(
        self, source: SupportsIndex | None = None, tag: SupportsIndex | None = None
    ) -> Status:
        """Wait for a message that ``recv()`` would get, describe it, and leave it."""
    def iprobe(
        self, source: SupportsIndex | None = None, tag: SupportsIndex | None = None
    ) -> Status | None:
        """As ``probe()``, but return None at once if there is no such message."""
    def send_object(self, obj: object, dest: SupportsIndex | None, tag: SupportsIndex = 0) -> None:
        """Send a copy of any object that pickles, for ``recv_object()``."""
    @overload
    def recv_object(
        self,
        source: SupportsIndex | None = None,
        tag: SupportsIndex | None = None,
        *,
        with_status: Literal[True],
    ) -> tuple[Any, Status]:
        """Return an object from ``send_object()``, and its Status."""
    @overload
    def recv_object(
        self,
        source: SupportsIndex | None = None,
        tag: SupportsIndex | None = None,
        with_status: bool = False,
    ) -> Any:
        """Return an object from ``send_object()``. None matches any source or tag."""
    def barrier(self) -> None:
        """Return once every rank has called it."""
    def connect(
        self, peer: SupportsIndex | None, send_id: SupportsIndex = 0, recv_id: SupportsIndex = 0
    ) -> Connection:
        """Pair with the peer's connection that has the ids swapped, without waiting."""
    def close(self) -> None:
        """Deliver what was posted, and free the communicator and its connections."""
    @property
    def _rank(self) -> int: ...
    @property
    def _size(self) -> int: ...
    def _abort(self, status: int, message: str, /) -> NoReturn: ...
    def _allocate_shared(self, nbytes: int, /) -> NDArray[np.uint8]: ...
    def _cart(self, dims: tuple[Any, ...], periodic: tuple[int, ...], /) -> Comm: ...
    def _dims(self) -> tuple[int, ...]: ...
    def _periodic(self) -> tuple[int, ...]: ...
    def _halo(
        self,
        arrays: _Memory | Sequence[_Memory],
        lower: Sequence[int],
        upper: Sequence[int],
        axes: Sequence[int],
        corners: bool,
        arrange: Callable[[NDArray[Any]], NDArray[Any]] | None,
        /,
    ) -> Exchange: ...
    def _heap(self, nbytes: int, /) -> Heap: ...
    def _view_to_expose(self, array: _Memory, /) -> NDArray[Any]: ...
    def _region(self, array: NDArray[Any], lengths: _Counts, long_axis: int, /) -> Region: ...
    def _is_root(self, root: SupportsIndex, /) -> bool: ...
    def _move_frames(
        self, movement: int, frames: tuple[bytes, ...], root: SupportsIndex, state: int, /
    ) -> tuple[list[bytes | memoryview], int]: ...
    def _pauses(self) -> tuple[int, int]: ...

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
        """The window's array. For a tensor or a buffer, an ndarray on the same memory."""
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
    """Windows that one call drives, a halo, or a persistent allreduce."""

    def __new__(cls, windows: Iterable[Window]) -> Self: ...
    @property
    def windows(self) -> tuple[Window, ...]:
        """The windows that the exchange was made of, in order."""
    @property
    def result(self) -> NDArray[Any]:
        """The array that each run of a persistent allreduce fills."""
    def start(self, arrays: _Memory | Sequence[_Memory] | None = None, /) -> None:
        """Begin the transfers, without blocking. A halo can be given other arrays for this once."""
    def test(self) -> bool:
        """Return whether every transfer is done, without blocking."""
    def wait(self) -> None:
        """Wait for every transfer."""
    def run(self, arrays: _Memory | Sequence[_Memory] | None = None, /) -> None:
        """``start(arrays)``, then ``wait()``."""
    def close(self) -> None:
        """Free the exchange."""

@final
class Request(Handle):
    """A send or a receive under way, from ``Comm.isend()`` or ``irecv()``."""

    def wait(self) -> Status:
        """Block until the array is the caller's again. A further call gives the same outcome."""
    def test(self) -> bool:
        """Return whether the request has ended, without blocking."""
    def close(self) -> None:
        """Free the request. A pending send is still delivered; a pending receive is withdrawn."""

@final
class Status:
    """What a receive, a probe or a request tells about a message."""

    @property
    def source(self) -> int:
        """The rank that sent the message. For a send, its destination."""
    @property
    def tag(self) -> int:
        """The message's tag."""
    @property
    def nbytes(self) -> int:
        """The message's length in bytes."""
    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The dtype of its elements, where that is known."""
    @property
    def _element_id(self) -> int: ...

@type_check_only
class _Accesses(Exposed):
    """The methods that the extension gives both to ``Heap`` and to ``Region``."""

    @property
    def comm(self) -> Comm:
        """The communicator."""
    @property
    def size(self) -> int:
        """The bytes that this rank exposes."""
    def size_of(self, rank: SupportsIndex, /) -> int:
        """Return the bytes that a rank exposes."""
    def provider(self, rank: SupportsIndex, /) -> str:
        """Return the name of the provider that reaches a rank."""
    def pointer(self, place: _Place, rank: _Rank) -> NDArray[Any] | None:
        """Return the rank's own memory at the place, or None if this rank cannot map it."""
    def put(self, place: _Place, data: _Data, rank: _Rank) -> None:
        """Write data to the place on a rank. It has arrived after the next ``quiet()``."""
    def get(self, buffer: _Memory, place: _Place, rank: _Rank) -> None:
        """Fill buffer from the place on a rank."""
    def iput(self, place: _Place, data: _Data, rank: _Rank) -> None:
        """Start a ``put()``. data must not change until a ``quiet()`` succeeds."""
    def iget(self, buffer: _Memory, place: _Place, rank: _Rank) -> None:
        """Start a ``get()``. buffer is filled once a ``quiet()`` succeeds."""
    def put_signal(
        self,
        place: _Place,
        data: _Data,
        signal: _Place,
        value: SupportsIndex,
        rank: _Rank,
        op: Literal["set", "add"] = "set",
    ) -> None:
        """``put()``, and then update signal. A rank that sees that also sees the data."""
    def accumulate(
        self, place: _Place, data: _Data, rank: _Rank, op: str | np.ufunc = "sum"
    ) -> None:
        """Combine data into the place on a rank, each element atomically."""
    def fetch(self, place: _Place, rank: _Rank) -> Any:
        """Atomically read one element on a rank, and return an int or a float."""
    def set(self, place: _Place, value: _Value, rank: _Rank) -> None:
        """Atomically store value."""
    def add(self, place: _Place, value: _Value, rank: _Rank) -> None:
        """Atomically add value."""
    def swap(self, place: _Place, value: _Value, rank: _Rank) -> Any:
        """Atomically store value, and return what was there."""
    def fetch_add(self, place: _Place, value: _Value, rank: _Rank) -> Any:
        """Atomically add value, and return what was there."""
    def fetch_and(self, place: _Place, value: SupportsIndex, rank: _Rank) -> Any:
        """Atomically do ``&= value``, and return what was there."""
    def fetch_or(self, place: _Place, value: SupportsIndex, rank: _Rank) -> Any:
        """Atomically do ``|= value``, and return what was there."""
    def fetch_xor(self, place: _Place, value: SupportsIndex, rank: _Rank) -> Any:
        """Atomically do ``^= value``, and return what was there."""
    def compare_swap(self, place: _Place, expected: _Value, value: _Value, rank: _Rank) -> Any:
        """Atomically store value if the place has expected, and return what was there."""
    def wait_until(self, place: _Place, comparison: _Comparison, value: _Value) -> Any:
        """Wait until one element of this rank's compares so with value, and return it."""
    def test_until(self, place: _Place, comparison: _Comparison, value: _Value) -> bool:
        """Tell whether ``wait_until()`` would return at once."""
    def fence(self) -> None:
        """Have each rank see this rank's earlier updates before its later ones."""
    def quiet(self) -> None:
        """Wait until this rank's earlier accesses are complete."""
    def barrier(self) -> None:
        """``quiet()``, and then wait for every rank."""
    def try_lock(self, place: _Place, rank: _Rank) -> bool:
        """Take the lock if it is free, and tell whether it was."""
    def unlock(self, place: _Place, rank: _Rank) -> None:
        """``quiet()``, and then release the lock."""
    def close(self) -> None:
        """Complete all accesses, and end them. The call is collective."""
    def _lock(self, place: _Place, rank: _Rank, /) -> None: ...
    def _own_view(self, places: _Place, /) -> NDArray[Any]: ...
    def _until_any(
        self,
        places: NDArray[Any],
        comparison: _Comparison,
        values: NDArray[Any],
        skip: NDArray[np.intc] | None,
        waits: bool,
        /,
    ) -> int | None: ...

@final
class Heap(_Accesses, HeapBase):
    """Memory that every rank can read and write on every other, from ``Comm.heap()``."""

    @property
    def used(self) -> int:
        """The bytes in arrays, as the allocator rounds them."""
    @property
    def largest(self) -> int:
        """The bytes of the largest array that would still fit."""
    @property
    def allocator(self) -> str:
        """The name of the allocator."""
    def _alloc(self, nbytes: int, alignment: int, zeroed: bool, /) -> int: ...
    def _map(self, offset: int, nbytes: int, alignment: int, /) -> Mapping: ...
    def _claim(self, array: NDArray[Any], /) -> list[Mapping]: ...
    def _copy(self, claimed: list[Mapping], /) -> None: ...
    def _unclaim(self, claimed: list[Mapping], /) -> None: ...
    def _free(self, offset: int, claimed: list[Mapping], /) -> None: ...
    def _realloc(self, offset: int, nbytes: int, claimed: list[Mapping], /) -> int: ...

@final
class Region(_Accesses):
    """An array of each rank's that every rank can read and write, from ``Comm.region()``."""

    @property
    def array(self) -> NDArray[Any]:
        """A view of this rank's array, until ``close()``."""
    def shape_of(self, rank: SupportsIndex, /) -> tuple[int, ...]:
        """Return the shape of a rank's array."""

@final
class Mapping:
    """The memory beneath an array from a heap."""

    order: Literal["C", "F"]
    @property
    def offset(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def alignment(self) -> int: ...
    def as_bytes(self) -> NDArray[np.uint8]: ...
