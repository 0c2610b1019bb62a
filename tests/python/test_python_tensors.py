"""Tensors that offer nothing but DLPack work as arrays, and a device's memory is refused."""

import gc
import mmap
import weakref

import numpy as np
from python_ranks import TYPES, assert_same, on_ranks, other, refused, run_checks, swap

READS_FLAGS = np.lib.NumpyVersion(np.__version__) >= "2.2.5"


class Tensor:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class OldTensor(Tensor):
    """From before DLPack 1.0."""

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__()


class Immutable(mmap.mmap):
    """As a JAX array, of which only the buffer says that it is read-only."""

    def __dlpack__(self, stream=None):
        return np.zeros(len(self), "u1").__dlpack__()

    def __dlpack_device__(self):
        return 1, 0


class OnDevice:
    def __init__(self, device):
        self._device = device

    def __dlpack__(self, **options):
        raise AssertionError("a device's memory was asked for")

    def __dlpack_device__(self):
        return self._device, 1


class OnlyCuda:
    def __init__(self):
        self.__cuda_array_interface__ = {"shape": (2,), "typestr": "<f8", "data": (64, False)}

    def __array__(self, *_, **__):
        raise AssertionError("a device's memory was copied")


def check_every_type_and_layout_is_used_in_place(comm):
    link = other(comm)
    for kind in Tensor, OldTensor:
        for dtype in TYPES if READS_FLAGS else TYPES[1:]:  # NumPy 1.24 exports no bool
            source = (np.arange(24).reshape(4, 6) % (3 + comm.rank)).astype(dtype)
            expected = (np.arange(24).reshape(4, 6) % (4 - comm.rank)).astype(dtype)
            room = np.zeros((3, 8), dtype)
            swap(link, kind(source[:, ::-2]), kind(room.T[1::2]))
            assert_same(room.T[1::2], expected[:, ::-2], dtype)
            assert not room.T[::2].any()
    with link.send_window(Tensor(source)) as window:
        assert np.shares_memory(window.array, source)


def check_collectives(comm):
    x = np.array([1.0, 2.0]) + 10 * comm.rank
    both = np.array([[1.0, 2.0], [11.0, 12.0]])
    calls = [
        (comm.allreduce, x, both.sum(0)),
        (comm.scan, x, both.cumsum(0)[comm.rank]),
        (comm.allgather, x, both),
        (comm.alltoall, x, both[:, comm.rank]),
        (comm.scatter, both, x),
    ]
    for call, given, expected in calls:
        assert_same(call(Tensor(given)), expected)
        room = np.zeros_like(expected)
        out = Tensor(room)
        assert call(Tensor(given), out=out) is out
        assert_same(room, expected)

    counts = Tensor(np.array([1, 1]))
    assert_same(comm.alltoallv(Tensor(x), counts)[0], both[:, comm.rank])
    assert_same(comm.scatterv(Tensor(both), counts), x[None])
    assert_same(comm.allgatherv(Tensor(x))[0], both.ravel())
    assert_same(comm.maxloc(Tensor(x), Tensor(np.array([5, 6]) + comm.rank))[1], np.array([6, 7]))
    assert_same(comm.allreduce(x, lambda a, b: Tensor(a + b)), both.sum(0))
    assert_same(comm.allreduce(Tensor(np.array(2))), np.array(4))
    assert comm.exact_sum(Tensor(x)) == 26
    refused(TypeError, "float32 or float64", comm.exact_sum, counts)

    with comm.persistent_allreduce(Tensor(x), out=Tensor(x)) as total:
        x += 1
        total.run()
        assert_same(x, both.sum(0) + 2)
    x[:] = comm.rank
    comm.broadcast(Tensor(x), root=1)
    assert x.tolist() == [1, 1]


def check_messages_keep_the_memory_and_its_type(comm):
    peer, sent, got = 1 - comm.rank, np.full(100_000, comm.rank, "u1"), np.zeros(100_000, "u1")
    alive = weakref.ref(sent)
    request = comm.isend(Tensor(sent), peer)
    del sent
    gc.collect()
    assert alive() is not None
    assert comm.recv(Tensor(got), peer).dtype == "u1"
    assert (got == peer).all()
    request.wait()
    request.close()
    assert alive() is None


def check_halos(comm):
    with comm.cart(Tensor(np.array([2])), periodic=True) as grid:
        u, v = np.full((2, 3), float(comm.rank)), np.full(3, float(comm.rank))
        halo = grid.halo([Tensor(u), Tensor(v)], axes=-1)
        halo.run()
        assert u.tolist() == [v.tolist()] * 2 == [[1 - comm.rank, comm.rank, 1 - comm.rank]] * 2
        u, v = u + 5, v + 5
        u[:, 1] = v[1] = 7
        halo.run([Tensor(u), Tensor(v)])
        assert (u == 7).all() and (v == 7).all()


def check_one_sided_calls(comm):
    peer, got = 1 - comm.rank, np.zeros(4, "i8")
    with comm.heap(1 << 16) as heap:
        x = heap.zeros(4, "i8")
        heap.put(Tensor(x[:2]), Tensor(np.array([3, 4])), peer)
        heap.iput(x[2:], Tensor(np.array(9)), peer)
        heap.barrier()
        heap.get(Tensor(got), Tensor(x), peer)
        assert got.tolist() == [3, 4, 9, 9]
        assert heap.test_until_any(Tensor(x), "==", Tensor(np.array([0, 4, 0, 0]))) == 1
        refused(TypeError, "holds uint8", heap.put, x, Tensor(np.zeros(32, "u1")), peer)
    with comm.region(Tensor(got)) as region:
        assert region.fetch_add(Tensor(got[1:2]), Tensor(np.array([2])), peer) == 4
        region.barrier()
    assert got.tolist() == [3, 6, 9, 9]


def check_read_only_tensors_are_only_read(comm):
    fixed = np.ones(2)
    fixed.flags.writeable = False
    if READS_FLAGS:
        assert comm.allreduce(Tensor(fixed)).tolist() == [2, 2]
        refused(ValueError, "read-only", comm.allreduce, fixed, out=Tensor(fixed))
        refused(ValueError, "read-only", comm.irecv, Tensor(fixed))
    refused(TypeError, "through DLPack.*readonly", comm.irecv, OldTensor(fixed))
    refused(ValueError, "read-only", comm.irecv, Immutable(-1, 8, prot=mmap.PROT_READ))


def check_what_numpy_cannot_view_is_refused(comm):
    negated = Tensor(np.ones(2))
    negated.is_neg = lambda: True
    refused(TypeError, "resolve_neg", comm.allreduce, negated)
    refused(TypeError, "cannot view x, of type Tensor", comm.allreduce, Tensor(np.ones(2, "M8[s]")))


def check_device_memory_is_refused_before_any_traffic(comm):
    devices = {
        "in CUDA memory .device 1.": OnDevice(2),
        "in ROCm memory": OnDevice(10),
        "in CUDA managed memory": OnDevice(13),
        "device type 99": OnDevice(99),
        "in CUDA memory.*copy this OnlyCuda to the host": OnlyCuda(),
    }
    link, x = other(comm), np.ones(2)
    with comm.cart([2]) as grid, comm.heap(1 << 16) as heap:
        place = heap.zeros(2)
        calls = [
            *(comm.allreduce, comm.allgather, comm.alltoall, comm.broadcast, comm.exact_sum),
            *(comm.minloc, comm.persistent_allreduce, comm.irecv, comm.recv, grid.halo),
            *(link.send_window, link.recv_window),
            lambda tensor: comm.send(tensor, 1),
            lambda tensor: comm.allreduce(x, out=tensor),
            lambda tensor: heap.put(place, tensor, 1),
            lambda tensor: heap.put(tensor, x, 1),
            lambda tensor: heap.get(tensor, place, 1),
        ]
        # The other rank takes no part, and would find any traffic out of step.
        for text, tensor in devices.items() if comm.rank == 0 else ():
            for call in calls:
                refused(TypeError, text, call, tensor)
        assert comm.allreduce(1) == 2
        assert comm.iprobe() is None
    # These tell the other ranks, which would else wait for ever.
    for call in comm.allgatherv, comm.region:
        refused(TypeError, "CUDA", call, (OnDevice(2), x)[comm.rank])


@on_ranks(2)
def test_tensors(comm):
    run_checks(comm, globals())
