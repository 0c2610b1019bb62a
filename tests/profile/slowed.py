"""Jacobi steps on a ring, of which rank 1's are slow."""

import time

import numpy as np

import pmr

pmr.set_profiling(False)
grid = pmr.init().cart((0,), periodic=(True,))
u = np.arange(66.0)
halo = grid.halo(u)
grid.barrier()  # site: hidden
pmr.set_profiling(True)
for _ in range(10):
    halo.run()  # site: halo
    new = (u[:-2] + u[2:]) / 2
    if grid.rank == 1:
        time.sleep(0.03)
    change = grid.allreduce(np.abs(new - u[1:-1]).max(), op="max")  # site: sum
    u[1:-1] = new
