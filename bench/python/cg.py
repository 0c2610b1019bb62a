"""Conjugate gradients on the problem of method/lattice.h. All contenders share this arithmetic."""

import timeit

import harness
import numpy as np
from job import mpi, rank, ranks

AXES = range(4)
INNER = (slice(1, -1),) * len(AXES)
ITERATION = """
start(); {fill_ghosts}; end_halo()
term = solver.apply()
start(); {add_up}; end_sum()
term = solver.descend(total)
start(); {add_up}; end_sum()
solver.turn(total)
"""


class Solver:
    def __init__(self, edge):
        self.diagonal, self.source, self.x, self.r, self.p, self.q = np.zeros((6, *[edge] * 4))
        harness.pose_lattice(edge, rank, ranks, self.diagonal, self.source)
        self.squared_source = mpi.allreduce(np.vdot(self.source, self.source))
        # A copy of p, with ghosts. NumPy is fastest on one contiguous range, so the neighbours
        # are summed for all the cells between the first and the last layer.
        self.field, sums = np.zeros((2, *[edge + 2] * 4))
        layer, end = sums[0].size, sums.size - sums[0].size
        steps = [sign * (edge + 2) ** axis for axis in AXES for sign in (-1, 1)]
        self.shifted = [self.field.reshape(-1)[layer + step : end + step] for step in steps]
        self.sums, self.neighbours = sums.reshape(-1)[layer:end], sums[INNER]
        self.inner = self.field[INNER]
        self.begin()

    def begin(self):
        self.x[...] = 0
        self.inner[...] = self.p[...] = self.r[...] = self.source
        self.squared_residual = self.squared_source

    def apply(self):
        """Sets q to the operator times p, and returns this rank's part of their inner product."""
        first, second, *others = self.shifted
        np.add(first, second, out=self.sums)
        for other in others:
            self.sums += other
        np.multiply(self.diagonal, self.p, out=self.q)
        self.q -= self.neighbours
        return float(np.vdot(self.p, self.q))

    def descend(self, curvature):
        """Returns this rank's part of the new squared residual."""
        alpha = self.squared_residual / curvature
        self.x += alpha * self.p
        self.r -= alpha * self.q
        return float(np.vdot(self.r, self.r))

    def turn(self, squared_residual):
        self.p *= squared_residual / self.squared_residual
        self.p += self.r
        self.inner[...] = self.p
        self.squared_residual = squared_residual
        if harness.check_lattice(squared_residual, self.x):
            self.begin()

    def loop(self, fill_ghosts, add_up, **names):
        """Compiles iterations round two statements. add_up sets `total` to the sum of `term`."""
        names |= {"solver": self, "start": harness.start}
        names |= {"end_halo": harness.end_halo, "end_sum": harness.end_sum}
        body = ITERATION.format(fill_ghosts=fill_ghosts, add_up=add_up)
        return timeit.Timer(body, globals=names).timeit
