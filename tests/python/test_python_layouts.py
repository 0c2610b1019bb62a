"""Any strides, memory order, alignment and byte order mean the same elements in index order."""

import math

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from python_ranks import TYPES, assert_same, on_ranks, other, swap

# All ranks draw the same examples, and none may shrink one on its own.
in_step = settings(
    max_examples=120,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
FILL = 0xA5


@st.composite
def layouts(draw, shape, dtype):
    """A function that views raw bytes as an array of this shape, and the bytes that it needs."""
    dtype = np.dtype(dtype).newbyteorder(draw(st.sampled_from("<>")))
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    offset = draw(st.sampled_from([0, 0, 1, 8]))
    stored = [shape[axis] * abs(steps[axis]) for axis in order]

    def view(raw):
        whole = np.ndarray(stored, dtype, raw, offset).transpose(np.argsort(order))
        return whole[(*(slice(None, None, step) for step in steps), ...)]

    return view, offset + math.prod(stored) * dtype.itemsize + 8


@st.composite
def cases(draw):
    """A shape and a dtype, with a source and a destination layout for each of three ranks."""
    small = st.lists(st.integers(0, 5), max_size=4)
    large = st.sampled_from([[20_011], [301, 67], [3, 2503, 2]])
    shape, dtype = draw(st.one_of(small, small, large)), draw(st.sampled_from(TYPES))
    return shape, dtype, [(draw(layouts(shape, dtype)), draw(layouts(shape, dtype))) for _ in "abc"]


def elements(shape, dtype, rank):
    numbers = (np.arange(math.prod(shape)) * 7 + rank) % 31
    return (numbers * (1 + 2j) if dtype[0] == "c" else numbers).astype(dtype).reshape(shape)


def check_transfer(case, rank, transfer, expected):
    """Run transfer(source, destination), which may write the destination's elements alone."""
    shape, dtype, by_rank = case
    (view_source, source_bytes), (view_destination, destination_bytes) = by_rank[rank]
    source = view_source(np.zeros(source_bytes, "u1"))
    source[...] = elements(shape, dtype, rank)
    raw, expected_raw = np.full((2, destination_bytes), FILL, "u1")
    view_destination(expected_raw)[...] = expected
    transfer(source, view_destination(raw))
    assert_same(view_destination(raw), expected)
    assert_same(raw, expected_raw)
    assert_same(source, elements(shape, dtype, rank))


@on_ranks(1, 2)
def test_windows_of_any_layout(comm):
    link = other(comm)

    @in_step
    @given(cases())
    def check(case):
        expected = elements(*case[:2], comm.size - 1 - comm.rank)
        check_transfer(case, comm.rank, lambda a, b: swap(link, a, b), expected)

    check()


@on_ranks(3)
def test_allreduce_of_any_layout(comm):
    @in_step
    @given(cases(), st.sampled_from(["out", "new", "in place", "function"]))
    def check(case, way):
        shape, dtype, _ = case
        ufunc = np.logical_and if dtype == "?" else np.add

        def reduce(source, destination):
            if way == "new":
                result = comm.allreduce(source, ufunc)
                assert result.flags.c_contiguous and result.dtype.isnative
                destination[...] = result
            elif way == "in place":
                destination[...] = source
                comm.allreduce(destination, ufunc, destination)
            else:
                comm.allreduce(source, ufunc if way == "out" else ufunc.__call__, destination)

        parts = [elements(shape, dtype, rank) for rank in range(comm.size)]
        check_transfer(case, comm.rank, reduce, np.asarray(ufunc.reduce(parts, dtype=dtype)))

    check()


@on_ranks(2)
def test_a_broadcast_source_and_the_most_dimensions(comm):
    source, destination = np.broadcast_to(np.arange(3.0), (4, 3)), np.zeros((4, 3))
    swap(other(comm), source, destination)
    assert_same(destination, source)
    assert_same(comm.allreduce(source), 2 * source)
    most = 32 if np.__version__.startswith("1.") else 64
    deep = np.arange(6.0).reshape((2,) + (1,) * (most - 2) + (3,)).T
    assert_same(comm.allreduce(deep).ravel(), 2 * deep.ravel())
