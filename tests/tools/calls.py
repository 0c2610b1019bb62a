"""Makes calls through the extension and through the package's Python parts, twice."""

import numpy as np

import pmr


def step(comm, halo, heap, cell):
    halo.run()  # site: pmr_exchange_run
    comm.allreduce(1.5)  # site: pmr_allreduce
    comm.allreduce(np.ones(3))  # site: pmr_allreduce
    comm.broadcast_object("text")  # site: pmr_broadcast
    heap.put(cell, 1, 0)  # site: pmr_put
    heap.fetch_add(cell, 1, 0)  # site: pmr_fetch_add
    heap.get(np.zeros(1, "i8"), cell, 0)  # site: pmr_get


comm = pmr.init()  # site: pmr_init
grid = comm.cart((0, 0), periodic=True)  # site: pmr_cart
halo = grid.halo(np.zeros((4, 4)))  # site: pmr_halo
heap = comm.heap(1 << 16)  # site: pmr_heap_create
cell = heap.zeros(1, dtype="i8")  # site: pmr_heap_zeros
for _ in range(2):
    step(comm, halo, heap, cell)
