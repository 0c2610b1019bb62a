"""Joins the job once for each set of variables, and prints what came of it as lines of JSON.

An argument is a set, as JSON. A value that is a list has an item for each rank.
"""

import json
import os
import sys

import numpy as np

import pmr

RANK = int(os.environ["PMR_RANK"])


def providers(comm):
    """Swaps a message with every rank, and names the provider of each."""
    names = []
    for peer in range(comm.size):
        link, received = comm.connect(peer), np.zeros(1)
        pmr.Exchange([link.send_window(np.full(1, RANK + 1.0)), link.recv_window(received)]).run()
        assert received[0] == peer + 1
        names.append(link.provider)
    assert comm.allreduce(1) == comm.size
    return " ".join(names)


for case, variables in enumerate(map(json.loads, sys.argv[1:])):
    for name, value in variables.items():
        os.environ[name] = value[RANK] if isinstance(value, list) else value
    try:
        outcome = providers(pmr.init())
    except pmr.Error as error:
        outcome = f"error: {error}"
    pmr.finalize()
    print(json.dumps([case, RANK, outcome]))
    for name in variables:
        del os.environ[name]
