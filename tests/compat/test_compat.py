"""Programs written for pMR, under each MPI's own mpirun."""

import contextlib
import re
import shlex
import threading
from pathlib import Path

import pytest
from namespaces import Cluster

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")
SETTINGS = {
    "shm": (),
    "tcp": ("PMR_PROVIDER=tcp", "PMR_TCP_INTERFACE=lo"),
    "mpi": ("PMR_PROVIDER=mpi",),
}


@pytest.fixture(scope="module")
def build(mpi, run, tmp_path_factory):
    """build(standard, *words): what MPI's wrapper makes of them, with the flags of `pmr config`."""
    flags = shlex.split(run("pmr", "config", "--cflags", "--compat", "--libs").stdout)

    def compile_with_wrapper(standard, *words):
        output = tmp_path_factory.mktemp("compat") / "output"
        compiler = f"mpicxx.{mpi.name}" if "++" in standard else mpi.cc
        run(compiler, f"-std={standard}", *STRICT, *words, *flags, "-o", output, timeout=300)
        return output

    return compile_with_wrapper


@pytest.fixture(scope="module")
def c_program(build):
    library = build("c99", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", HERE / "elsewhere.c")
    return build("c99", "-O2", HERE / "connections.c", library)


@pytest.fixture(scope="module")
def cpp_program(build):
    return build("c++11", "-fopenmp", "-pthread", *sorted(HERE.glob("*.cpp")))


@pytest.fixture(scope="module")
def aborting_program(build):
    return build("c99", HERE / "aborts.c")


def assert_passed(job, ranks):
    assert (job.stdout.split(), job.stderr) == (["passed"] * ranks, "")


@pytest.mark.parametrize(("provider", "ranks"), [("shm", 4), ("tcp", 3), ("mpi", 3)])
def test_c(mpi, c_program, provider, ranks):
    assert_passed(mpi.launch(ranks, "env", *SETTINGS[provider], c_program, provider), ranks)


@pytest.mark.parametrize(
    ("provider", "ranks", "level"),
    [
        ("shm", 4, "funneled"),
        ("shm", 3, "multiple"),
        ("tcp", 2, "multiple"),
        ("mpi", 3, "multiple"),
    ],
)
def test_cpp(mpi, cpp_program, provider, ranks, level):
    command = ("env", "OMP_WAIT_POLICY=passive", *SETTINGS[provider], cpp_program, level)
    assert_passed(mpi.launch(ranks, *command), ranks)


def test_one_rank_through_the_ordinary_entry(mpi, cpp_program):
    assert_passed(mpi.launch(1, "env", "PMR_DIRECT=0", cpp_program, "multiple"), 1)


# Debian's MPICH finds no network in a namespace.
@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)
def test_on_two_hosts(mpi, run, c_program, tmp_path):
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack, 2, links=1, ipv4=True, ipv6=False)
        # mpirun runs this in place of ssh, with the other host's address first.
        agent = tmp_path / "agent"
        agent.write_text(f'#!/bin/sh\nshift\nexec {shlex.join(cluster[1].enter)} sh -c "$*"\n')
        agent.chmod(0o755)
        hosts = f"{cluster.address(0)}:2,{cluster.address(1)}:2"
        options = f"""--allow-run-as-root --oversubscribe --bind-to none --host {hosts}
            --mca plm_rsh_agent {agent} --mca pml ob1 --mca btl self,tcp"""
        mpirun = (*cluster[0].enter, "mpirun.openmpi", *options.split())
        env = {"HWLOC_COMPONENTS": "-gl", "PMR_TCP_INTERFACE": None, "PMR_DEBUG": 1}
        job = run(*mpirun, c_program, "shm,tcp", env=env)
    assert job.stdout.split() == ["passed"] * 4
    assert set(re.findall(r"provider=(shm|tcp)", job.stderr)) == {"shm", "tcp"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("rank", "pMR_CreateConnection: rank 1: rank 3 is out of range; give one from 0 to 2"),
        ("tag", r"cannot connect to rank 0: a message from rank 1 .* leave the tags \d+ to \d+"),
        ("size", "pMR_CreateRecvWindow: the size is negative"),
        (
            "long",
            r"pMR_WaitRecv: rank 1: rank 2 sent 8 bytes, .* from rank 2 \(recv_id 2\) holds 4",
        ),
    ],
)
def test_an_error_aborts_the_job(mpi, aborting_program, mistake, message):
    job = mpi.launch(3, aborting_program, mistake, check=False)
    assert job.returncode != 0
    assert re.search(f"pmr: rank 1 aborted the job with status 1: .*{message}", job.stderr)


def test_ranks_with_no_provider_in_common_are_named(mpi, aborting_program):
    choose = 'PMR_PROVIDER=shm; [ "$PMI_RANK$OMPI_COMM_WORLD_RANK" = 2 ] && PMR_PROVIDER=mpi'
    script = f'{choose}; export PMR_PROVIDER; exec "$0" none'
    job = mpi.launch(3, "sh", "-c", script, aborting_program, check=False)
    assert job.returncode != 0
    assert re.search(
        r"no provider joins rank (1 on \S+ and rank 2|2 on \S+ and rank 1)", job.stderr
    )


def test_a_long_wait_names_the_peer(mpi, start, aborting_program):
    job = start(*mpi.mpirun(3), "env", "PMR_CONNECT_TIMEOUT=0.05", aborting_program, "barrier")
    watchdog = threading.Timer(60, job.terminate)
    watchdog.start()
    warned = any("rank 1 has waited 50ms for rank 2 to create" in line for line in job.stderr)
    watchdog.cancel()
    assert warned


def test_a_connection_before_mpi_init(run, aborting_program):
    job = run(aborting_program, "early", check=False)
    assert job.returncode == 1
    assert job.stderr.startswith("pmr: pMR_CreateConnection: MPI is not running")


def test_the_c_header_inside_a_cpp_programs_extern_c(build, tmp_path):
    source = tmp_path / "wrapped.cpp"
    source.write_text('extern "C" {\n#include <pmr.h>\n}\nauto destroy = pMR_DestroyConnection;\n')
    assert build("c++11", "-c", source).exists()
