"""Executes notebooks/, and checks what each shows and what it has computed."""

import math
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

FOLDER = Path(__file__).parents[2] / "notebooks"

pytestmark = pytest.mark.once


class Executed:
    """A notebook after a run, and the values that `expression` had at its end."""

    def __init__(self, name, expression, folder):
        book = nbformat.read(FOLDER / name, as_version=4)
        book.cells.append(
            nbformat.v4.new_code_cell(
                f"from IPython.display import JSON\nJSON([{expression}])",
            )
        )
        sockets = Config(KernelManager={"transport": "ipc", "ip": str(folder / "kernel")})
        NotebookClient(
            book, timeout=180, config=sockets, resources={"metadata": {"path": folder}}
        ).execute()
        *outputs, last = (output for cell in book.cells for output in cell.get("outputs", []))
        self.values = last.data["application/json"]
        self.complaints = [output.text for output in outputs if output.get("name") == "stderr"]
        self.printed = "".join(output.get("text", "") for output in outputs)
        self.displayed = [output.data for output in outputs if "data" in output]

    def shown(self, kind):
        return [data[kind] for data in self.displayed if kind in data]


@pytest.fixture
def execute(jupyter_home):
    return lambda name, expression: Executed(name, expression, jupyter_home)


def test_first_steps(execute):
    book = execute("1-first-steps.ipynb", "squares, estimates, laps")
    squares, estimates, laps = book.values
    assert squares == [0, 1, 4, 9]
    assert estimates == [estimates[0]] * 4
    assert estimates[0] == pytest.approx(math.pi, abs=1e-12)
    assert laps == [[3, 2, 1, 0], [0, 3, 2, 1], [1, 0, 3, 2], [2, 1, 0, 3]]
    for rank in range(4):
        assert f"hello from rank {rank} of 4\n" in book.printed
    assert "rank 2 raised ZeroDivisionError" in book.printed
    assert book.complaints == []


def test_heat_equation(execute):
    book = execute(
        "2-heat-equation.ipynb",
        "heat, start.sum(), difference, [plate.max() for plate in plates.values()]",
    )
    heat, at_start, difference, peaks = book.values
    assert heat == pytest.approx(at_start, rel=1e-12)
    assert difference == 0
    assert 1 == peaks[0] > peaks[1] > peaks[2] > peaks[3] > 0
    assert len(book.shown("image/png")) == 1
    (grid,) = book.shown("text/html")
    assert "rank 1 of 4" in grid


def test_slow_rank(execute):
    book = execute("3-slow-rank.ipynb", "secret, report.slow_ranks")
    secret, named = book.values
    assert named == [secret]
    assert "the others wait at: grid.allreduce(" in book.printed
    (page,) = book.shown("text/html")
    assert "allreduce" in page
    assert len(book.shown("image/png")) == 1


@pytest.mark.slow
@pytest.mark.punctual  # MPI's ranks spin, so beside other tests each step takes a time slice
def test_beside_mpi4py(execute, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_oob_tcp_if_include", "lo")
    book = execute("4-beside-mpi4py.ipynb", "sizes, {k: list(v) for k, v in speedups.items()}")
    sizes, speedups = book.values
    assert list(speedups) == ["halo exchange", "allreduce"]
    for ratios in speedups.values():
        assert len(ratios) == len(sizes) == 7
        assert all(0 < ratio < math.inf for ratio in ratios)
    assert len(book.shown("image/png")) == 1
