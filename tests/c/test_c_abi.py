"""Runs each case of the C programs beside this file on real ranks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from c_cases import cases

HERE = Path(__file__).parent
SOURCES = (
    *("windows.c", "exchanges.c", "collectives.c"),
    *("bad_input.c", "failures.c", "guest.c", "random_traffic.c"),
)

# Cases run on two ranks unless they are listed here.
RANKS = {
    "halo_of_every_length": (1, 2, 3),
    "sums_in_place_and_not": (1, 2, 3, 4, 11),
    "a_function_is_applied_in_rank_order": (1, 2, 5, 19),
    "min_and_max_propagate_nan": (4,),
    "bits_do_not_depend_on_the_floating_point_mode": (2, 5),
    "a_barrier_holds_everybody": (1, 10),
    "ranks_that_disagree": (2, 10),
    "waits_on_a_dead_peer": (2, 3, 12),
    "a_timeout_in_a_collective_revokes": (2, 10),
    "the_program_keeps_its_signals": (1,),
    "a_signal_handler_takes_backtraces_anywhere_in_a_direct_call": (1,),
    "random_traffic": (2, 3, 5),
    "random_traffic_on_threads": (2, 3),
    "one_rank_aborts": (),
    "announces_itself_and_waits": (),
}
ONCE = {"more_than_two_gibibytes", "waiting_for_a_late_peer_is_cheap"}


@pytest.mark.parametrize(("source", "name", "ranks"), cases(SOURCES, RANKS, ONCE))
def test_case(run_case, source, name, ranks):
    assert run_case(source, name, ranks).returncode == 0


@pytest.mark.parametrize(
    ("source", "name", "setting"),
    [
        ("windows.c", "halo_of_every_length", {"PMR_CMA": "0"}),
        ("windows.c", "transfers_complete_while_their_owner_computes", {"PMR_CMA": "0"}),
        ("windows.c", "a_freed_send_is_delivered_and_lets_go", {"PMR_CMA": "0"}),
        ("random_traffic.c", "random_traffic", {"PMR_CMA": "0"}),
        ("guest.c", "allocated_memory", {"PMR_CMA": "0"}),
        ("collectives.c", "sums_in_place_and_not", {"PMR_SIMD": "portable"}),
        ("collectives.c", "min_and_max_propagate_nan", {"PMR_SIMD": "portable"}),
    ],
)
def test_case_with_setting(run_case, source, name, setting):
    assert run_case(source, name, 2, env=setting).returncode == 0


def test_abort_ends_the_job(run_case):
    job = run_case("failures.c", "one_rank_aborts", 3, check=False)
    assert job.returncode == 42
    assert sorted(job.stdout.splitlines()) == ["a line"] * 3 + ["half a line"]
    assert job.stderr.count("100% of the mesh is tangled") == 1


def test_debug_names_each_provider(run_case):
    job = run_case("windows.c", "providers_and_the_null_rank", 2, env={"PMR_DEBUG": "1"})
    between = os.environ.get("PMR_PROVIDER", "shm")
    assert set(re.findall(r"provider=(\w+)", job.stderr)) == {"null", "self", between}


@pytest.mark.once
def test_the_library_can_be_unloaded(run, core_library):
    program = (
        "import ctypes, _ctypes, sys; library = ctypes.CDLL(sys.argv[1]);"
        "assert library.pmr_init(ctypes.byref(ctypes.c_void_p())) == 0;"
        "_ctypes.dlclose(library._handle)"
    )
    library = core_library.with_name("libpmr.so.1")
    assert run(sys.executable, "-c", program, library).returncode == 0


def test_beside_mpi(compile_c, mpi):
    program = compile_c(HERE / "with_mpi.c", flags=("-std=c99", "-pedantic"), mpi=mpi)
    assert mpi.launch(3, program).returncode == 0
    aborted = mpi.launch(2, program, "no convergence", check=False)
    assert aborted.returncode == 42
    assert "no convergence" in aborted.stderr


@pytest.mark.once
def test_an_mpi_program_does_not_run_as_lone_ranks(compile_c, launch, mpi):
    program = compile_c(HERE / "with_mpi.c", flags=("-std=c99", "-pedantic"), mpi=mpi)
    job = launch(2, program, check=False, env=mpi.alone)
    assert job.returncode == 1
    assert "start the program with mpirun" in job.stderr


@pytest.mark.once
def test_headers_are_cpp(run, mpi):
    flags = ("-fsyntax-only", "-std=c++11", "-Wall", "-Wextra", "-Werror")
    no_bindings = ("-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")
    include = f"-I{HERE.parents[1] / 'cbind' / 'include'}"
    assert run(mpi.cc, *flags, *no_bindings, include, "-xc++", HERE / "with_mpi.c").returncode == 0


@pytest.mark.once
def test_strangers_are_dropped(compile_c, start):
    program = compile_c(HERE / "failures.c", flags=("-ldl",))
    rank = start(program, "announces_itself_and_waits", stdin=subprocess.PIPE)
    assert rank.stdout.readline() == "ready\n"
    inodes = {fd.readlink().name for fd in Path(f"/proc/{rank.pid}/fd").iterdir()}
    sockets = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    names = {row[7] for row in sockets if len(row) > 7 and f"socket:[{row[6]}]" in inodes}
    (name,) = (name for name in names if not name.startswith("@pmr-live/"))

    stranger = start(sys.executable, HERE / "stranger.py", name)
    assert stranger.communicate(timeout=30) == ("dropped\n", "")
    assert rank.communicate("\n", timeout=30) == ("", "")
    assert rank.returncode == 0
