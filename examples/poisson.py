"""Conjugate gradients for -Laplace(u) = f on the unit square, with u = 0 on its edge.

    pmr run -n 4 python examples/poisson.py [n]

The grid has n x n interior points, and each rank owns a band of its rows.
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import pmr

Grid = NDArray[np.float64]


def halo_exchange(comm: pmr.Comm, field: Grid) -> pmr.Exchange:
    """Set up, once, the transfers that fill field's first and last row from the neighbours."""
    above = comm.connect(comm.rank - 1 if comm.rank > 0 else None)
    below = comm.connect(comm.rank + 1 if comm.rank < comm.size - 1 else None)
    return pmr.Exchange(
        [
            above.recv_window(field[0]),
            below.recv_window(field[-1]),
            above.send_window(field[1]),
            below.send_window(field[-2]),
        ]
    )


def solve(comm: pmr.Comm, b: Grid, field: Grid, halo: pmr.Exchange) -> tuple[Grid, int]:
    """Return this rank's rows of the solution of A u = b, and the number of iterations."""

    def dot(v: Grid, w: Grid) -> float:
        return comm.allreduce(float(np.sum(v * w)))

    u, r = np.zeros_like(b), b.copy()
    p = field[1:-1, 1:-1]  # the search direction, inside its halo
    p[:] = r
    rr = bb = dot(b, b)
    iterations = 0
    while rr > 1e-10**2 * bb:
        halo.run()
        ap = 4 * p - field[:-2, 1:-1] - field[2:, 1:-1] - field[1:-1, :-2] - field[1:-1, 2:]
        alpha = rr / dot(p, ap)
        u += alpha * p
        r -= alpha * ap
        previous, rr = rr, dot(r, r)
        p[:] = r + rr / previous * p
        iterations += 1
        if comm.rank == 0 and iterations % 100 == 0:
            print(f"iteration {iterations}: residual {np.sqrt(rr / bb):.2e}")
    return u, iterations


def microseconds(comm: pmr.Comm, step: Callable[[], object], repeats: int = 1000) -> float:
    """Return the time of one step."""
    comm.barrier()
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    return (time.perf_counter() - start) / repeats * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Solve a Poisson problem on the unit square.")
    parser.add_argument("n", type=int, nargs="?", default=128, help="interior points per side")
    n = parser.parse_args().n
    comm = pmr.init()
    if not comm.size <= n <= 8192:
        parser.error(f"n is {n}; it must be from {comm.size} (a row for each rank) to 8192")

    h = 1 / (n + 1)
    first, end = n * comm.rank // comm.size, n * (comm.rank + 1) // comm.size
    x = h * np.arange(1, n + 1)
    y = x[first:end, np.newaxis]
    exact = x * (1 - x) * y * (1 - y) * np.exp(x + y)
    f = (x * (x + 3) * y * (1 - y) + y * (y + 3) * x * (1 - x)) * np.exp(x + y)

    field = np.zeros((end - first + 2, n + 2))
    halo = halo_exchange(comm, field)
    start = time.perf_counter()
    u, iterations = solve(comm, h * h * f, field, halo)
    seconds = time.perf_counter() - start

    error = comm.allreduce(np.abs(u - exact).max(), op="max")
    checksum = comm.allreduce(u.sum())
    halo_time = microseconds(comm, halo.run)
    sum_time = microseconds(comm, lambda: comm.allreduce(1.0))
    if comm.rank == 0:
        print(f"halo exchange {halo_time:.2f} us, global sum {sum_time:.2f} us")
        print(
            f"ranks={comm.size} n={n} iterations={iterations} error={error:.6e} "
            f"checksum={checksum:.14e} seconds={seconds:.3f}"
        )
    # The five-point stencil errs by at most h^2/48 times u's fourth derivative, which is under 24.
    if not error <= h * h / 2:
        sys.exit(f"the error {error:.2e} is above the bound {h * h / 2:.2e}")


if __name__ == "__main__":
    main()
