"""`pmr run --trace`, read back with Perfetto's definitions."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from timelines import line_of, named, read_trace

SOURCE = Path(__file__).with_name("traced.c")


@pytest.fixture(scope="module")
def program(compile_c):
    return compile_c(SOURCE)


@pytest.fixture(scope="module")
def traced(launch, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    options = "--trace", "job.pftrace", "--profile", "job.json"
    job = launch(2, program, "calls", options=options, cwd=folder)
    return job, folder, read_trace(folder / "job.pftrace")


def only(slices, name):
    (piece,) = named(slices, name)
    return piece


def test_each_rank_has_a_track_and_threads_that_follow_each_other_share_one(traced):
    *_, tracks = traced
    assert list(tracks) == ["pmr job", "rank 0", "rank 0, thread 2", "rank 1", "rank 1, thread 2"]
    assert [piece.name for piece in tracks["rank 1, thread 2"]] == ["send", "recv"] * 3
    assert [tracks["rank 0"][at].name for at in (0, 1, -1)] == ["init", "barrier", "finalize"]


def test_calls_have_their_lines_peers_and_bytes(traced):
    *_, tracks = traced
    wait = only(tracks["rank 1"], "window_wait")
    assert (Path(wait.file), wait.line) == (SOURCE, line_of(SOURCE, "the window's wait"))
    assert wait.args == {"peer": 0, "bytes": 1000}
    assert only(tracks["rank 0"], "window_post_bytes").args == {"peer": 1, "bytes": 1000}
    assert named(tracks["rank 0"], "send")[1].args == {"error": "PMR_ERR_ARGUMENT"}


def test_peers_are_ranks_of_the_job_in_any_communicator(traced):
    *_, tracks = traced
    assert named(tracks["rank 0"], "send")[0].args == {"peer": 1, "bytes": 300}
    assert only(tracks["rank 1"], "request_wait").args == {"peer": 0, "bytes": 300}
    assert only(tracks["rank 0"], "put").args == {"peer": 1, "bytes": 64}


def test_a_loop_of_tests_is_merged(traced):
    probes = named(traced[2]["rank 0"], "iprobe")
    assert sum(piece.args["tests that found nothing"] for piece in probes) == 1000
    assert len(probes) < 500  # a rank that loses its core starts a new slice


def test_nothing_is_noted_while_profiling_is_off_or_by_a_forked_child(traced):
    last = [(piece.name, piece.args.get("on")) for piece in traced[2]["rank 0"][-5:-1]]
    switches = [("set_profiling", False), ("set_profiling", True)]
    assert last == [("send", None), *switches, ("barrier", None)]


def test_the_ranks_share_one_time(traced):
    *_, tracks = traced
    for ours, theirs in zip(*(named(tracks[f"rank {r}"], "barrier") for r in (0, 1)), strict=True):
        assert max(ours.begin, theirs.begin) <= min(ours.end, theirs.end) + 20_000  # ns


def test_the_limit_is_reported_and_the_profile_is_written_too(traced, run):
    job, folder, tracks = traced
    about = only(tracks["pmr job"], "about this trace").args
    assert (about["limit in bytes"], about["calls dropped"]) == (128 << 20, 0)
    notice = rf"wrote the trace job.pftrace: {about['calls kept']:,} calls in .* limit of 128 MiB"
    assert re.fullmatch(f"pmr run: {notice}; none was dropped\n", job.stderr)
    assert len(json.loads((folder / "job.json").read_text())["ranks"]) == 2
    refusal = run("pmr", "report", folder / "job.pftrace", check=False)
    assert "looks like a trace" in refusal.stderr


@pytest.mark.once
def test_a_long_run_keeps_its_first_and_last_calls_within_the_limit(launch, program, tmp_path):
    path = tmp_path / "job.pftrace"
    job = launch(2, program, "steps", 2000, options=("--trace", path, "--trace-limit", "64KiB"))
    assert 40 << 10 < path.stat().st_size <= 64 << 10
    tracks, dropped = read_trace(path), 0
    for slices in tracks["rank 0"], tracks["rank 1"]:
        gap = only(slices, "calls dropped at the size limit")
        assert (slices[0].name, slices[-65], slices[-1].name) == ("init", gap, "finalize")
        assert len(named(slices, "allreduce")) + gap.args["calls"] == 2000
        dropped += gap.args["calls"]
    assert only(tracks["pmr job"], "about this trace").args["calls dropped"] == dropped
    assert f"limit of 64 KiB; dropped {dropped:,} calls from the middle of ranks 0" in job.stderr
    assert "raise --trace-limit" in job.stderr


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("language", ["python", "fortran"])
def test_the_solver_is_traced_to_its_own_lines(launch, solver, tmp_path, language):
    launch(2, *solver(language), options=("--trace", tmp_path / "job.pftrace"))
    sums = [s for s in read_trace(tmp_path / "job.pftrace")["rank 1"] if "allreduce" in s.name]
    assert sums
    for file, line in {(piece.file, piece.line) for piece in sums}:
        assert Path(file).stem == "poisson"
        assert "allreduce" in Path(file).read_text().splitlines()[line - 1]


def assert_stuck(tracks):
    """At least one rank has reduced, and so said that it is stuck."""
    lasts = [named(tracks[f"rank {r}"], "allreduce_function") for r in (0, 1)]
    stuck = [call for calls in lasts for call in calls if call.args.get("unfinished")]
    assert {call.line for call in stuck} == {line_of(SOURCE, "stuck here")}


@pytest.mark.once
@pytest.mark.parametrize("victim", ["job", "rank"])
def test_a_killed_job_shows_where_it_was_even_past_the_limit(start, program, tmp_path, victim):
    path = tmp_path / "job.pftrace"
    options = "--trace", path, "--trace-limit", "32K"
    job = start("pmr", "run", "-n", 2, *options, program, "stick", 1000)
    rank = int(job.stdout.readline().removeprefix("stuck"))
    os.kill(*((job.pid, signal.SIGTERM) if victim == "job" else (rank, signal.SIGKILL)))
    assert "wrote the trace" in job.communicate(timeout=60)[1]
    tracks = read_trace(path)
    assert_stuck(tracks)
    ending = "was killed by signal " + ("15" if victim == "job" else "9")
    assert any(tracks[f"rank {r}"][-1].name.startswith(ending) for r in (0, 1))


@pytest.mark.once
def test_a_killed_launcher_leaves_its_last_snapshot(start, tmp_path):
    path = tmp_path / "job.pftrace"
    waits = "import pmr\ncomm = pmr.init()\ncomm.recv(bytearray(1))"
    job = start("pmr", "run", "-n", 1, "--trace", path, sys.executable, "-c", waits)
    deadline = time.monotonic() + 60
    while not (path.exists() and named(read_trace(path)["rank 0"], "recv")):
        assert job.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)
    job.kill()
    job.wait()
    *_, call, ending = read_trace(path)["rank 0"]
    assert (call.file, call.line, call.args) == ("<string>", 3, {"unfinished": True})
    assert ending.name == "was still running"


@pytest.mark.once
def test_records_left_in_a_folder_become_a_trace(launch, run, program, tmp_path):
    settings = {"PMR_TOOLS": "trace", "PMR_RECORDS": tmp_path / "records", "PMR_TRACE_CALLS": 100}
    launch(2, program, "steps", 200, env=settings)
    told = run("pmr", "report", tmp_path / "records", "--trace", tmp_path / "job.pftrace").stderr
    assert "200 calls in" in told
    assert "dropped 204 calls" in told
    assert "raise PMR_TRACE_CALLS" in told
    assert len(named(read_trace(tmp_path / "job.pftrace")["rank 1"], "allreduce")) == 98


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--trace", "none/job.pftrace"), "there is no folder none"),
        (("--trace", ""), "the name is empty"),
        (("--trace", "old", "--trace-limit", "16K"), "give --trace-limit 20K or more"),
        (("--trace", "old", "--trace-limit", "big"), "expected a size of up to 4 GiB"),
        (("--trace", "old", "--trace-limit", "1T"), "expected a size of up to 4 GiB"),
        (("--trace", "old", "--profile", "./old"), "name the same file"),
        (("--trace", "new", "--profile", "./new"), "name the same file"),
        (("--trace-limit", "1M"), "needs --trace"),
        (("--trace", "old"), "no-such-program"),
    ],
)
def test_a_job_that_cannot_start_leaves_the_files_alone(launch, tmp_path, options, complaint):
    (tmp_path / "old").write_text("precious")
    job = launch(2, "./no-such-program", options=options, cwd=tmp_path, check=False)
    assert job.returncode != 0
    assert complaint in job.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "precious"}
