"""Fortran programs under `pmr run` and both mpiruns, compiled with the flags that users pick."""

import sys
from pathlib import Path

import pytest
from providers import OVER_TCP

HERE = Path(__file__).parent
OPTIMIZED = ("-std=f2018",)
WIDE = (*OPTIMIZED, "-O0", "-fcheck=all,no-array-temps", "-fdefault-real-8", "-fdefault-integer-8")
TRAPPING = (*OPTIMIZED, "-O0", "-ffpe-trap=invalid,zero,overflow", "-fbacktrace")
# Allreduce on cells%e makes a temporary by design, which array-temps would report.
CHECKED = (*TRAPPING, "-fcheck=all,no-array-temps")

# Flags end at the shim, so one set is enough for the second entry into the core.
any_flags = pytest.mark.parametrize(
    "flags",
    [CHECKED, *(pytest.param(flags, marks=pytest.mark.once) for flags in (OPTIMIZED, WIDE))],
    ids=["checked", "optimized", "wide"],
)


@pytest.fixture(scope="session")
def build(compile_fortran):
    def build_program(name, flags=OPTIMIZED, mpi=None):
        sources = HERE / "checks.f90", HERE / f"{name}.f90"
        # Other flags matter only to the program, and need no module of their own.
        module_flags = flags if flags in (OPTIMIZED, WIDE) else CHECKED
        return compile_fortran(*sources, flags=flags, module_flags=module_flags, mpi=mpi)

    return build_program


def assert_passed(result, ranks):
    assert (result.stdout.split(), result.stderr) == (["passed"] * ranks, "")


@any_flags
@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("name", ["windows", "allreduce"])
def test_transfers(build, launch, name, ranks, flags):
    assert_passed(launch(ranks, build(name, flags)), ranks)


@any_flags
@pytest.mark.parametrize("name", ["halos", "collectives", "messages"])
def test_whole_simulations(build, launch, name, flags):
    for ranks in (1, 2, 3, 4) if flags == CHECKED else (4,):
        assert_passed(launch(ranks, build(name, flags)), ranks)


@any_flags
@pytest.mark.parametrize("name", ["heaps", "accesses"])
def test_one_sided_calls(build, launch, name, flags):
    assert_passed(launch(3, build(name, flags)), 3)
    if flags == CHECKED:
        assert_passed(launch(1, build(name, flags)), 1)
        assert_passed(launch(3, build(name, flags), env=OVER_TCP), 3)


@pytest.mark.once
@pytest.mark.parametrize("flags", [CHECKED, WIDE], ids=["checked", "wide"])
def test_survivors_go_on(build, launch, flags):
    result = launch(3, build("recovery", flags), options=["--survive"])
    assert result.stdout.split() == ["passed"] * 2


@pytest.mark.once
@pytest.mark.parametrize("env", [{}, OVER_TCP], ids=["shm", "tcp"])
def test_loads_and_stores_keep_their_side_of_a_call(build, launch, env):
    assert_passed(launch(2, build("ordering"), env=env), 2)


@pytest.mark.once
@pytest.mark.parametrize(("ranks", "env"), [(3, {}), (2, OVER_TCP)], ids=["shm", "tcp"])
def test_histogram_example(compile_fortran, launch, ranks, env):
    program = compile_fortran(HERE.parents[1] / "examples/histogram.f90", flags=OPTIMIZED)
    result = launch(ranks, program, env=env)
    assert result.stdout == "20000 samples in 64 bins: every count is exact\n"


@pytest.mark.once
def test_a_python_rank_sees_the_axes_reversed(build, launch):
    pick = 'if [ "$PMR_RANK" = 0 ]; then exec "$1"; else exec "$2" "$3"; fi'
    programs = (build("with_python", CHECKED), sys.executable, HERE / "with_fortran.py")
    assert_passed(launch(2, "sh", "-c", pick, "sh", *programs), 2)


@any_flags
@pytest.mark.once
def test_memory_with_no_launcher(build, run, flags):
    assert_passed(run(build("memory", flags)), 1)


@any_flags
def test_bad_input_with_stat(build, launch, flags):
    assert_passed(launch(2, build("bad_input", flags)), 2)


@pytest.mark.once
def test_assumed_size_arrays(build, launch):
    # From version 15, gfortran warns of these itself.
    assert_passed(launch(2, build("assumed_size", (*OPTIMIZED, "-O0", "-w"))), 2)


def test_openmp_threads_on_their_own_connections(build, launch):
    assert_passed(launch(2, build("threads", (*CHECKED, "-fopenmp"))), 2)


@pytest.mark.parametrize(
    ("mode", "status", "words"),
    [
        ("wrapper", 1, ["pmr_window_post_bytes: ", "window"]),
        ("step", 1, ["pmr_window_post: ", "window"]),
        ("direct", 1, ["pmr_allreduce: ", "bxor"]),
        ("errmsg", 1, ["pmr_allreduce: ", "bxor"]),
        ("abort", 7, ["the mesh is 100%s tangled\n"]),
        ("quiet", 3, ["aborted the job with status 3\n"]),
    ],
)
def test_failure_without_stat_stops_the_job(build, launch, tmp_path, mode, status, words):
    result = launch(2, build("endings", TRAPPING), mode, check=False, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert all(word in result.stderr for word in words), result.stderr
    assert (tmp_path / "log.txt").read_text() == "written before the end\n"


def test_failed_ranks_are_listed(build, launch, tmp_path):
    assert_passed(launch(2, build("endings", TRAPPING), "leave", cwd=tmp_path), 1)


@pytest.mark.parametrize(
    ("mode", "signal", "frame"),
    [("divide", "SIGFPE", "divide_by_zero"), ("segfault", "SIGSEGV", "write_through_null")],
)
def test_own_crash_shows_its_frames(build, launch, tmp_path, mode, signal, frame):
    result = launch(2, build("endings", TRAPPING), mode, check=False, cwd=tmp_path)
    assert result.returncode != 0
    assert f"Program received signal {signal}" in result.stderr
    assert f"in {frame}" in result.stderr
    assert "endings.f90:" in result.stderr
    assert "goroutine" not in result.stderr


@pytest.mark.parametrize(
    ("flags", "ranks"),
    [(OPTIMIZED, 3), pytest.param(WIDE, 2, marks=pytest.mark.once)],
    ids=["optimized", "wide"],
)
def test_from_mpi(build, mpi, flags, ranks):
    result = mpi.launch(ranks, build("from_mpi", flags, mpi))
    assert result.stdout.count("passed") == ranks


@pytest.mark.once
@pytest.mark.parametrize(
    ("mode", "words"), [("abort", "the mesh is tangled"), ("stop", "MPI_COMM_NULL")]
)
def test_failure_ends_an_mpi_job(build, mpi, mode, words):
    result = mpi.launch(2, build("from_mpi", OPTIMIZED, mpi), mode, check=False, timeout=20)
    assert result.returncode != 0
    assert words in result.stderr
    assert "passed" not in result.stdout
