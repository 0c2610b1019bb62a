"""The ofi provider. test_every_provider.py runs the common jobs over it on loopback."""

import re
import sys
from pathlib import Path

import pytest
from provider_checks import Job, check_job, check_solver

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
ON_OMNI_PATH = ("sh", HERE.parent / "testbeds" / "hfi.sh")
UNSET = {"PMR_PROVIDER": None, "PMR_TCP_INTERFACE": None}
# Soft-RoCE's completion queues are too short for libfabric's default of 256 peers.
# Smaller buffers spare the emulator from pinning over 32 MiB for each endpoint.
SOFT_ROCE = {"FI_UNIVERSE_SIZE": 16, "FI_OFI_RXM_BUFFER_SIZE": 4096}
OVER_VERBS = {"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": "verbs;ofi_rxm"} | SOFT_ROCE
# Root may lock any amount until it loses that capability.
UNDER_100_MIB = ("prlimit", f"--memlock={100 << 20}", "setpriv", "--bounding-set=-ipc_lock")


def over(name):
    return {"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": name, "PMR_TCP_INTERFACE": "lo"}


@pytest.fixture(scope="module")
def cases(compile_c):
    return compile_c(HERE / "ofi" / "cases.c", flags=("-ldl",))


@pytest.fixture(scope="module")
def rdma_cases(compile_c):
    return compile_c(HERE / "rdma" / "cases.c", HERE / "ofi" / "spy.c", flags=("-rdynamic", "-ldl"))


@pytest.fixture(scope="module")
def go_tests(run, tmp_path_factory):
    program, package = tmp_path_factory.mktemp("ofi") / "ofi.test", "./core/internal/provider/ofi"
    tags = "-tags=netgo,osusergo,ofi"  # as in the build, whose compiled packages then serve
    run("go", "test", "-c", tags, "-o", program, package, cwd=HERE.parents[1], timeout=300)
    return program, "-test.v", "-test.run=^TestOver"


@pytest.fixture
def job(run, cases):
    """job(provider, *names): runs cases on the mock host. Its stdout lists what /dev/shm holds after."""
    script = 'pmr run -n 2 "$@"; status=$?; ls /dev/shm; exit $status'
    return lambda provider, *names, **options: run(
        *ON_OMNI_PATH, "sh", "-c", script, "-", cases, *names, env=over(provider), **options
    )


def links(result):
    """For each (rank, peer), the provider and whether libfabric is loaded."""
    rows = (line.split() for line in result.stdout.splitlines())
    return {(int(rank), int(peer)): tuple(rest) for rank, peer, *rest in rows}


@pytest.mark.slow
def test_conformance_over_psm2(run, go_tests):
    log = run(*ON_OMNI_PATH, *go_tests, "-providers=psm2", timeout=180).stdout
    assert "--- PASS: TestOverEachConformanceWithRMA/psm2 " in log
    assert "--- PASS: TestOverEachConformanceWithoutRMA/psm2 " in log


@pytest.mark.parametrize("provider", ["shm", "tcp", "psm2"])
def test_the_program_is_left_alone_and_no_file_stays(job, provider):
    names = ("the_program_is_as_before", "a_remapped_address_carries_new_data")
    result = job(provider, *names)
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize("provider", ["shm", "tcp", "psm2"])
def test_puts_and_gets_go_by_rma(run, rdma_cases, provider):
    names = ("accesses", "a_target_that_dies")
    result = run(*ON_OMNI_PATH, "pmr", "run", "-n", 2, rdma_cases, *names, env=over(provider))
    assert "warning" not in result.stderr


def test_a_crash_gives_the_programs_own_report(job):
    result = job("shm", "a_crash", check=False)
    assert result.returncode == 42
    assert "the program's own report" in result.stderr


@pytest.mark.parametrize("provider", ["shm", "psm2"])
def test_a_failing_exit_keeps_its_status_and_leaves_no_file(job, provider):
    result = job(provider, "a_failing_exit", check=False)
    assert (result.returncode, result.stdout) == (3, "")


def test_a_childs_exit_leaves_the_endpoint_alone(job):
    assert job("shm", "a_child_exits_before_the_first_message").stdout == ""


def test_an_unknown_name_lists_the_providers(launch, cases):
    result = launch(2, cases, "providers", env=over("pms2"), check=False)
    assert result.returncode != 0
    assert 'no usable provider "pms2" here; set PMR_OFI_PROVIDER' in result.stderr
    assert "tcp;ofi_rxm" in result.stderr


@pytest.mark.parametrize("library", ["damaged", "too old"])
def test_a_library_that_cannot_be_used(run, launch, cases, tmp_path, library):
    path = tmp_path / "libfabric.so.1"
    path.touch()
    if library == "too old":
        run("cc", "-shared", "-xc", "-", "-o", path, input="int fi_version;")
    env = over("shm") | {"LD_LIBRARY_PATH": tmp_path}
    result = launch(2, cases, "providers", env=env, check=False)
    assert result.returncode != 0
    assert f"cannot load libfabric 1.9 or newer ({path}: " in result.stderr
    assert "install it" in result.stderr


def test_libfabric_is_not_loaded_on_one_host_or_on_plain_ethernet(run, hosts, cases):
    alone = run(*ON_OMNI_PATH, "pmr", "run", "-n", 2, cases, "providers", env=UNSET)
    assert set(links(alone).values()) == {("shm", "absent")}
    assert set(links(hosts().launch([0, 1], cases, "providers")).values()) == {("tcp", "absent")}


@pytest.mark.parametrize("cluster", ["qpace3", None])
def test_omni_path_joins_hosts_and_shm_stays_inside(run, hosts, cases, cluster):
    placement = [0, 0, 1]
    command = ("pmr", "run", "-n", 3, *hosts().wrapper(placement), cases, "providers")
    found = links(run(*ON_OMNI_PATH, *command, env=UNSET | {"PMR_CLUSTER": cluster}))
    assert len(found) == 6
    for (rank, peer), (provider, _) in found.items():
        assert provider == ("shm" if placement[rank] == placement[peer] else "ofi")


def test_qpace3_without_omni_path_fails(hosts, cases):
    result = hosts().launch([0, 1], cases, "providers", env={"PMR_CLUSTER": "qpace3"}, check=False)
    assert result.returncode != 0
    assert 'no usable provider "psm2"' in result.stderr
    assert "unset PMR_CLUSTER" in result.stderr


@pytest.mark.parametrize("ipv6", [False, True])
def test_forced_between_hosts_it_takes_libfabrics_tcp(hosts, cases, ipv6):
    cluster = hosts(ipv4=not ipv6, ipv6=ipv6)
    result = cluster.launch([0, 1], cases, "providers", env={"PMR_PROVIDER": "ofi"})
    assert links(result) == {(0, 1): ("ofi", "loaded"), (1, 0): ("ofi", "loaded")}


@pytest.mark.punctual
def test_it_takes_tcps_first_interface_and_a_failure_names_both_ends(hosts):
    cluster = hosts(links=2)
    cluster.cut(1, link=0)
    env = {"PMR_PROVIDER": "ofi", "PMR_CONNECT_TIMEOUT": 0.6}
    program = (sys.executable, "-c", "import pmr; pmr.init().allreduce(1)")
    result = cluster.launch([0, 1], *program, env=env, check=False)
    ends = r"from net0 10\.77\.0\.[12] to net0 10\.77\.0\.[12];"
    assert re.search(f"made no connection in 600ms {ends}", result.stderr), result.stderr


def test_libfabrics_shm_does_not_reach_another_host(hosts, cases):
    env = {"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": "shm"}
    cluster = hosts()
    result = cluster.launch(
        [0, 1], "sh", "-c", 'trap "" TERM; exec "$@"', "-", cases, "providers", env=env, check=False
    )
    assert result.returncode != 0
    assert "the peer is on another host, and libfabric's shm" in result.stderr


@pytest.mark.slow
def test_conformance_over_verbs(guest, go_tests):
    flags = ("-providers=verbs;ofi_rxm", "-interfaces=net0", "-test.skip=WithoutRMA")
    log = guest.run(*go_tests, *flags, env=SOFT_ROCE, timeout=400).stdout
    assert "--- PASS: TestOverEachConformanceWithRMA/verbs;ofi_rxm " in log


@pytest.mark.slow
def test_allreduce_over_verbs(guest, compile_c):
    sums = Job("collectives.c", 4, "sums_in_place_and_not")
    check_job(guest.run, sums, compile_c, OVER_VERBS, timeout=300)


@pytest.mark.slow
def test_solver_over_verbs(guest, solver):
    defaults = OVER_VERBS | {"FI_OFI_RXM_BUFFER_SIZE": 16384}
    check_solver(guest.run, solver("fortran"), defaults, ranks=2, n=20, timeout=300)


@pytest.mark.slow
def test_registered_memory_over_verbs(guest, cases):
    names = ("a_remapped_address_carries_new_data", "a_window_beyond_the_lock_limit")
    guest.run("pmr", "run", "-n", 2, *UNDER_100_MIB, cases, *names, env=OVER_VERBS, timeout=300)
