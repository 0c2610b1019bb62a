"""Python offers what pmr.h does, and the reverse. test_fortran_interface.py holds Fortran to pmr.h."""

import re
from pathlib import Path

import pytest

import pmr

pytestmark = pytest.mark.once

HEADER = (Path(__file__).parents[2] / "cbind/include/pmr.h").read_text()
FOR_PROGRAMS, _ = HEADER.split("/* For language bindings */")
FIRST_PARAMETERS = dict(
    re.findall(r"\bpmr_(\w+)\(([^,)]*)", re.sub(r"/\*.*?\*/", "", FOR_PROGRAMS, flags=re.DOTALL))
)
HANDLES = "Comm", "Connection", "Window", "Exchange", "Request", "Heap"

# A function is a method of its first parameter, named without the handle's prefix, but for these.
OTHER_WORDS = {
    # Python makes, frees and fails in its own way.
    "version": "__version__",
    "error_message": "Error.args",
    "error_pending": "Error.pending",
    "error_ranks": "PeerFailed",
    "exchange_create": "Exchange",
    "heap_create": "Comm.heap",
    "region_create": "Comm.region",
    "comm_free": "Comm.close",
    "connection_free": "Connection.close",
    "window_free": "Window.close",
    "exchange_free": "Exchange.close",
    "request_free": "Request.close",
    "comm_get_timeout": "Comm.timeout",
    "comm_set_timeout": "Comm.timeout",
    # Memory comes as arrays, under NumPy's words.
    "alloc": "zeros",
    "free": "zeros",
    "shared_alloc": "Comm.shared_zeros",
    "heap_alloc": "Heap.empty",
    "heap_place": "Region.array",
    "window_buffer": "Window.array",
    # An argument tells these from their siblings.
    "send_window_alloc": "Connection.send_window",
    "recv_window_alloc": "Connection.recv_window",
    "allreduce_function": "Comm.allreduce",
    "reduce_with": "Comm.reduce",
    "scan_with": "Comm.scan",
    "exscan_with": "Comm.exscan",
    "halo_start": "Exchange.start",
    "halo_run": "Exchange.run",
    # The plain word is a property, of this rank.
    "cart_axes": "Comm.dims",
    "cart_coords": "Comm.coords_of",
    "cart_rank": "Comm.rank_at",
    "heap_size": "Heap.size_of",
}

ONLY_IN_PYTHON = {
    # What C gets from the same call as something else, or has passed in itself.
    *("empty", "Comm.coords", "Heap.size", "Heap.largest", "Heap.comm"),
    *("Exchange.result", "Exchange.windows", "Region.shape_of"),
    # C has pmr_comm_from_mpi in pmr_mpi.h, and the commands `pmr run` and `pmr report`.
    *("from_mpi4py", "run", "load_report"),
}


def in_python(function):
    if function in OTHER_WORDS:
        return OTHER_WORDS[function]
    word = re.sub(r"^(comm|cart|connection|window|exchange|request|heap)_|_array$", "", function)
    handle = re.search(r"\bpmr_(\w+) \*\w", FIRST_PARAMETERS[function])
    return f"{handle[1].title()}.{word}" if handle else word


def exists(name):
    *handle, word = name.split(".")
    return hasattr(getattr(pmr, *handle) if handle else pmr, word)


def members(handle):
    return {word for word in dir(getattr(pmr, handle)) if not word.startswith("_")}


def functions():
    return set(FIRST_PARAMETERS) - {"reduce_function"}  # a type


def test_every_function_of_the_header_is_in_python():
    assert len(functions()) > 100 and set(OTHER_WORDS) <= functions()
    assert [function for function in functions() if not exists(in_python(function))] == []


def test_python_adds_only_what_is_listed():
    names = {name for name in pmr.__all__ if name.islower()}
    names |= {f"{handle}.{word}" for handle in HANDLES for word in members(handle)}
    names |= {f"Region.{word}" for word in members("Region") - members("Heap")}
    added = names - set(map(in_python, functions()))
    assert {name for name in added if not name.endswith("_object")} == ONLY_IN_PYTHON
