"""A job is killed at its time limit while being profiled: there is a report of what ran."""

import os
import signal
import time

import pytest
from profiles import HERE, at, line_of, load

pytestmark = pytest.mark.once


@pytest.fixture
def stuck_job(start, compile_c, tmp_path):
    """stuck_job(case): the launcher, the ranks' processes and the profile, once that shows rank 0 stuck."""

    def start_job(case, *options):
        path, program = tmp_path / "profile.json", compile_c(HERE / "cases.c")
        job = start("pmr", "run", "-n", 2, "--profile", path, *options, program, case)
        pids = dict(map(int, job.stdout.readline().split()) for _ in range(2))
        deadline = time.monotonic() + 60
        while not (path.exists() and shows_what_ran(load(path)["ranks"])):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return job, pids, path

    return start_job


def shows_what_ran(ranks):
    counts = [(at(rank["calls"], "before") or {}).get("count") for rank in ranks]
    return counts == [7, 7] and at(ranks[0]["unfinished"], "stuck") and ranks[0]["sent"]


@pytest.mark.parametrize(
    ("case", "victim", "number", "ending"),
    [
        ("stuck", "launcher", signal.SIGTERM, "was killed by signal 15 (SIGTERM)"),
        ("deaf", "launcher", signal.SIGTERM, "was killed by signal 9 (SIGKILL)"),
        ("stuck", "rank 0", signal.SIGKILL, "was killed by signal 9 (SIGKILL)"),
        ("stuck", "launcher", signal.SIGKILL, "was still running"),
    ],
)
def test_a_killed_job_leaves_a_report(case, victim, number, ending, stuck_job, run):
    job, pids, path = stuck_job(case, "--kill-after", "0.1" if case == "deaf" else "30")
    os.kill(job.pid if victim == "launcher" else pids[0], number)
    assert job.wait(30) != 0

    waiter, worker = ranks = load(path)["ranks"]
    assert shows_what_ran(ranks)
    assert (waiter["state"], worker["state"], waiter["ending"]) == (
        "cut-short",
        "cut-short",
        ending,
    )
    assert 0 < waiter["unfinished"][0]["elapsed_ns"] < waiter["communicating_ns"]
    assert worker["unfinished"] == []
    report = " ".join(run("pmr", "report", path).stdout.split())
    assert f"Rank 0 {ending}, in recv at cases.c:{line_of('cases.c', 'stuck')}" in report


def test_ranks_that_are_killed_under_another_launcher_leave_records(
    start, run, compile_c, tmp_path
):
    settings = {"PMR_TOOLS": "profile", "PMR_RECORDS": tmp_path}
    job = start("pmr", "run", "-n", 2, compile_c(HERE / "cases.c"), "stuck", env=settings)
    for _ in range(2):
        job.stdout.readline()
    job.kill()
    run("pmr", "report", tmp_path, "--json", tmp_path / "profile.json")
    ranks = load(tmp_path / "profile.json")["ranks"]
    assert [(r["state"], at(r["calls"], "before")["count"]) for r in ranks] == [
        ("cut-short", 7)
    ] * 2
