"""The FILE of `pmr run --profile`."""

import json
import os
import signal
import socket
import subprocess

import pytest

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no/p.json", "there is no folder no"),
        (".", "that is a folder"),
        ("", "the name is empty"),
        ("--survive", "looks like a flag"),
        ("/dev/fd/99", "not open for writing"),
    ],
)
def test_a_file_that_cannot_be_written_is_refused_first(name, cause, launch, tmp_path):
    done = launch(1, "touch", "ran", options=("--profile", name), check=False, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_does_not_start_leaves_the_old_profile(launch, cases, path):
    path.write_text("old")
    options = {"options": ("--profile", path), "check": False}
    assert launch(2, "no-such-program", **options).returncode == 127
    assert launch(2, "env", "PMR_PROVIDER=wrong", cases, **options).returncode == 1
    assert "no profile was written" in launch(2, "true", **options).stderr
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_profile_can_go_down_a_pipe_and_a_failed_write_fails_the_job(launch, run, cases):
    text = launch(1, cases, options=("--profile", "/dev/stdout")).stdout
    assert "1 rank" in run("pmr", "report", "/dev/stdin", input=text).stdout
    done = launch(1, cases, options=("--profile", "/dev/full"), check=False)
    assert done.returncode == 1
    assert "no space left" in done.stderr


@pytest.mark.parametrize("flag", ["--profile", "--trace"])
def test_the_job_s_own_file_is_refused(flag, launch, tmp_path):
    (tmp_path / "solver.sh").write_text("true")
    done = launch(1, "sh", "./solver.sh", options=(flag, "solver.sh"), check=False, cwd=tmp_path)
    assert done.returncode == 2
    assert "would be overwritten" in done.stderr


def test_any_name_is_taken_as_it_is(launch, cases, tmp_path):
    path = tmp_path / "it's $(a) 100%s\n\udcff*.json"
    launch(1, cases, options=("--profile", path))
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_leads_to_a_file_that_is_yet_to_be_made(launch, cases, path):
    link = path.with_name("link")
    link.symlink_to(path.name)
    launch(1, cases, options=("--profile", link))
    assert link.is_symlink() and path.exists()


def test_standard_output_may_be_a_socket(launch, cases):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        launch(1, cases, options=("--profile", "/dev/stdout"), stdout=theirs)
        theirs.close()
        with ours.makefile() as stream:
            assert len(json.load(stream)["ranks"]) == 1


def test_the_verdict_follows_the_profile_in_a_file_that_gets_both(launch, cases, path):
    with path.open("w") as both:
        options = {"options": ("--profile", "/dev/stdout"), "stderr": subprocess.STDOUT}
        launch(1, "sh", "-c", '"$0"; exit 3', cases, stdout=both, check=False, **options)
    profile, end = json.JSONDecoder().raw_decode(path.read_text())
    assert profile["failure"] in path.read_text()[end:]


def test_a_fifo_is_written_once_it_has_a_reader(start, cases, path):
    os.mkfifo(path)
    job = start("pmr", "run", "-n", 1, "--profile", path, cases)
    assert len(json.loads(path.read_text())["ranks"]) == 1
    assert job.wait(60) == 0


def test_a_signal_ends_the_wait_for_a_fifo_s_reader(start, cases, path):
    os.mkfifo(path)
    options = "--kill-after", "0.1", "--profile", path
    job = start("pmr", "run", "-n", 1, *options, "sh", "-c", '"$0"; echo ran', cases)
    job.stdout.readline()
    job.terminate()
    _, err = job.communicate(timeout=60)
    assert job.returncode == 128 + signal.SIGTERM
    assert "the profile is lost" in err
