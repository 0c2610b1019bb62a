"""OpenSHMEM programs, in real jobs."""

import re
import shlex
from pathlib import Path

import pytest
from providers import OVER_TCP

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
once = pytest.mark.once


@pytest.fixture(scope="module")
def flags(run):
    return lambda *words: shlex.split(run("pmr", "config", "--shmem", *words).stdout)


@pytest.fixture(scope="module")
def build(run, flags, tmp_path_factory):
    def build_program(source, *options, compiler="cc"):
        program = tmp_path_factory.mktemp("shmem") / Path(source).stem
        strict = ("-Wall", "-Wextra", "-Werror")
        run(compiler, *strict, *options, HERE / source, *flags(), "-pthread", "-o", program)
        return program

    return build_program


@pytest.fixture(scope="module")
def values(build):
    return build("values.c")


@pytest.fixture(scope="module")
def endings(build):
    return build("endings.c", "-std=c99", "-pedantic")


@pytest.fixture(scope="module")
def histogram(build):
    return build(ROOT / "examples/histogram.c", "-std=c99", "-pedantic", "-O2")


@pytest.mark.parametrize(
    ("pes", "env"), [(1, {}), (2, {}), (5, {}), (3, OVER_TCP)], ids=["1", "2", "5", "tcp"]
)
def test_values(launch, values, pes, env):
    job = launch(pes, values, env=env)
    assert job.stdout == "passed\n"
    assert "shmem_align returns NULL: the alignment 1073741824 is more than" in job.stderr


@pytest.mark.parametrize(("pes", "env"), [(4, {}), (3, OVER_TCP)], ids=["shm", "tcp"])
def test_the_histogram_is_exact(launch, histogram, pes, env):
    expected = f"{pes * 5000} samples in 61 bins on {pes} PEs: exact counts\n"
    assert launch(pes, histogram, 5000, env=env).stdout == expected


@once
@pytest.mark.parametrize(
    ("compiler", "language"), [("cc", "-std=c11"), ("c++", "-xc++ -std=c++11")]
)
def test_generic_calls(run, build, compiler, language):
    program = build("generic.c", *language.split(), "-pedantic", compiler=compiler)
    assert run(program).stdout == "passed\n"


@once
def test_the_exports_are_the_declarations_and_the_tests_call_them_all(run, flags, values):
    def symbols(*words):
        return set(re.findall(r"^\w* +[^A ] ([^@\n]+)", run("nm", *words).stdout, re.MULTILINE))

    library = Path(run("pmr", "config", "--prefix").stdout.strip()) / "lib/libpmr_shmem.so.1"
    header = run("cc", "-E", "-P", *flags("--cflags"), "-", input="#include <shmemx.h>").stdout
    declared = set(re.findall(r"\b(\w+) *\([^()]*\);", header))
    assert symbols("-D", "--defined-only", library) == declared
    calls = {name for name in declared if not name.startswith("p")}
    assert declared == calls | {f"p{name}" for name in calls}
    idle = {name for name in calls if re.search("cache|udcflush", name)}
    in_endings = {"shmem_init", "shmemx_init_pmr", "start_pes", "shmem_global_exit"}
    assert calls - symbols("-u", values) - idle == in_endings


@once
def test_config_splits_the_flags(run, flags):
    assert flags() == flags("--cflags") + flags("--libs") == flags("--cflags", "--libs")
    plain = shlex.split(run("pmr", "config", "--cflags", "--libs").stdout)
    assert set(flags()) - set(plain) == {f"{plain[0]}/pmr-shmem", "-lpmr_shmem"}


@once
@pytest.mark.parametrize("layout", ["-pie", "-no-pie -fno-pie", "-mcmodel=medium"])
def test_globals_in_every_segment(build, launch, layout):
    assert launch(2, build("layouts.c", *layout.split())).stdout == "passed\n"


@once
@pytest.mark.parametrize(
    ("case", "complaint"),
    [
        ("before_init", "shmem_long_p: called before shmem_init"),
        ("quiet_before_init", "shmem_quiet: called before shmem_init"),
        ("after_finalize", "shmem_long_g: called after shmem_finalize"),
        ("after_pmr_finalize", "shmem_finalize: pmr_finalize or MPI_Finalize has ended OpenSHMEM"),
        ("private_address", "shmem_long_p: 0x.* is not symmetric"),
        ("pe_too_high", "shmem_long_atomic_inc: there is no PE 2; the PEs are 0 to 1"),
        ("pe_negative", "shmem_long_p: there is no PE -2"),
        ("put_to_constant", "shmem_long_p: 0x.* is a constant"),
        ("past_the_heap", "shmem_putmem: .*1073741824"),
        ("negative_count", "shmem_long_get: .* is the count negative"),
        ("zero_stride", "shmem_long_iput: a stride of 0"),
        ("no_comparison", "shmem_long_wait_until: 17 is no comparison"),
        ("put_at_exit", "shmem_long_p: called after the finalization at exit"),
        ("outside_the_set", "shmem_barrier: PE 1 is not in the active set"),
        ("impossible_set", "shmem_barrier: .* no active set of the PEs 0 to 1"),
        ("invalid_team", "shmem_team_sync: the team is SHMEM_TEAM_INVALID"),
        ("unequal_sizes", "shmem_malloc: .*16"),
        ("destroyed_context", "shmem_ctx_long_p: the context was destroyed"),
        ("pe_outside_the_team", "shmem_ctx_long_g: there is no PE 1 in the context's team"),
        ("early_success", "the finalization at exit: |shmem_barrier_all: "),
    ],
)
def test_misuse_ends_the_job(launch, endings, case, complaint):
    job = launch(2, endings, case, check=False)
    assert job.returncode == 1
    assert re.search(complaint, job.stderr)


@pytest.mark.parametrize(
    ("case", "pes", "lines"),
    [
        ("without_finalize", 2, ["1"]),
        ("cleanup_at_exit", 2, ["0: 2", "1: 0"]),
        ("exit_in_handler", 2, []),
        ("again", 3, ["6 2"]),
        ("within_pmr", 4, ["0: 4", "1: 8"]),
    ],
)
def test_ways_to_start_and_end(launch, endings, case, pes, lines):
    assert sorted(launch(pes, endings, case).stdout.splitlines()) == lines


@once
def test_contexts_run_out_and_come_back(run, endings):
    assert run(endings, "contexts").stdout == "16381 0\n"


@once
def test_a_failing_pe_waits_for_nobody(launch, endings):
    assert launch(2, endings, "early_failure", check=False).returncode == 3


@once
@pytest.mark.parametrize(
    ("doing", "env"), [("load", {}), ("load", OVER_TCP), ("wait", {}), ("lock", OVER_TCP)], ids=str
)
def test_a_death_ends_even_a_job_that_would_survive(launch, endings, doing, env):
    job = launch(3, endings, "death", doing, options=("--survive",), env=env, check=False)
    assert job.returncode != 0
    assert re.search("aborted the job.*(OpenSHMEM cannot go on|shmem_).*", job.stderr)
    assert re.search("aborted the job.*rank 0", job.stderr)


@once
@pytest.mark.parametrize("status", [0, 5])
def test_global_exit(launch, endings, status):
    job = launch(3, endings, "global_exit", status, check=False)
    assert (job.returncode, job.stdout.strip()) == (status, "leaving")
    assert "shmem_global_exit" in job.stderr if status else job.stderr == ""


@once
def test_different_executables_share_only_the_heap(build, launch, endings):
    other = build("endings.c", "-DEXTRA=100")
    choose = 'if [ "$PMR_RANK" = 0 ]; then exec "$0" "$2"; else exec "$1" "$2"; fi'
    job = launch(2, "sh", "-c", choose, endings, other, "heap_then_global", check=False)
    assert (job.returncode, job.stdout) == (1, "4 0\n")
    assert re.search("shmem_long_p: .* the PEs run different executables", job.stderr)


@once
@pytest.mark.parametrize(
    ("env", "heap_bytes"),
    [
        ({"SHMEM_SYMMETRIC_SIZE": "3.1M", "SMA_SYMMETRIC_SIZE": "1g"}, 3252224),
        ({"SMA_SYMMETRIC_SIZE": ".5g"}, 1 << 29),
        ({"SHMEM_SYMMETRIC_SIZE": "20kk"}, 20480),
        ({"SHMEM_SYMMETRIC_SIZE": "2 MiB"}, 2 << 20),
        ({"SHMEM_SYMMETRIC_SIZE": "8192B"}, 8192),
        ({"SHMEM_SYMMETRIC_SIZE": "0"}, 4096),
    ],
)
def test_the_environment(run, endings, env, heap_bytes):
    job = run(endings, "", env={**env, "SMA_VERSION": "", "SHMEM_INFO": 1, "SHMEM_DEBUG": 1})
    assert job.stdout.startswith("OpenSHMEM 1.5, by pmr ")
    assert f"and {heap_bytes} now" in job.stdout
    assert f"PE 0 of 1 has a heap of {heap_bytes} bytes" in job.stderr


@once
@pytest.mark.parametrize("size", ["", "12q", "1,5g", "-1m", "nan", "1e30t"])
def test_a_malformed_size_is_refused(run, endings, size):
    for case, status in ("", 1), ("init_thread", 7):
        job = run(endings, case, env={"SHMEM_SYMMETRIC_SIZE": size}, check=False)
        assert job.returncode == status
        assert f"SHMEM_SYMMETRIC_SIZE is '{size}'" in job.stderr


@once
def test_a_full_heap_gives_null_everywhere_and_says_so_once(launch, endings):
    env = {"SHMEM_SYMMETRIC_SIZE": "1m"}
    assert launch(2, endings, "allocate", 1_000_000, env=env).stdout == "fits\nfits\n"
    job = launch(2, endings, "allocate", 1 << 20, env=env)
    assert job.stdout == "full\nfull\n"
    assert job.stderr.count("raise SHMEM_SYMMETRIC_SIZE") == 1


@once
def test_beside_mpi(build, mpi):
    program = build("with_mpi.c", compiler=mpi.cc)
    for way, provider in ("shmem_first", None), ("mpi_first", None), ("from_mpi", "mpi"):
        assert mpi.launch(3, program, way, env={"PMR_PROVIDER": provider}).stdout == "pmr 6 6 4\n"
    assert mpi.launch(2, program, "shmem_first", "and_exit").stdout == ""
