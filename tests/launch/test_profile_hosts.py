"""Profiles of jobs on several hosts."""

import os
import shutil
import signal
import time

import pytest
from profiles import HERE, at, load
from site_jobs import UNSET, User

pytestmark = pytest.mark.once


@pytest.fixture
def program(compile_c):
    return compile_c(HERE / "cases.c")


def test_lines_come_from_hosts_whose_files_the_launcher_lacks(ssh_site, run, start, program):
    for host in ssh_site[0], ssh_site[1]:
        shutil.copy(program, host.scratch)
    options = "--hosts", "host0,host1", "--profile", ssh_site.scratch / "profile.json"
    User(run, start, ssh_site.login).run(*options, ssh_site.scratch / program.name, "windows")
    ranks = load(ssh_site.login.scratch / "profile.json")["ranks"]
    assert [
        (rank["host"], at(rank["calls"], "post")["count"], rank["sent"][0]["provider"])
        for rank in ranks
    ] == [("host0", 5, "tcp"), ("host1", 5, "tcp")]


@pytest.mark.slow
def test_a_lost_host_keeps_its_last_snapshot(ssh_site, run, start, program, tmp_path):
    user, path = User(run, start, ssh_site.login), tmp_path / "profile.json"
    job = user.start("--hosts", "host0,host1", "--profile", path, program, "stuck")
    while not (path.exists() and at(load(path)["ranks"][0]["unfinished"], "stuck")):
        assert job.poll() is None
        time.sleep(0.05)
    os.kill(user.agent(ssh_site[0]).pid, signal.SIGKILL)
    assert job.wait(30) != 0
    lost = load(path)["ranks"][0]
    assert (lost["ending"], at(lost["calls"], "before")["count"]) == ("was lost with its host", 7)
    user.assert_nothing_left()


@pytest.mark.slow
def test_under_srun(slurm, run, program, tmp_path):
    settings = UNSET | {"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path}
    run(*slurm.login.shell, "srun", "--mpi=pmi2", "-n", 2, program, "windows", env=settings)
    run("pmr", "report", tmp_path, "--json", tmp_path / "profile.json")
    ranks = load(tmp_path / "profile.json")["ranks"]
    assert [at(rank["calls"], "post")["count"] for rank in ranks] == [5, 5]
