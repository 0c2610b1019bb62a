"""The package as its reader meets it: the import and the types."""

import inspect
import shutil
import sys
from pathlib import Path

import pytest
from python_ranks import program

pytestmark = pytest.mark.once


def test_importing_starts_nothing(run):
    source = """
        import os, sys, numpy

        def state():
            return os.listdir("/proc/self/task"), os.listdir("/proc/self/fd")

        before = state()
        import pmr
        assert state() == before and "mpi4py" not in sys.modules
        assert "libpmr_core" not in open("/proc/self/maps").read()
        comm = pmr.init()
        assert (comm.rank, comm.size, comm.allreduce(2.5)) == (0, 1, 2.5)
        """
    run(sys.executable, "-c", inspect.cleandoc(source))


def test_importing_the_unbuilt_sources_is_explained(run, tmp_path):
    (tmp_path / "pmr").mkdir()
    shutil.copy(Path(__file__).parents[2] / "python/pmr/__init__.py", tmp_path / "pmr")
    done = run(sys.executable, "-c", "import pmr", cwd=tmp_path, check=False)
    assert "pmr holds pmr's sources" in done.stderr and "`pip install .`" in done.stderr


def test_a_forgotten_launcher_is_named(run):
    source = """
        comm = pmr.init()
        for call in lambda: comm.send(0, 1), lambda: comm.cart((2, 2)):
            try:
                call()
            except ValueError as error:
                print(error)
        """
    assert run(*program(source)).stdout.count("started without `pmr run -n N`") == 2


def test_an_unknown_setting_fails_init_and_can_be_mended(run):
    source = """
        try:
            pmr.init()
        except pmr.Error as error:
            print(error)
        os.environ["PMR_PROVIDER"] = "shm"
        assert pmr.init().size == 1
        """
    assert "pigeon" in run(*program(source), env={"PMR_PROVIDER": "pigeon"}).stdout


def test_the_stubs_match_the_extension(run, tmp_path):
    run(sys.executable, "-m", "mypy.stubtest", "pmr._native", cwd=tmp_path, timeout=180)


def test_a_type_checker_knows_what_the_calls_return(run, tmp_path):
    source = """
        from typing import Any
        import numpy as np
        from numpy.typing import NDArray
        from typing_extensions import assert_type
        import pmr

        class Tensor:
            def __dlpack__(self, *, stream: int | None = None) -> object: return None
            def __dlpack_device__(self) -> tuple[int, int]: return 1, 0

        def use(comm: pmr.Comm, x: NDArray[np.float32], buffer: bytearray) -> None:
            assert_type(comm.allreduce(1.5), float)
            assert_type(comm.allreduce(1, op="max"), int)
            assert_type(comm.allreduce(np.bool_(1)), np.int64 | np.bool_)
            assert_type(comm.allreduce(np.float32(1)), np.float32)
            assert_type(comm.allreduce(x, np.maximum), NDArray[np.float32])
            assert_type(comm.allreduce(x, lambda a, b: a + b, out=x), NDArray[np.float32])
            assert_type(comm.allreduce(buffer, out=buffer), bytearray)
            assert_type(comm.allreduce(Tensor()), NDArray[Any])
            assert_type(comm.allreduce(x, out=Tensor()), Tensor)
            assert_type(comm.reduce(1.5), float | None)
            assert_type(comm.exscan(1), int)
            assert_type(comm.maxloc(1.5), tuple[float, int])
            assert_type(comm.broadcast(x), NDArray[np.float32])
            assert_type(comm.allgather_object("a"), list[str])
            assert_type(comm.split(0).cart((0, 0)).halo([x, x], [1, (0, 2)]), pmr.Exchange)
            assert_type(pmr.wait_any([comm.irecv(x)]), tuple[int, pmr.Status])
            assert_type(comm.recv_object(with_status=True)[1], pmr.Status)
            comm.recv([1.0])  # type: ignore[arg-type]
            with comm.connect(None) as link:
                assert_type(link.send_window(x), pmr.Window)
                link.send_window([1.0])  # type: ignore[arg-type]
        """
    command = sys.executable, "-m", "mypy", "--strict", "-c", inspect.cleandoc(source)
    # `make lint` has left NumPy's types there.
    cache = {"MYPY_CACHE_DIR": Path(__file__).parents[2] / ".mypy_cache"}
    run(*command, env=cache, cwd=tmp_path, timeout=180)
