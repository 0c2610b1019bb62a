"""Stands for the reader's program."""

import pmr

comm = pmr.init()
assert comm.allreduce(1) == comm.size
