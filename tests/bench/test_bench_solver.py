"""The lattice solver's rows and checks. No test here depends on a time."""

import importlib
import json
import re
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BENCH = HERE.parents[1] / "bench"
COMMAND = (sys.executable, BENCH / "run.py", "--edges", 2, "--seconds", 0, "--peers", "mpich")

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.mark.parametrize(
    "row", ["python-solver", pytest.param("fortran-solver", marks=pytest.mark.slow)]
)
def test_the_solver_converges_over_mpi_and_pmr(run, kept, tmp_path, row):
    path = tmp_path / "figures.json"
    text = run(*COMMAND, "--rows", row, "--keep", kept, "--json", path, timeout=400).stdout
    assert re.search(r"^Sites +target +2\^4$", text, re.MULTILINE)
    assert "of 1 targets met" in text
    times = {figure["label"]: figure["value"] for figure in json.loads(path.read_text())["figures"]}
    parts = ("sums alone", "communication", "whole iteration")
    sums, communication, whole = (times[f"{part}: pmr, us"] for part in parts)
    assert 0 < sums <= communication <= whole


def test_one_wrong_bit_fails_the_run(run, compile_c, kept):
    fault = compile_c(HERE / "solver_fault.c", flags=("-shared", "-fPIC", "-ldl"))
    options = ("--rows", "python-solver", "--keep", kept)
    result = run(*COMMAND, *options, env={"LD_PRELOAD": fault}, check=False, timeout=300)
    assert result.returncode == 1
    assert "wrong result from pmr: the squared residual of iteration 3 is" in result.stderr
    assert result.stdout == ""


def test_the_first_solve_must_converge_to_the_known_solution(run, compile_c):
    method = BENCH / "method"
    program = compile_c(HERE / "lattice_checks.c", *method.glob("*.c"), flags=(f"-I{method}",))
    for squared_residual, complaint in (
        ("0", "site 0 of the solution is 0, not"),
        ("1", "the squared residual is still 1 after 500 iterations"),
        ("nan", "the squared residual is still nan"),
    ):
        result = run(program, squared_residual, check=False)
        assert result.returncode == 1
        assert f"wrong result from a pretender: {complaint}" in result.stderr


def test_each_line_takes_the_fastest_form_of_the_faster_peer(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    [row] = [row for row in importlib.import_module("rows").ROWS if row.name == "python-solver"]

    def record(**parts):
        return {key: {"mpi a": [a], "mpi b": [b], "pmr": [1]} for key, (a, b) in parts.items()}

    one = record(communicating=(3, 1.99), summing=(4, 5), seconds=(1.3, 1.4))
    other = record(communicating=(2, 3), summing=(3.5, 6), seconds=(1.5, 1.2))
    lines = row.solver_lines({2: {"one": one, "other": other}, 8: {"other": other}})
    ratios = [line.figures for line in lines if line.label.endswith("MPI / pmr")]
    assert [[f.value for f in line] for line in ratios] == [[1.99, 2], [3.5, 3.5], [1.2, 1.2]]
    assert [f.missed for line in ratios for f in line] == [True] + [False] * 5
