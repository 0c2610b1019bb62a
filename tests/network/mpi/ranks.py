"""The mpi provider under mpi4py. The arguments are a thread level, and how to end."""

import ctypes
import runpy
import sys
import time
from pathlib import Path

import mpi4py
import numpy as np

import pmr

level, ending = sys.argv[1:]
mpi4py.rc.thread_level = level
from mpi4py import MPI

SOLVER = Path(__file__).parents[3] / "examples" / "poisson.py"


def windows_of_all_sizes(comm):
    before = (comm.rank - 1) % comm.size
    onward, back = comm.connect((comm.rank + 1) % comm.size, 1, 2), comm.connect(before, 2, 1)
    assert onward.provider == back.provider == "mpi"
    for count in 0, 1, 5, 511, 8187, 8192, 40_000, 700_001:
        out, into = np.arange(2 * count)[::2] + comm.rank, np.full(count + 1, -1)
        with onward.send_window(out) as send, back.recv_window(into[:-1]) as receive:
            pmr.Exchange([receive, send]).run()
        assert (into == [*range(before, 2 * count + before, 2), -1]).all()


def sums(comm):
    for count in 1, 1000, 300_000:
        total = comm.allreduce(np.arange(count) + comm.rank)
        assert (total == comm.size * np.arange(count) + sum(range(comm.size))).all()
    assert comm.allreduce(comm.rank + 1, op=lambda a, b: a * b) == np.prod(range(1, comm.size + 1))


def transfer_while_the_owner_holds_the_gil(comm):
    """Rank 0 blocks in C, without releasing it, until rank 1 closes a named pipe."""
    data = np.full(1 << 19, comm.rank)
    if comm.rank == 0:
        send = comm.connect(1).send_window(data)
        send.post()
        with open("pipe", "rb", buffering=0) as pipe:
            ctypes.PyDLL(None).read(pipe.fileno(), ctypes.create_string_buffer(1), 1)
        send.wait()
    elif comm.rank == 1:
        with open("pipe", "wb"), comm.connect(0).recv_window(data) as receive:
            receive.post(), receive.wait()
        assert not data.any()


world = pmr.from_mpi4py(MPI.COMM_WORLD)
windows_of_all_sizes(world)
sums(world)
part = MPI.COMM_WORLD.Split(world.rank == 1, -world.rank)
sums(pmr.from_mpi4py(part))
if level == "multiple":
    transfer_while_the_owner_holds_the_gil(world)

pmr.init, sys.argv = lambda: world, [str(SOLVER), "30"]
runpy.run_path(str(SOLVER), run_name="__main__")

# A receive that nothing matches keeps the library busy to the end.
pending = world.connect((world.rank + 1) % world.size, 9, 9).recv_window(np.zeros(1))
pending.post()
if ending == "MPI.Finalize":
    MPI.Finalize()
    time.sleep(0.25)
