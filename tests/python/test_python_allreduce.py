"""Allreduce against NumPy. Every rank can work out what all the others hold."""

import array
import enum
import functools
import math
import operator

import numpy as np
import pytest
from python_ranks import BOOL, COMPLEX, FLOATS, INTEGERS, TYPES, assert_same, on_ranks

import pmr

OPERATIONS = {
    "sum": (np.add, INTEGERS + FLOATS + COMPLEX),
    "prod": (np.multiply, INTEGERS + FLOATS + COMPLEX),
    "min": (np.minimum, BOOL + INTEGERS + FLOATS),
    "max": (np.maximum, BOOL + INTEGERS + FLOATS),
    "land": (np.logical_and, BOOL + INTEGERS),
    "lor": (np.logical_or, BOOL + INTEGERS),
    "lxor": (np.logical_xor, BOOL + INTEGERS),
    "band": (np.bitwise_and, BOOL + INTEGERS),
    "bor": (np.bitwise_or, BOOL + INTEGERS),
    "bxor": (np.bitwise_xor, BOOL + INTEGERS),
}
PERIOD = 251  # a prime, so that no misplaced piece goes unseen


@functools.cache
def values(dtype, rank):
    """Integers span their range and wrap; floats are such that no order of operations rounds."""
    random, dtype = np.random.default_rng(rank), np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(PERIOD) < 0.7
    if dtype.kind in "iu":
        return np.frombuffer(random.bytes(PERIOD * dtype.itemsize), dtype) * values("?", rank)
    choices = [-2, -1, 0.5, 1, 2] + ([1j, 1 - 1j] if dtype.kind == "c" else [])
    return random.choice(choices, PERIOD).astype(dtype)


@functools.cache
def repeated(dtype, rank):
    return np.resize(values(dtype, rank), 140_001 // np.dtype(dtype).itemsize)


def combined(ufunc, dtype, size):
    parts = [values(dtype, rank) for rank in range(size)]
    if ufunc.__name__.startswith("logical"):
        parts = [part != 0 for part in parts]
    return functools.reduce(ufunc, parts).astype(dtype)


@on_ranks(1, 2, 3, 4, 5, 9)
def test_every_type_and_operation(comm):
    for op, (ufunc, dtypes) in OPERATIONS.items():
        for dtype in dtypes:
            mine, expected = repeated(dtype, comm.rank), combined(ufunc, dtype, comm.size)
            expected = np.tile(expected, mine.size // PERIOD + 1)
            for count in 0, 1, 7, 67, 1031, mine.size:
                x = mine[:count].copy()
                framed = np.full(count + 2, 1, dtype)
                comm.allreduce(x, op, out=framed[1:-1])
                assert_same(framed[1:-1], expected[:count], (op, dtype, count))
                assert framed[0] == framed[-1] == 1
                assert x.tobytes() == mine[:count].tobytes(), "the input changed"
            assert comm.allreduce(x, op=op, out=x) is x
            assert_same(x, framed[1:-1], (op, dtype, "in place"))
    large = np.resize(values("f8", comm.rank), 600_001)
    assert_same(comm.allreduce(large), np.resize(combined(np.add, "f8", comm.size), large.size))


@on_ranks(3)
def test_operations_by_every_name(comm):
    x = values("i4", comm.rank)
    for op, (ufunc, dtypes) in OPERATIONS.items():
        for name in ufunc, ufunc.__name__, "".join(list(op)):
            assert_same(comm.allreduce(x, op=name), combined(ufunc, "i4", comm.size), name)
        for dtype in set(TYPES) - set(dtypes):
            with pytest.raises(TypeError, match=np.dtype(dtype).name):
                comm.allreduce(np.ones(3, dtype), op)
    for builtin, ufunc in (sum, np.add), (min, np.minimum), (max, np.maximum):
        assert_same(comm.allreduce(x, builtin), combined(ufunc, "i4", comm.size))
    # Ranks need not spell it alike, and keywords need not be interned.
    keywords = {"OP".lower(): ["max", np.maximum, "maximum"][comm.rank], "x": comm.rank}
    assert comm.allreduce(**keywords) == 2


@on_ranks(1, 3)
def test_the_result_is_of_the_kind_of_the_input(comm):
    n = comm.size

    def check(x, op, expected):
        result = comm.allreduce(x, op)
        assert type(result) is type(expected) and result == expected, (x, op, result)

    check(1.5, "sum", 1.5 * n)
    check(-3, "sum", -3 * n)
    check(1 + 2j, "sum", (1 + 2j) * n)
    check(comm.rank, "max", n - 1)
    check(4, "land", 1)
    check(comm.rank != 1, "sum", max(1, n - 1))
    check(True, "prod", 1)
    check(np.bool_(comm.rank != 1), "sum", np.int64(max(1, n - 1)))
    check(np.True_, "prod", np.int64(1))
    check(np.bool_(comm.rank == 0), "lor", np.True_)
    check(np.bool_(comm.rank == 0), "land", np.bool_(n == 1))
    check(comm.rank == 0, "lor", True)
    check(comm.rank == 0, "min", n == 1)
    check(enum.IntEnum("Flag", "ONE").ONE, "sum", n)
    check(type("Metres", (float,), {})(2), "sum", 2.0 * n)
    for scalar in [np.dtype(code).type for code in TYPES] + [np.longlong, np.ulonglong]:
        if scalar is not np.bool_:
            check(scalar(2), "sum", scalar(2 * n))
            check(scalar(2), "prod", scalar(2**n))
        if not issubclass(scalar, np.complexfloating):
            check(scalar(comm.rank), "max", scalar(n - 1))

    for x, expected in [
        (np.array(2.0), np.array(2.0 * n)),
        (np.ones((2, 0, 3), "f4"), np.ones((2, 0, 3), "f4")),
        ([[1, 2], [3, 4]], np.array([[1, 2], [3, 4]]) * n),
        ((1, 2.5), np.array([1, 2.5]) * n),
        ([], np.array([])),
        (range(3), np.arange(3) * n),
        (b"\x01\x02", np.array([n, 2 * n], "u1")),
        (array.array("f", [1, 2]), np.array([n, 2 * n], "f4")),
        (memoryview(np.arange(6))[::2], np.array([0, 2, 4]) * n),
        (np.ones(2).view(type("Subclass", (np.ndarray,), {})), np.full(2, float(n))),
    ]:
        result = comm.allreduce(x)
        assert type(result) is np.ndarray and result is not x
        assert_same(result, expected, x)

    for out in array.array("d", [1]), bytearray(b"\x01"):
        assert comm.allreduce(out, out=out) is out and out[0] == n
    cell = np.zeros(())
    assert comm.allreduce(2.0, out=cell) is cell and cell == 2 * n


@on_ranks(3)
def test_python_integers_never_wrap(comm):
    top, bottom = 2**63 - 1, -(2**63)
    most, least, cell = top // 3, -(2**63 // 3), np.zeros((), ">i8")
    for parts in [most] * 3, [least] * 3, [most, least, 1], [2**32 - 1, 1, -(2**33)]:
        assert comm.allreduce(parts[comm.rank]) == sum(parts)
        assert comm.allreduce(parts[comm.rank], out=cell) == sum(parts)
    if comm.rank == 1:  # nothing is sent, so the next collective pairs up
        for x in most + 1, least - 1, top, bottom:
            for out in None, cell:
                with pytest.raises(OverflowError, match=r"3 ints.*float\(x\)"):
                    comm.allreduce(x, out=out)
    assert comm.allreduce([top, bottom, 0][comm.rank], "min") == bottom

    for parts in [top, 1, -1], [2**62, 2, -1], [bottom, 1, 1], [top, top, 0], [3**13, -(3**13), -7]:
        for rotation in range(3):
            assert comm.allreduce(parts[comm.rank - rotation], "prod") == math.prod(parts)
        assert comm.allreduce(parts[comm.rank], "prod", cell) is cell and cell == math.prod(parts)
    for parts in [2**62, 2, 1], [2**32, 2**32, 1], [bottom, -1, 1], [top] * 3, [top, top, -1]:
        for out in None, cell:
            with pytest.raises(OverflowError, match="product.*int64"):
                comm.allreduce(parts[comm.rank], "prod", out)
    with pytest.raises(TypeError, match="out holds float64"):
        comm.allreduce(2, "prod", np.zeros(()))
    for x in top + 1, bottom - 1, 10**5000:
        for op in "sum", "prod", "max", operator.add:
            with pytest.raises(OverflowError, match="int64"):
                comm.allreduce(x, op)


@on_ranks(3)
def test_an_integer_scalar_is_one_int64_and_numpys_wrap(comm):
    for op, expected in ("sum", 10), ("max", 5):
        assert comm.allreduce([2, np.int64(3), np.array([5])][comm.rank], op) == expected
    assert comm.allreduce([np.True_, np.int64(3), np.array([5])][comm.rank], "prod") == 15
    assert comm.allreduce([2, np.True_, True][comm.rank]) == 4
    large = np.full(3, 2**63 - 3)
    assert comm.allreduce(large[0]) == large.sum()
    assert comm.allreduce(large[0], "prod") == large.prod()


@on_ranks(2)
def test_pythons_min_and_max_are_refused_on_tuples_and_lists(comm):
    for builtin, expected in (max, [1, 1]), (min, [0, 0]):
        name = builtin.__name__
        for pair in (1.0 - comm.rank, comm.rank), [1.0 - comm.rank, comm.rank]:
            with pytest.raises(TypeError, match=f'op="{name}"'):
                comm.allreduce(pair, op=builtin)
            assert comm.allreduce(pair, op=name).tolist() == expected
        assert comm.allreduce(comm.rank, builtin) == expected[0]


@on_ranks(3)
def test_out_may_overlap_the_input(comm):
    for count in 10, 100_000:
        for source, destination in [
            (np.s_[:-1], np.s_[1:]),
            (np.s_[1:], np.s_[:-1]),
            (np.s_[:], np.s_[::-1]),
            (np.s_[: count // 2], np.s_[::2]),
        ]:
            x = np.arange(float(count))
            expected = x[source] * comm.size
            comm.allreduce(x[source], out=x[destination])
            assert_same(x[destination], expected, (count, source, destination))
    square = np.arange(9).reshape(3, 3)
    comm.allreduce(square, out=square.T)
    assert_same(square.T, np.arange(9).reshape(3, 3) * comm.size)


@on_ranks(5)
def test_every_rank_gets_the_same_bits(comm):
    for count in 1, 100, 100_000:
        x = np.random.default_rng(comm.rank).normal(size=count)
        bits = comm.allreduce(x).view("u8")
        assert_same(comm.allreduce(bits, "min"), bits)
        assert_same(comm.allreduce(bits, "max"), bits)
        assert_same(comm.allreduce(x).view("u8"), bits)


@on_ranks(1, 2, 5)
def test_a_function_combines_in_rank_order(comm):
    kept = []

    def append_digits(a, b):
        assert a.shape == b.shape and a.ndim == 1 and a.dtype == b.dtype == np.dtype("i8")
        kept.append((a, a.copy(), b, b.copy()))
        return a * 10 ** np.ceil(np.log10(b + 0.5)).astype(int) + b

    expected = int("123456789"[: comm.size])
    assert comm.allreduce(comm.rank + 1, append_digits) == expected
    for count in 0, 5, 100_001:
        x = np.full((count, 2), comm.rank + 1, ">i8")[:, 0]
        assert_same(comm.allreduce(x, append_digits), np.full(count, expected))
    for a, a_then, b, b_then in kept:
        assert_same(a, a_then)
        assert_same(b, b_then)

    assert comm.allreduce(1.0, lambda a, b: np.add(a, b, out=a)) == comm.size
    assert type(comm.allreduce(np.float32(1), np.hypot)) is np.float32
    assert comm.allreduce(True, operator.and_) is True
    assert_same(comm.allreduce([2, 3], np.logical_or.__call__) != 0, np.array([True, True]))

    located = np.array([(abs(comm.rank - 1), comm.rank)], [("value", "f8"), ("rank", "i4")])
    best = comm.allreduce(located, lambda a, b: np.where(a["value"] <= b["value"], a, b))
    assert best["rank"] == min(1, comm.size - 1)
    day = np.datetime64("2020-01-01") + np.timedelta64(comm.rank, "D")
    assert comm.allreduce(day, np.fmin) == np.datetime64("2020-01-01")


@on_ranks(2)
def test_a_failing_function_raises_and_revokes(comm):
    for function, exception, text in [
        (lambda a, b: {}["mine"], KeyError, "mine"),
        (lambda a, b: None, TypeError, "returned None"),
        (lambda a, b: (a + b).sum(), ValueError, r"shape \(\)"),
        (lambda a, b: np.append(a, b), ValueError, r"shape \(6,\)"),
        (lambda a, b: a / b, TypeError, "int64 and returned float64"),
    ]:
        comm = pmr.init()
        # The rank that fails first may revoke the communicator before the other has begun.
        with pytest.raises((exception, pmr.Revoked)) as caught:
            comm.allreduce(np.ones(3, int), function)
        mine = caught.type is exception and bool(caught.match(text))
        with pytest.raises(pmr.Revoked):
            comm.barrier()
        pmr.finalize()
        assert pmr.init().allreduce(mine, "lor")
