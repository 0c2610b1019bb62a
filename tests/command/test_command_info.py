"""What `pmr info` says of providers, settings and the topology file."""

import os
import re
import socket

import pytest

pytestmark = pytest.mark.once


def section(text, title):
    """The cells of each row under a title."""
    rows = re.search(rf"^{title}.*\n((?:  .*\n)+)", text, re.MULTILINE)[1]
    return [re.split(r"  +", row.strip()) for row in rows.splitlines()]


def providers(run, **env):
    done = run("pmr", "info", env={"PMR_TCP_INTERFACE": "lo", **env}, check=False)
    rows = section(done.stdout, "Providers")
    return {name: ": ".join(rest) for name, *rest in rows}


def test_every_provider_is_found_or_explained(run):
    found = providers(run, PMR_VERBS_DEVICE="none_0", PMR_OFI_PROVIDER="shm")
    assert list(found) == ["self", "null", "shm", "verbs", "ofi", "tcp", "mpi"]
    assert all(found[name].startswith("yes: ") for name in ("self", "null", "shm"))
    assert found["verbs"].startswith('no: no usable RDMA port matches PMR_VERBS_DEVICE="none_0"')
    assert found["ofi"].startswith("yes: libfabric's shm")
    assert found["tcp"].startswith("yes: lo 127.0.0.1")
    assert "pmr_comm_from_mpi" in found["mpi"]

    found = providers(run, PMR_TCP_INTERFACE="none0", PMR_CLUSTER="idatacool")
    assert found["tcp"].startswith('no: PMR_TCP_INTERFACE names "none0"')
    assert "PMR_CLUSTER=idatacool allows only shm and verbs between distinct ranks" in found


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"PMR_TCP_INTERFACE": "none0"}, 'PMR_TCP_INTERFACE names "none0"'),
        ({"PMR_OFI_PROVIDER": "pms2"}, 'no usable provider "pms2"'),
        ({"PMR_PROVIDER": "verbs"}, "PMR_PROVIDER=verbs allows no provider that works here"),
        ({"PMR_PROVIDER": "ofi", "FI_PROVIDER": "verbs"}, 'FI_PROVIDER="verbs" hides all'),
    ],
)
def test_a_setting_that_does_not_fit_this_host_fails(run, env, cause):
    done = run("pmr", "info", env=env, check=False)
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_libfabric_that_cannot_be_loaded_fails_only_if_it_is_asked_for(run, tmp_path):
    (tmp_path / "libfabric.so.1").touch()
    for name, status in (None, 0), ("psm2", 1):
        env = {"LD_LIBRARY_PATH": tmp_path, "PMR_OFI_PROVIDER": name}
        done = run("pmr", "info", env=env, check=False)
        assert done.returncode == status
        assert re.search("ofi +no +cannot load libfabric", done.stdout)


def test_settings_and_ignored_names_are_shown(run):
    env = {"PMR_SIMD": " Portable", "PMR_VERBS_DEVICE": "A_0, b", "PMR_MINE": 1, "PMR_CLUSTERS": 2}
    text = run("pmr", "info", env=env, check=False).stdout
    rows = {name: rest for name, *rest in section(text, "Settings")}
    assert rows["PMR_SIMD"][:3] == ["portable", "auto", "auto|portable"]
    assert rows["PMR_VERBS_DEVICE"][0] == "A_0,b"
    assert re.search(r"ignored: .*PMR_CLUSTERS \(did you mean PMR_CLUSTER\?\), .*PMR_MINE", text)
    assert section(text, "This host")[0][:2] == ["memfd", "yes"]


def test_the_topology_of_this_host_is_shown(run, tmp_path):
    host, path = socket.gethostname(), tmp_path / "Ada's Ports.txt"
    lines = f"\ufeff{host.upper()}\tmlx5_0:2\tB # rack 2\r\n{host} mlx5_0 a\r\nnot-{host} eth0 c"
    path.write_bytes(lines.encode())
    text = run("pmr", "info", env={"PMR_TOPOLOGY": path}).stdout
    *ports, (warning,) = section(text, "Topology")
    assert ports == [["mlx5_0", "is on a"], ["mlx5_0:2", "is on b"]]
    assert warning.startswith(f"warning: PMR_TOPOLOGY lists mlx5_0, mlx5_0:2 for {host}, which")
    path.write_text(f"not-{host} eth0 c\n")
    text = run("pmr", "info", env={"PMR_TOPOLOGY": path}).stdout
    assert section(text, "Topology") == [["the file does not list this host"]]


def test_a_bad_topology_file_fails_with_its_cause(run, tmp_path):
    (tmp_path / "short").write_text("a eth0 x\nb eth0\n")
    os.mkfifo(tmp_path / "fifo")
    for name, cause in ("short", "line 2"), ("fifo", "not a regular file"), ("no", "no such file"):
        done = run("pmr", "info", env={"PMR_TOPOLOGY": name}, cwd=tmp_path, check=False)
        assert done.returncode == 1
        assert f'PMR_TOPOLOGY="{name}": {cause}' in done.stderr
