import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

MANUAL = Path(__file__).parents[2] / "docs" / "c.md"
PLAIN, WITH_MPI = re.findall(r"^```c\n(.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_the_ring_example(compile_c, launch, tmp_path, ranks):
    (tmp_path / "halo.c").write_text(PLAIN)
    program = compile_c(tmp_path / "halo.c", flags=("-std=c99", "-pedantic"))
    assert launch(ranks, program).returncode == 0


def test_the_mpi_example(compile_c, mpi, tmp_path):
    (tmp_path / "beside.c").write_text(WITH_MPI)
    assert mpi.launch(3, compile_c(tmp_path / "beside.c", mpi=mpi)).returncode == 0
