"""The solver's communication on two ranks, over pmr and in each form that might be MPI's fastest.

Only the first axis is split. Along the others MPI's blocks copy their own faces, while the
messages travel. NumPy does that faster with lists of indices than with slices.
"""

from contextlib import ExitStack, contextmanager

import numpy as np
from cg import AXES, INNER, Solver
from job import comm, mpi, rank, ready_made
from mpi4py import MPI

PEER = 1 - rank
WRAP = "cells[own_ghosts] = cells[own_faces]"
PACK = "cells.take(faces, None, outgoing, 'clip')"
UNPACK = "cells[ghosts] = incoming"
START, WAIT = "start_all(requests)", "wait_all(requests)"
ADD_UP = "terms[0] = term; allreduce(sent, received); total = totals[0]"


def indices(field, axes, places):
    """Where the layers at those places along each axis lie in the flat field."""
    numbers = np.arange(field.size).reshape(field.shape)
    layers = [(*INNER[:axis], place, *INNER[axis + 1 :]) for axis in axes for place in places]
    return np.concatenate([numbers[layer].ravel() for layer in layers])


def mpi_loops(solver, edge, handles):
    field, cells = solver.field, solver.field.reshape(-1)
    inner, outer = (1, edge), (edge + 1, 0)
    faces, ghosts = indices(field, [0], inner), indices(field, [0], outer)
    outgoing, incoming = np.zeros((2, faces.size))
    term, total = np.zeros((2, 1))
    names = {
        "cells": cells,
        "faces": faces,
        "ghosts": ghosts,
        "own_faces": indices(field, AXES[1:], inner),
        "own_ghosts": indices(field, AXES[1:], outer),
        "outgoing": outgoing,
        "incoming": incoming,
        "terms": memoryview(term),
        "totals": memoryview(total),
        "sent": ready_made(term),
        "received": ready_made(total),
        "allreduce": mpi.Allreduce,
        "start_all": MPI.Prequest.Startall,
        "wait_all": MPI.Prequest.Waitall,
    }

    def loop(statements, **more):
        return solver.loop("; ".join(statements), ADD_UP, **names, **more)

    def persistently(statements, sent, received):
        requests = [mpi.Recv_init(part, PEER, tag) for tag, part in enumerate(received)]
        requests += [mpi.Send_init(part, PEER, tag) for tag, part in enumerate(sent)]
        for request in requests:
            handles.callback(request.Free)
        return loop(statements, requests=requests)

    face_type = MPI.DOUBLE.Create_subarray(field.shape[1:], [edge] * 3, [1] * 3).Commit()
    handles.callback(face_type.Free)

    def subarrays(places):
        return [[field[place], 1, face_type] for place in places]

    def spans(both):
        """All from a face's first site to its last, with the ghosts between them."""
        return [cells[face[0] : face[-1] + 1] for face in np.split(both, 2)]

    packing = PACK, START, WRAP, WAIT, UNPACK
    return {
        "mpi packed": persistently(packing, np.split(outgoing, 2), np.split(incoming, 2)),
        "mpi joined": persistently(packing, [outgoing], [incoming]),
        "mpi subarrays": persistently((START, WRAP, WAIT), subarrays(inner), subarrays(outer)),
        # A span holds ghosts of the other axes, which must not change while it is being sent.
        "mpi spans": persistently((WRAP, START, WAIT), spans(faces), spans(ghosts)),
        "mpi joined sendrecv": loop(
            (PACK, f"sendrecv(out, {PEER}, 0, into, {PEER}, 0)", UNPACK, WRAP),
            sendrecv=mpi.Sendrecv,
            out=ready_made(outgoing),
            into=ready_made(incoming),
        ),
    }


@contextmanager
def solvers(edge):
    solver = Solver(edge)
    with ExitStack() as handles:
        grid = handles.enter_context(comm.cart((0, 1, 1, 1), periodic=(True,) * 4))
        halo = handles.enter_context(grid.halo(solver.field, corners=False))
        ours = solver.loop(
            "run()", "total = allreduce(term)", run=halo.run, allreduce=grid.allreduce
        )
        yield mpi_loops(solver, edge, handles) | {"pmr": ours}


ROWS = {"python-solver": solvers}
