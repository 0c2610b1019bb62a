"""Usage: mpirun -n 2 python race.py SECONDS BLOCK_SECONDS heap|pmr_alloc [ROW BYTES]...

A row sets up one size and yields its contenders' loops by name, then frees its handles.
"""

from contextlib import ExitStack, contextmanager
from itertools import cycle, islice, repeat

import cg_row
import grids
import harness
import one_sided
import patterns
from harness import turn
from job import block_seconds, cases, comm, mpi, new_buffer, rank, ranks, ready_made, seconds
from mpi4py import MPI

import pmr

LEFT, RIGHT = SIDES = (0, 1)


@contextmanager
def halo(size):
    with ExitStack() as handles:
        send_requests, receive_requests, send_windows, receive_windows = [], [], [], []
        for side, opposite in ((LEFT, RIGHT), (RIGHT, LEFT)):
            peer = (rank + (-1 if side == LEFT else 1)) % ranks
            send, receive = new_buffer(size), new_buffer(size)
            harness.add_send(send, 2 * rank + side, 2 * ranks)
            harness.add_receive(receive, 2 * peer + opposite, 2 * ranks)
            send_requests.append(mpi.Send_init(send[0], peer, side))
            receive_requests.append(mpi.Recv_init(receive[0], peer, opposite))
            link = handles.enter_context(comm.connect(peer, send_id=side, recv_id=opposite))
            send_windows.append(handles.enter_context(link.send_window(send[1])))
            receive_windows.append(handles.enter_context(link.recv_window(receive[1])))
        requests = receive_requests + send_requests
        for request in requests:
            handles.callback(request.Free)
        exchange = handles.enter_context(pmr.Exchange(receive_windows + send_windows))
        start_all, wait_all = MPI.Prequest.Startall, MPI.Prequest.Waitall

        def by_mpi(iterations):
            for _ in repeat(None, iterations):
                start_all(requests)
                wait_all(requests)
                turn()

        def by_pmr(iterations):
            for _ in repeat(None, iterations):
                exchange.run()
                turn()

        yield {"mpi": by_mpi, "pmr": by_pmr}


@contextmanager
def allreduce_array(size):
    heap_terms, pmr_terms = terms = new_buffer(size)
    heap_sums, pmr_sums = sums = new_buffer(size)
    harness.add_send(terms, rank, 1)
    harness.add_receive(sums, sum(range(ranks)), ranks)
    mpi_terms, mpi_sums = ready_made(heap_terms), ready_made(heap_sums)

    def by_mpi(iterations):
        for _ in repeat(None, iterations):
            mpi.Allreduce(mpi_terms, mpi_sums)
            turn()

    def by_pmr(iterations):
        for _ in repeat(None, iterations):
            comm.allreduce(pmr_terms, out=pmr_sums)
            turn()

    yield {"mpi": by_mpi, "pmr": by_pmr}


@contextmanager
def allreduce_float(size):
    steps = cycle([(float(k + rank), float(ranks * k + sum(range(ranks)))) for k in range(101)])

    def loop(name, allreduce):
        def run(iterations):
            for term, total in islice(steps, iterations):
                if allreduce(term) != total:
                    raise ArithmeticError(f"wrong result from {name}: the sum is not {total}")

        return run

    yield {"mpi": loop("mpi", mpi.allreduce), "pmr": loop("pmr", comm.allreduce)}


ROWS = {"python-halo": halo, "python-allreduce": allreduce_array, "python-float": allreduce_float}
ROWS |= grids.ROWS | patterns.ROWS | one_sided.ROWS | cg_row.ROWS


def largest(value):
    return mpi.allreduce(value, MPI.MAX)


with comm:
    for row, size in zip(cases[::2], map(int, cases[1::2]), strict=True):
        with ROWS[row](size) as loops:
            plan = row, size, float(seconds), float(block_seconds), rank == 0, largest
            (harness.race_solvers if row in cg_row.ROWS else harness.race)(*plan, loops)
