"""Usage: python_cases.py MODULE.TEST... runs tests of tests/python in turn, as one rank of a job."""

import importlib
import sys
from pathlib import Path

import pmr

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

for name in sys.argv[1:]:
    module, test = name.split(".")
    body = getattr(importlib.import_module(f"test_python_{module}"), f"test_{test}").body
    world = pmr.init()
    world.timeout = 100
    body(world)
    pmr.finalize()
