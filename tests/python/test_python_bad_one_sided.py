"""Wrong arguments to heaps and regions: a clear error, no hang, and nothing changed."""

import pickle

import numpy as np
from python_ranks import on_ranks, refused, run_checks

import pmr


@on_ranks(3)
def test_bad_input(comm):
    run_checks(comm, globals())


def check_unequal_requests_fail_on_every_rank(comm):
    odd = comm.rank == comm.size - 1

    def differ(function, usual, unusual):
        refused(pmr.Error, "rank 0 calls .* but rank", function, *(unusual if odd else usual))

    differ(comm.heap, [4096], [8192])
    with comm.heap(1 << 16) as heap, comm.heap(1 << 16) as another:
        x, y, z = heap.zeros(4), heap.zeros(4), another.zeros(4)
        used = heap.used
        differ(heap.zeros, [4], [5])
        differ(heap.zeros, [(2, 3)], [(3, 2)])
        differ(heap.empty, [4, "i8"], [4, "f8"])
        differ(heap.empty, [(2, 3), "f8", "C"], [(2, 3), "f8", "F"])
        differ(heap.empty, [4, "f8", "C", 64], [4, "f8", "C", 128])
        differ(heap.free, [x], [y])
        differ(heap.realloc, [x, 8], [x, 9])
        differ(lambda call, what: call(what), [heap.zeros, 4], [heap.free, x])
        differ(lambda call, what: call(what), [heap.free, x], [another.free, z])
        differ(comm.region, [np.zeros(3)], [np.zeros(0, "i8")])
        differ(comm.region, [np.zeros(3)], [np.zeros((3, 1))])
        for unusual in np.zeros((2, 4)), np.zeros((2, 3), order="F"):
            refused(pmr.Error, "do not fit", comm.region, unusual if odd else np.zeros((2, 3)))
        assert heap.used == used
        heap.put(x, 1, (comm.rank + 1) % comm.size)
        heap.barrier()
        assert x.all() and not y.any()


def check_one_ranks_bad_argument_fails_on_every_rank(comm):
    def fails(exception, text, function, usual, wrong):
        refused(exception, text, function, *(wrong if comm.rank == 1 else usual))

    fails(TypeError, "nbytes must be an integer", comm.heap, [4096], [4096.0])
    fails(ValueError, "nbytes must be 0 or more", comm.heap, [4096], [-1])
    fails(ValueError, "below 2", comm.heap, [4096], [10**5000])
    a = np.zeros(4)
    fails(TypeError, "array or a buffer", comm.region, [a], [[1.0]])
    fails(TypeError, "objects", comm.region, [a], [a.astype(object)])
    fails(ValueError, "contiguous", comm.region, [a], [a[::2]])
    fails(ValueError, "read-only", comm.region, [a], [b"abc"])
    with comm.heap(1 << 16) as heap:
        x = heap.zeros(4)
        fails(ValueError, "negative", heap.zeros, [4], [-4])
        fails(TypeError, "not understood", heap.zeros, [4], [4, "pigeon"])
        fails(TypeError, "objects", heap.empty, [4], [4, object])
        fails(ValueError, "order", heap.zeros, [4], [4, float, "X"])
        fails(ValueError, "power of two", heap.zeros, [4], [4, float, "C", 96])
        fails(ValueError, "power of two", heap.zeros, [4], [4, float, "C", 4 << 20])
        fails(TypeError, "must be a view", heap.free, [x], [None])
        fails(ValueError, "no view", heap.free, [x], [x.copy()])
        fails(ValueError, "only a part", heap.free, [x], [x[:2]])
        fails(ValueError, "negative", heap.realloc, [x, 8], [x, -8])
        refused(ValueError, "too big", heap.zeros, (0, 1 << 62))
        refused(ValueError, "too big", heap.realloc, x, (0, 1 << 62))
        heap.free(x)
        refused(ValueError, "was freed", heap.free, x)
        assert heap.used == 0


def check_exhaustion_fails_on_every_rank(comm):
    refused(ValueError, "address space", comm.heap, 1 << 62)
    with comm.heap(1 << 16) as heap:
        x = heap.zeros(4, "i8")
        x[:] = 7
        refused(pmr.Error, "heap", heap.zeros, 1 << 16)
        refused(pmr.Error, "heap", heap.empty, 1 << 40)
        refused(pmr.Error, "heap", heap.realloc, x, 1 << 16)
        assert heap.fetch_add(x[:1], 1, (comm.rank + 1) % comm.size) == 7
        heap.barrier()
        assert x.tolist() == [8, 7, 7, 7]


def check_what_is_no_place(comm):
    right = (comm.rank + 1) % comm.size
    with comm.heap(4096) as heap, comm.heap(4096) as another:
        x, y = heap.zeros(4, "i8"), another.zeros(4, "i8")
        frozen = x.view()
        frozen.flags.writeable = False
        for exception, text, place in [
            (TypeError, r"x\[3:4\] a view", x[3]),
            (TypeError, "must be a view", 3),
            (TypeError, "masked", np.ma.masked_array(x)),
            (ValueError, "makes a copy", x[[0, 1]]),
            (ValueError, "another heap", y),
            (ValueError, "read-only", frozen),
            (ValueError, "reaches past", np.lib.stride_tricks.as_strided(x, (5,))),
            (ValueError, "reaches past", np.lib.stride_tricks.as_strided(x, (2,), (-8,))),
        ]:
            refused(exception, text, heap.put, place, 1, right)
        if (there := heap.pointer(x, right)) is not None:
            refused(ValueError, "from pointer", heap.put, there, 1, right)
        for rank in -2, -1, comm.size:
            refused(ValueError, "rank", heap.put, x, 1, rank)
        refused(TypeError, "rank", heap.fetch, x[:1], 1.0)
        refused(TypeError, "missing", heap.put, x, 1)
        refused(TypeError, "pickled", pickle.dumps, heap)
        heap.barrier()
        assert not x.any() and not y.any()
    a = np.zeros(8, "i8")
    with comm.region(a[2:6]) as region:
        for exception, text, place in [
            (TypeError, "an element of the array or an index", a[3]),
            (TypeError, "not list", [0, 1]),
            (TypeError, "not bool", True),
            (TypeError, "not float", 1.0),
            (TypeError, "slice indices", slice(0.5)),
            (ValueError, "no view", a[1:3]),
            (ValueError, "no view", a[5:7]),
            (ValueError, "no view", np.array([1])),
            (ValueError, "outside", -5),
            (ValueError, "outside", 1 << 70),
            (ValueError, "outside", (1 << 70,)),
            (ValueError, "too many indices", (0, 0)),
        ]:
            refused(exception, text, region.put, place, 1, right)
        refused(ValueError, "3 elements .* has 2", region.put, np.s_[2:5], a[:3], right)
    assert not a.any()


def check_some_fields_are_no_destination(comm):
    inner = np.dtype("i1,f8,i1", align=True)
    outer = np.dtype([("n", "i8"), ("inner", inner, 2)])
    with comm.heap(1 << 16) as heap, comm.connect(None) as link:
        grown = heap.realloc(heap.zeros(0, outer), (2, 3))
        for x in heap.zeros((2, 3), outer, "F"), grown, pmr.zeros(2, outer), np.zeros(2, outer):
            for part in x[["n"]], x["inner"][["f0", "f2"]][:1]:
                refused(TypeError, "some fields", link.recv_window, part)
                refused(TypeError, "some fields", heap.put, part, 1, 0)
        heap.put(grown["inner"], (1, 2, 3), comm.rank)
        heap.barrier()
        assert (grown["inner"]["f1"] == 2).all() and not grown["n"].any()


def check_values_that_do_not_fit(comm):
    with comm.heap(1 << 16) as heap:
        for dtype, misfits, strangers in [
            ("i1", [128, -129, [1, 300], 1.5, np.int64(200), np.nan], ["1", 1j, None]),
            ("i4", [2**31, np.int64(-(2**31) - 1), np.array(2**40)], [np.timedelta64(1, "s")]),
            ("u4", [-1, 2**32, np.int8(-1)], []),
            ("i8", [2**63, np.uint64(2**63), 2.0**63, [-1, 2**63], 10**5000, np.inf], [{}]),
            ("u8", [-1, 2**64, np.int64(-1), 0.5], []),
            ("f2", [70_000], []),
            ("f4", [1e39, [0, -1e39], 2**200], [1j, "1"]),
            ("f8", [10**400], [None, np.complex128(1)]),
            ("?", [2, 0.5], ["yes"]),
            ("S2", [b"abc"], [1]),
            ("U2", ["abc"], [1]),
            ("M8[D]", ["2001-02-03T04"], [1.5]),
            ("u1,f4", [(256, 0), (0, 1e39)], [("a", 0)]),
        ]:
            x = heap.zeros(2, dtype)
            for exception, wrong in (ValueError, misfits), (TypeError, strangers):
                for value in wrong:
                    for place in x, x[:1]:
                        refused(exception, "data.* the place", heap.put, place, value, 0)
                    if x.dtype.kind in "iuf":
                        refused(exception, "value .* the place", heap.swap, x[:1], value, 0)
            heap.barrier()
            assert not any(x.tobytes())


def check_arrays_that_do_not_fit(comm):
    with comm.heap(4096) as heap:
        x, words, small = heap.zeros(4), heap.zeros(4, "i8"), heap.zeros(4, "i2")
        swapped, times = heap.zeros(1, ">i8"), heap.zeros(1, "M8[s]")
        crooked = words.view("u1")[4:12].view("i8")
        for exception, text, function, *arguments in [
            (TypeError, "float32 but the place holds float64", heap.put, x, x.astype("f4"), 0),
            (TypeError, "int64 but the place holds float64", heap.get, words.copy(), x, 0),
            (TypeError, "astype", heap.put, times, times.astype("M8[ms]"), 0),
            (TypeError, "masked", heap.put, x, np.ma.ones(4), 0),
            (TypeError, "masked", heap.put, x, np.ma.masked, 0),
            (TypeError, "array or a buffer", heap.get, [0.0] * 4, x, 0),
            (ValueError, "3 elements but the place has 4", heap.put, x, np.ones(3), 0),
            (ValueError, "5 elements but the place has 4", heap.iget, np.ones(5), x, 0),
            (ValueError, "does not fill", heap.put, x, [1, 2, 3], 0),
            (ValueError, "31 bytes", heap.put, x, bytes(31), 0),
            (ValueError, "read-only", heap.get, bytes(32), x, 0),
            (ValueError, "gaps", heap.get, memoryview(bytearray(64))[::2], x, 0),
            (ValueError, "one element", heap.fetch_add, words, 1, 0),
            (ValueError, "align", heap.add, crooked, 1, 0),
            (TypeError, "native byte order", heap.add, swapped, 1, 0),
            (TypeError, "int16", heap.add, small[:1], 1, 0),
            (TypeError, "float64", heap.fetch_or, x[:1], 1, 0),
            (TypeError, "float64", heap.accumulate, x, 1, 0, "bor"),
            (TypeError, "built-in", heap.accumulate, x, 1, 0, np.gcd),
            (ValueError, "unknown op", heap.accumulate, x, 1, 0, "pigeon"),
            (TypeError, "uint64 or int64", heap.put_signal, x, 1, x[:1], 1, 0),
            (ValueError, "'set' or 'add'", heap.put_signal, x, 1, words[:1], 1, 0, "sum"),
            (TypeError, "uint64 or int64", heap.lock, small[:1], 0),
            (ValueError, "comparison", heap.wait_until, x[:1], "=", 0),
            (TypeError, "comparison", heap.test_until_any, x, 0, 0),
            (ValueError, "does not fill", heap.wait_until_any, x, "==", [0, 0]),
            (ValueError, "skip has 1", heap.wait_until_any, x, "==", 0, [True]),
            (TypeError, "skip must hold a bool", heap.wait_until_any, x, "==", 0, [0, 1, 2, 3]),
        ]:
            refused(exception, text, function, *arguments)
        heap.barrier()
        assert not (x.any() or words.any() or small.any())
