"""Which provider each pair of ranks gets under each setting, or why it gets none."""

import json
import re
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
ONE_HOST, TWO_HOSTS = (0, 0, 0), (0, 0, 1)
NO_VERBS = "verbs: .*RDMA"
NO_SHM = "shm: they are on different hosts"
NO_MPI = "mpi: it needs a communicator from pmr_comm_from_mpi"


def probe(*cases):
    return sys.executable, HERE / "choice_probe.py", *map(json.dumps, cases)


def outcomes(job, case=0):
    """What each rank says of a case."""
    rows = sorted(map(json.loads, job.stdout.splitlines()))
    return [outcome for number, _, outcome in rows if number == case]


def joined(near, far):
    """The outcomes where ranks 0 and 1 have one provider between them, and another to rank 2."""
    return [f"self {near} {far}", f"{near} self {far}", f"{far} {far} self"]


def check(cluster, placement, cases, **options):
    """A case is the variables, and the ranks' outcomes or a pattern for the error of each."""
    job = cluster.launch(placement, *probe(*(variables for variables, _ in cases)), **options)
    for number, (variables, expected) in enumerate(cases):
        got = outcomes(job, number)
        if isinstance(expected, list):
            assert got == expected, variables
        else:
            assert len(got) == len(placement)
            assert all(re.match(f"error: .*{expected}", text) for text in got), (variables, got)


@pytest.mark.parametrize("placement", [ONE_HOST, TWO_HOSTS], ids=["one-host", "two-hosts"])
def test_each_value_is_honoured_or_refused_on_every_rank(hosts, placement, tmp_path):
    def where_shm_will_do(otherwise):
        return joined("shm", "shm") if placement == ONE_HOST else otherwise

    (tmp_path / "ports").write_text("host0 mlx5_0 a\nhost1 mlx5_0 a\n")
    cases = [
        ({"PMR_PROVIDER": "shm"}, where_shm_will_do(f"under PMR_PROVIDER=shm. {NO_SHM}")),
        ({"PMR_PROVIDER": "tcp"}, joined("tcp", "tcp")),
        ({"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": "tcp"}, joined("ofi", "ofi")),
        ({"PMR_PROVIDER": "verbs"}, f"under PMR_PROVIDER=verbs. {NO_VERBS}"),
        ({"PMR_PROVIDER": "mpi"}, f"under PMR_PROVIDER=mpi. {NO_MPI}"),
        ({"PMR_CLUSTER": "shm"}, where_shm_will_do(f"under PMR_CLUSTER=shm. {NO_SHM}")),
        ({"PMR_CLUSTER": "mpi"}, f"under PMR_CLUSTER=mpi. {NO_MPI}"),
        ({"PMR_CLUSTER": "qpaceb"}, f"under PMR_CLUSTER=qpaceb. {NO_VERBS}"),
        ({"PMR_CLUSTER": "idatacool"}, where_shm_will_do(f"idatacool. {NO_SHM}.*{NO_VERBS}")),
        ({"PMR_CLUSTER": "qpace2"}, "PMR_CLUSTER=qpace2 needs .* set PMR_TOPOLOGY"),
        ({"PMR_CLUSTER": "qpace2", "PMR_TOPOLOGY": "ports"}, f"PMR_CLUSTER=qpace2. {NO_VERBS}"),
        ({"PMR_CLUSTER": "qpace3"}, where_shm_will_do(f"qpace3. {NO_SHM}.*ofi: .*psm2")),
        ({"PMR_CLUSTER": "qpace3", "PMR_PROVIDER": "tcp"}, "PMR_PROVIDER=tcp contradicts"),
        ({"PMR_OFI_PROVIDER": "tcp"}, where_shm_will_do(joined("shm", "ofi"))),
        ({"PMR_OFI_PROVIDER": "pms2"}, where_shm_will_do('cannot use ofi on host.: .*"pms2"')),
        ({"PMR_PROVIDER": "ofi", "PMR_TCP_INTERFACE": "eth9"}, 'ofi on host.: .*names "eth9"'),
        ({"PMR_TCP_INTERFACE": "lo"}, where_shm_will_do("loopback, which cannot reach another")),
        ({"PMR_PROVIDER": "auto"}, where_shm_will_do(joined("shm", "tcp"))),
    ]
    check(hosts(), placement, cases, cwd=tmp_path)


def test_near_misses_are_one_warning(launch):
    job = launch(2, *probe({"PMR_TCP_IFACE": "ib0", "PMR_VERBS_DEV": "a", "PMR_MINE": "1"}))
    assert outcomes(job) == ["self shm", "shm self"]
    assert job.stderr == (
        "pmr: warning: not pmr's, and ignored: PMR_TCP_IFACE (did you mean PMR_TCP_INTERFACE?), "
        "PMR_VERBS_DEV (did you mean PMR_VERBS_DEVICE?)\n"
    )


def test_qpace3_mixes_shm_and_psm2(hosts, run):
    with_adapter = ("sh", HERE.parent / "testbeds" / "hfi.sh")
    program = (*hosts().wrapper(TWO_HOSTS), *probe({"PMR_CLUSTER": "qpace3"}))
    unset = {"PMR_PROVIDER": None, "PMR_TCP_INTERFACE": None}
    job = run(*with_adapter, "pmr", "run", "-n", 3, *program, env=unset)
    assert outcomes(job) == joined("shm", "ofi")


def test_ranks_with_different_settings_agree_or_all_fail(hosts, tmp_path):
    (tmp_path / "a").write_text("host0 net0 a\nhost1 net0 a\n")
    (tmp_path / "same").write_text("# the same\nHOST1 net0 A\nhost0 net0 a\n")
    (tmp_path / "b").write_text("host0 net0 a\nhost1 net0 b\n")
    same_file = "give all ranks the same PMR_TOPOLOGY"
    cases = [
        ({"PMR_PROVIDER": ["tcp", "", ""]}, joined("tcp", "tcp")),
        ({"PMR_PROVIDER": ["tcp", "shm", "shm"]}, "give all ranks the same PMR_PROVIDER"),
        ({"PMR_CLUSTER": ["", "", "idatacool"]}, f"rank 2 on host1.*{NO_VERBS}"),
        ({"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": ["tcp", "tcp", "udp"]}, "ofi: .*udp"),
        ({"PMR_OFI_PROVIDER": ["tcp", "tcp", "udp"]}, joined("shm", "tcp")),
        (
            {"PMR_TCP_INTERFACE": ["", "", "none0"]},
            "rank 2:? cannot use tcp on host1: .* of host1;",
        ),
        ({"PMR_TOPOLOGY": ["a", "a", "b"]}, same_file),
        ({"PMR_TOPOLOGY": ["a", "a", ""]}, same_file),
        ({"PMR_TOPOLOGY": ["a", "a", "same"]}, joined("shm", "tcp")),
    ]
    check(hosts(), TWO_HOSTS, cases, cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"), [("PMR_PROVIDER", "not a known value"), ("PMR_TOPOLOGY", "no such file")]
)
def test_a_bad_setting_on_one_rank_does_not_hang_the_others(hosts, name, cause, tmp_path):
    job = hosts().launch(TWO_HOSTS, *probe({name: ["", "", "pigeon"]}), cwd=tmp_path)
    first, second, bad = outcomes(job)
    assert f'{name}="pigeon"' in bad
    assert cause in bad
    assert all(text.startswith("error: ") and "rank 2 " in text for text in (first, second))
