"""`pmr stacks`, on jobs that were started with no flag."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from live_helpers import DEADLOCK, STUCK_C, ask_until, bare

once = pytest.mark.once
TCP = {"PMR_PROVIDER": "tcp", "PMR_TCP_INTERFACE": "lo"}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def stacks(run):
    """stacks(job, *wanted): the output, once it shows all of that."""
    return lambda job, *wanted: ask_until(run, ("pmr", "stacks", job.pid), *wanted)


@once
def test_a_two_rank_deadlock_is_explained(start, stacks):
    code = "import pmr; world = pmr.init(); world.recv_object(source=1 - world.rank, tag=7)"
    job = start("pmr", "run", "-n", 2, sys.executable, "-c", code, "\x1b[2J")
    output = stacks(job, DEADLOCK)
    title, *lines = bare(output).splitlines()
    assert title.startswith(f"job {job.pid}, 2 ranks: pmr run -n 2 ")
    assert title.endswith(r"\x1b\[2J")
    assert lines == [
        "",
        "rank 0",
        "  waits for a message from rank 1 with tag 7 in a probe",
        "rank 1",
        "  waits for a message from rank 0 with tag 7 in a probe",
        "",
        DEADLOCK.strip(),
    ]
    for rank, pid in re.findall(r"^rank (\d) \(process (\d+) on ", output, re.MULTILINE):
        assert f"PMR_RANK={rank}" in Path(f"/proc/{pid}/environ").read_text().split("\0")


@once
def test_a_message_with_another_tag_is_pointed_out(stuck, stacks):
    stacks(
        stuck(2, "wrong_tags"),
        "from rank 1 with tag 7 (up to 8 bytes; one with tag 9 is waiting to be received)",
        "with tag 7 in a probe (one from rank 0 with tag 8 is waiting to be received)",
        DEADLOCK,
    )


@once
def test_a_moving_rank_is_not_said_to_have_no_waits(stuck, stacks):
    stacks(stuck(1, "moving"), "rank 0\n  is making calls to pmr, with short waits or none\n")


RECEIVE = "a receive from rank 15 (recv_id 4, up to 8 bytes)"
WAITS = [
    f"waits for {RECEIVE}",
    f"waits for rank 15 in an exchange, for {RECEIVE}",
    "waits for rank 15 in a halo, for a halo's receive from rank 15 (up to 8 bytes), in grid",
    "waits for rank 15 in an allreduce (sum, 1 x float64), in communicator of ranks 3 and 15",
    "waits for rank 15 in a persistent allreduce",
    "waits for a message from rank 15 with tag 1 (up to 8 bytes)",
    "waits for a message from any rank with tag 5 in a probe",
    "waits for rank 15 in a wait for any request, for a message from rank 15 with tag 0 (up",
    "waits for a send to rank 15 with tag 6 (20971520 bytes, which that rank has neither",
    "waits for the int64 at offset 0 of the heap, which is 0, to be == 9",
    "waits for the lock at offset 0 on rank 15, which rank 15 holds",
    "waits for rank 15 in agree",
    f"keeps testing for {RECEIVE}",
    (
        "waits for a message from rank 15 with tag 1 (up to 8 bytes), in communicator of ranks 13 and 15\n"
        "  waits for a message from rank 15 with tag 2"
    ),
    "waits in finalize for rank 15 to receive the messages that this one has sent",
    "is outside pmr",
]


@pytest.mark.parametrize("env", [{}, pytest.param(TCP, marks=pytest.mark.slow)], ids=["shm", "tcp"])
def test_every_wait_is_shown_with_world_ranks(stuck, stacks, env):
    stacks(
        stuck(len(WAITS), "every_wait", env=env),
        *(f"\nrank {rank}\n  {words}" for rank, words in enumerate(WAITS)),
        "\n\nAll waits lead to rank 15, which is outside pmr.\n",
    )


@once
def test_equal_ranks_are_grouped_and_the_job_goes_on(stuck, stacks):
    job = stuck(4, "late_for_a_barrier", stdin=subprocess.PIPE)
    stacks(job, "ranks 1-3\n  wait for rank 0 in a barrier\n", "All waits lead to rank 0, which is")
    assert job.communicate("\n", 60) == ("", "")
    assert job.returncode == 0


@once
def test_a_rank_that_has_not_called_init(stuck, stacks):
    stacks(
        stuck(3, "late_for_init"),
        "ranks 0 and 2\n  wait for rank 1 in init\n",
        "All waits lead to rank 1, which has not called init.",
    )


@once
def test_stopped_and_ended_ranks(run, stuck, stacks):
    job = stuck(3, "stopped", options=("--kill-after", "0"), env=TCP)
    stacks(
        job,
        "rank 0\n  has ended (exited with status 0)\n",
        "rank 1\n  waits for rank 2 to serve a get\n",
        "All waits lead to rank 2, which is stopped",
    )
    assert "is stopped" in run("pmr", "stacks", job.pid, "--timeout", "1h").stdout


@once
@pytest.mark.slow
def test_a_cycle_of_locks(stuck, stacks):
    stacks(stuck(2, "crossed_locks"), "on rank 1, which rank 1 holds", DEADLOCK)


@once
@pytest.mark.slow
def test_a_job_is_found_by_a_rank_and_behind_a_stopped_launcher(run, stuck, stacks):
    job = stuck(2, "ring")
    pid = re.search(r"process (\d+)", stacks(job, DEADLOCK))[1]
    job.send_signal(signal.SIGSTOP)
    try:
        assert ask_until(run, ("pmr", "stacks", pid), DEADLOCK).startswith(f"job {job.pid},")
    finally:
        job.send_signal(signal.SIGCONT)


@once
@pytest.mark.slow
def test_ranks_of_mpi_have_their_numbers_in_its_world(mpi, compile_c, start, stacks):
    job = start(*mpi.mpirun(2), compile_c(Path(__file__).with_name("beside_mpi.c"), mpi=mpi))
    stacks(job, "rank 0\n  waits for a message from rank 1 with tag 0 ", DEADLOCK)


@once
@pytest.mark.slow
def test_ranks_that_wait_to_connect_as_pairs(mpi, compile_c, start, stacks):
    program = compile_c(Path(__file__).with_name("beside_mpi.c"), mpi=mpi)
    job = start(*mpi.mpirun(2), program, "pair")
    stacks(
        job, "rank 0\n  waits for rank 1 to create a connection", "rank 1, which is out of sight"
    )


@once
def test_another_launchers_job(mpi, compile_c, start, stacks):
    stacks(start(*mpi.mpirun(2), compile_c(STUCK_C), "ring"), DEADLOCK)


@once
@as_root
@pytest.mark.slow
def test_ranks_in_network_namespaces_of_their_own(compile_c, start, stacks):
    job = start("pmr", "run", "-n", 1, "unshare", "--net", compile_c(STUCK_C), "alone")
    stacks(job, "Deadlock: rank 0 waits for itself.")


@once
@as_root
def test_jobs_are_found_and_listed(run, start, compile_c):
    """In a network namespace of its own, where the other tests' jobs do not show."""
    holder = start("unshare", "--net", "sh", "-c", "echo; exec sleep 600")
    holder.stdout.readline()
    pmr = "nsenter", f"--net=/proc/{holder.pid}/ns/net", "pmr"
    for command in ("stacks", "top"):
        refused = run(*pmr, command, check=False)
        assert refused.returncode == 1
        assert "you have no job running on this host" in refused.stderr

    first = start(*pmr, "run", "-n", 2, compile_c(STUCK_C), "ring")
    assert ask_until(run, (*pmr, "stacks"), DEADLOCK).startswith(f"job {first.pid}, ")
    second = start(*pmr, "run", "-n", 1, "sleep", 600)
    listed = ask_until(run, (*pmr, "top", "--list"), "pmr run -n 1 sleep 600")
    assert {line.split()[0] for line in listed.splitlines()} == {
        "JOB",
        *map(str, (first.pid, second.pid)),
    }
    refused = run(*pmr, "stacks", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr == f"pmr stacks: 2 jobs are running; give the id of one\n{listed}"
    ask_until(run, (*pmr, "stacks", second.pid), "has not called init", "No rank is seen to wait.")
    for wrong in (holder.pid, "solver"):
        assert f'you have no job "{wrong}"' in run(*pmr, "stacks", wrong, check=False).stderr


def sockets(job):
    return set(re.findall(rf"@pmr-live/\d+/{job.pid}/\S+", Path("/proc/net/unix").read_text()))


def question(name):
    """What a socket of the job answers to this process."""
    with socket.socket(socket.AF_UNIX) as asker:
        asker.settimeout(30)
        asker.connect(b"\0" + name[1:].encode())
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            asker.sendall(b'{"Waits": true, "Patience": 10000000000}')
            return asker.recv(1 << 16)
    return b""


@once
@pytest.mark.slow
def test_a_collectives_inquiries_do_not_hide_a_deadlock(stuck, stacks):
    job = stuck(2, "barrier_against_receive", env=TCP)
    stacks(job, DEADLOCK, "with tag 7")
    (launcher,) = (name for name in sockets(job) if "/-1/" in name)

    def last_moves():
        ranks = json.loads(question(launcher))["Ranks"]
        return [w["Lasted"] - w["Still"] for rank in ranks for w in rank["Report"]["Waits"]]

    time.sleep(1)
    before = last_moves()
    time.sleep(2.5)  # the longest pause between inquiries is 2 s
    assert last_moves() == before


@once
@as_root
def test_only_the_jobs_user_can_ask(run, stuck, stacks):
    job, nobody = stuck(2, "ring"), 65534
    stacks(job, DEADLOCK)
    names = sockets(job)
    assert len(names) == 3
    assert all(b'"Ranks"' in question(name) for name in names)

    prefix = Path(run("pmr", "config", "--prefix").stdout.strip())
    with (prefix / "bin/pmr").open("rb") as command:  # its folder may be closed to others
        refused = run(
            *("/proc/self/fd/0", "stacks", job.pid),
            stdin=command,
            user=nobody,
            cwd="/",
            check=False,
        )
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"job {job.pid} belongs to another user" in refused.stderr

    os.seteuid(nobody)
    try:
        answers = [question(name) for name in names]
    finally:
        os.seteuid(0)
    assert answers == [b""] * 3
