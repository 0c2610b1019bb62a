"""The verbs provider, on Soft-RoCE in the guest."""

import re
from pathlib import Path

import pytest
from provider_checks import JOBS, Job, check_job, check_solver, compile_shmem, providers_used

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
VERBS = {"PMR_PROVIDER": "verbs"}
APART = {"PMR_TCP_INTERFACE": "10.9.2.0/24", "PMR_VERBS_DEVICE": "rxe0"}
# Root may lock any amount until it loses that capability.
UNDER_64_KIB = ("prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock")
ON_HOSTS_OF_TWO = (
    "unshare",
    "--uts",
    "sh",
    "-c",
    'hostname "host$((PMR_RANK / 2))"; exec "$@"',
    "-",
)


@pytest.fixture(scope="module")
def cases(guest, compile_c):
    """cases(ranks, *names, wrapper=(), env=VERBS, check=True): runs those of verbs/cases.c."""
    sources = (HERE / "verbs" / "cases.c", HERE / "verbs" / "spy.c")
    program = compile_c(*sources, flags=("-rdynamic", "-ldl"))

    def run_cases(ranks, *names, wrapper=(), env=VERBS, **options):
        return guest.run("pmr", "run", "-n", ranks, *wrapper, program, *names, env=env, **options)

    return run_cases


def links(result):
    """The provider, device and MTU of each (rank, peer)."""
    rows = (line.split() for line in result.stdout.splitlines())
    return {(int(rank), int(peer)): tuple(rest) for rank, peer, *rest in rows}


def test_conformance_and_the_device_tests(guest, run, tmp_path):
    program, package = tmp_path / "verbs.test", "./core/internal/provider/verbs"
    tags = "-tags=netgo,osusergo,verbs"  # as in the build, whose compiled packages then serve
    run("go", "test", "-c", tags, "-o", program, package, cwd=HERE.parents[1], timeout=300)
    log = guest.run(program, "-device", "-test.run=^TestDevice", "-test.v", timeout=300).stdout
    assert "--- PASS: TestDeviceConformance " in log
    assert "SKIP" not in log


@pytest.mark.parametrize("job", [pytest.param("allreduce", marks=pytest.mark.slow), "death"])
def test_job(guest, compile_c, job):
    check_job(guest.run, JOBS[job], compile_c, VERBS, timeout=300)


@pytest.mark.parametrize(
    "job",
    [
        Job("messages.c", 2, "a_ring_of_every_length"),
        Job("collective_results.c", 2, "gathers_scatters_and_alltoalls"),
    ],
    ids=lambda job: job.source,
)
def test_messages_and_collectives(guest, compile_c, job):
    check_job(guest.run, job, compile_c, VERBS, timeout=300)


def test_a_peer_that_died_before_any_contact(guest, compile_c):
    """The guest's kernel is old enough to report a reaped process in another way."""
    job = Job("failures.c", 2, "a_peer_that_died_before_any_contact")
    check_job(guest.run, job, compile_c, VERBS, timeout=60)


@pytest.mark.parametrize("language", ["fortran", pytest.param("python", marks=pytest.mark.slow)])
def test_solver(guest, solver, language):
    check_solver(guest.run, solver(language), VERBS, ranks=2, n=20, timeout=300)


@pytest.mark.punctual
def test_an_exchange_posts_once_for_each_peer_and_neither_registers_nor_allocates(cases):
    lines = cases(3, "counts").stdout.splitlines()
    assert len(lines) == 9
    for line in lines:
        cost = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
        posts = 2 * cost["rounds"]
        assert cost["registrations"] == cost["allocations"] == 0, line
        if cost["bytes"] == 8:
            assert cost["posts"] == posts, line
            assert cost["inline"] == cost["writes"], line
            assert 0 < cost["signalled"] < posts / 20, line
        elif cost["bytes"] == 3000:  # goes twice round the ring
            assert cost["posts"] == posts < cost["writes"], line
        else:
            assert cost["read"] == 2 * posts * cost["bytes"], line


def test_registered_memory(cases):
    cases(
        2,
        "a_registration_lives_as_long_as_its_window",
        "a_file_that_is_mapped_read_only_is_sent",
        "a_fork_harms_neither_side",
    )


def test_a_kernel_that_shares_pinned_pages_with_a_child(cases):
    cases(2, "an_old_kernel_registers_no_window")


def test_a_lost_address_lookup_is_repeated(cases):
    cases(2, "a_lost_address_lookup_is_repeated")


def test_a_low_ulimit_refuses_only_the_long_window(cases):
    result = cases(2, "a_window_past_the_lock_limit", wrapper=UNDER_64_KIB)
    assert sorted(result.stdout.splitlines()) == [
        f"rank {rank}: cannot register 1 MiB for verbs: ulimit -l is 64 KiB, with 8 KiB in use; "
        "raise it, or set PMR_PROVIDER=tcp"
        for rank in range(2)
    ]
    assert result.stderr == ""


def test_puts_and_gets_go_by_rdma(guest, compile_c):
    sources = (HERE / "rdma" / "cases.c", HERE / "verbs" / "spy.c")
    program = compile_c(*sources, flags=("-rdynamic", "-ldl"))
    result = guest.run("pmr", "run", "-n", 2, program, "accesses", "a_target_that_dies", env=VERBS)
    assert "warning" not in result.stderr


@pytest.mark.slow
def test_histogram(guest, compile_c):
    program = compile_shmem(compile_c, HERE.parents[1] / "examples" / "histogram.c")
    job = guest.run("pmr", "run", "-n", 3, program, 300, env=VERBS | {"PMR_DEBUG": 1})
    assert job.stdout == "900 samples in 61 bins on 3 PEs: exact counts\n"
    assert providers_used(job.stderr) == {"verbs"}


def test_a_heap_is_pinned_once_for_all_peers(cases):
    cases(3, "a_heap_is_pinned_once")


@pytest.mark.parametrize(
    ("case", "wrapper", "cause"),
    [
        ("heaps_past_the_lock_limit", UNDER_64_KIB, "ulimit -l is 64 KiB"),
        ("an_old_kernel_registers_no_heap", (), "RDMAV_FORK_SAFE=1"),
    ],
    ids=["ulimit", "old-kernel"],
)
def test_a_heap_that_cannot_be_pinned_is_served_with_one_warning(cases, case, wrapper, cause):
    warnings = cases(2, case, wrapper=wrapper).stderr.splitlines()
    assert len(warnings) == 2
    assert all("without RDMA" in line and cause in line for line in warnings)


def test_the_smaller_mtu_and_a_chosen_gid(cases):
    on_rank_1 = ("sh", "-c", '[ "$PMR_RANK" = 0 ] || export PMR_VERBS_MTU=512; exec "$@"', "-")
    env = {"PMR_CLUSTER": "qpaceb", "PMR_VERBS_DEVICE": "rxe0", "PMR_VERBS_GID": 1}
    found = links(cases(2, "links", wrapper=on_rank_1, env=env))
    assert found == dict.fromkeys([(0, 1), (1, 0)], ("verbs", "rxe0", "512"))


def test_a_setting_that_names_nothing_lists_what_is_there(cases):
    result = cases(2, "links", env=VERBS | {"PMR_VERBS_DEVICE": "mlx5_0"}, check=False)
    assert result.returncode != 0
    assert re.search(r'DEVICE="mlx5_0".*rxe0:1 \(MTU 1024.*IPv4 10\.9\.0\.1', result.stderr)


def test_info_names_the_port(guest):
    assert re.search(
        r"verbs.*rxe0:1.*GID 1: RoCE v2 IPv4 10\.9\.0\.1", guest.run("pmr", "info").stdout
    )


@pytest.fixture(scope="module")
def two_ports(guest):
    """The settings for rxe1 and rxe2, on the two ends of a cable."""
    script = """
        ip link add net1 type veth peer name net2
        for n in 1 2; do
          echo 1 >/proc/sys/net/ipv4/conf/net$n/accept_local
          ip address add 10.9.1.$n/24 dev net$n
          ip link set net$n up
          rdma link add rxe$n type rxe netdev net$n
        done"""
    guest.run("sh", "-ec", script)
    yield {"PMR_CLUSTER": "qpace2", "PMR_VERBS_DEVICE": "rxe1,rxe2"}
    guest.run("sh", "-ec", "rdma link delete rxe1; rdma link delete rxe2; ip link delete net1")


@pytest.fixture
def on_switches(cases, two_ports, tmp_path):
    """on_switches(ranks, "ab", "bc"): the links, if host0's ports are on a and b, and so on."""

    def run_links(ranks, *switches):
        lines = (
            f"host{host} rxe{port + 1}:1 {switch}\n"
            for host, names in enumerate(switches)
            for port, switch in enumerate(names)
        )
        (tmp_path / "topology").write_text("".join(lines))
        env = two_ports | {"PMR_TOPOLOGY": tmp_path / "topology"}
        result = cases(ranks, "links", wrapper=ON_HOSTS_OF_TWO, env=env)
        between = {(a, b): link[1] for (a, b), link in links(result).items() if a // 2 != b // 2}
        return between, result.stderr

    return run_links


def test_both_ends_pick_the_port_on_their_shared_switch(on_switches):
    devices, warnings = on_switches(3, "ab", "bc")
    assert devices == {(0, 2): "rxe2", (1, 2): "rxe2", (2, 0): "rxe1", (2, 1): "rxe1"}
    assert warnings == ""


@pytest.mark.slow
def test_links_are_spread_over_shared_switches(on_switches):
    devices, warnings = on_switches(4, "ab", "ab")
    assert all(device == devices[peer, rank] for (rank, peer), device in devices.items())
    assert {devices[0, 2], devices[1, 3]} == {devices[0, 2], devices[0, 3]} == {"rxe1", "rxe2"}
    assert warnings == ""


@pytest.mark.slow
def test_hosts_that_share_no_switch_warn_and_go_on(on_switches):
    devices, warnings = on_switches(3, "ab", "cd")
    assert len(devices) == 4
    assert "host0 (on a, b) and host1 (on c, d) share no switch" in warnings


@pytest.fixture(scope="module")
def rank_2_apart(guest):
    """A wrapper that puts rank 2 in another network namespace, which sees rxe0 too."""
    script = """
        ip netns add far
        ip link add near type veth peer name far netns far
        ip address add 10.9.2.1/24 dev near
        ip link set near up
        ip -n far address add 10.9.2.2/24 dev far
        ip -n far link set far up"""
    guest.run("sh", "-ec", script)
    yield (
        "sh",
        "-c",
        '[ "$PMR_RANK" = 2 ] && set -- nsenter --net=/run/netns/far "$@"; exec "$@"',
        "-",
    )
    guest.run("ip", "netns", "delete", "far")


@pytest.mark.parametrize("cluster", ["idatacool", ""])
def test_shm_inside_a_host_and_verbs_between(cases, rank_2_apart, cluster):
    env = APART | {"PMR_CLUSTER": cluster}
    found = links(cases(3, "links", wrapper=rank_2_apart, env=env))
    assert {pair: link[0] for pair, link in found.items()} == {
        (a, b): "verbs" if 2 in (a, b) else "shm" for a in range(3) for b in range(3) if a != b
    }


def test_totals_are_exact_when_one_rank_comes_by_verbs(guest, compile_c, rank_2_apart):
    program = compile_c(HERE / "one_sided.c", flags=("-DROUNDS=10",))
    command = (*rank_2_apart, program, "all_ranks_hit_the_same_words")
    job = guest.run("pmr", "run", "-n", 3, *command, env=APART | {"PMR_DEBUG": 1})
    assert providers_used(job.stderr) == {"shm", "verbs"}
