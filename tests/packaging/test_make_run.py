"""`make run`, the README's first command. `make test` has installed pmr for it already."""

import re
import sys
from pathlib import Path

import pytest
from solver_checks import assert_right, summary

pytestmark = pytest.mark.once

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_it_runs_both_solvers(run):
    make = ("make", "--no-print-directory", "-C", ROOT, "run", "N=3", f"PYTHON={sys.executable}")
    output = run(*make, env={"PYTHONPATH": None}, timeout=900).stdout
    _, python, fortran = re.split(r"\n== pmr run -n 3 .*\n", output)
    assert_right(summary(python, 3), 128)
    assert_right(summary(fortran, 3), 128)


def test_a_bad_number_of_ranks_is_refused(run):
    result = run("make", "-C", ROOT, "run", "N=four", check=False)
    assert result.returncode != 0
    assert "N is the number of ranks, as in N=4, and cannot be 'four'" in result.stderr
