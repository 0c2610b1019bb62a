"""`pmr run --survive` outlives a host, through real sshd and Slurm."""

import os
import signal
import sys
import time

import pytest
from command_helpers import read_lines
from site_jobs import User, allocated

pytestmark = pytest.mark.once

SILENCE = 4

# The ranks do not talk while they wait, so only the launcher can tell them.
WAIT_AND_SHRINK = """
import os, socket, time, pmr
world = pmr.init()
print(socket.gethostname(), os.getpid())
while len(world.failed()) < 2:
    time.sleep(0.02)
print('heard of', *world.failed())
rest = world.shrink()
print('goes on with', rest.allreduce(1))
"""


def lose_host1(user, lose):
    """Runs ranks 0 and 1 on host0, and 2 and 3 on host1. Returns how long the news took."""
    env = {"PMR_SILENCE_TIMEOUT": SILENCE}
    job = user.start("--survive", sys.executable, "-c", WAIT_AND_SHRINK, env=env)
    doomed = [process.pid for process in user.read_processes(job, 4)[2:]]
    lose()
    lost_at = time.monotonic()
    assert job.stdout.readline() == "heard of 2 3\n"
    took = time.monotonic() - lost_at
    assert not any(may_run(pid) for pid in doomed)
    assert read_lines(job, 3) == ["goes on with 2"] * 2 + ["heard of 2 3"]
    assert job.wait(30) == 0
    said = job.stderr.read()
    assert said.startswith("pmr run: lost host host1: ")
    assert said.endswith("\nranks 2 and 3 were lost with it\n")
    return took


def may_run(pid):
    """False once a process has got SIGKILL, however long it then takes to end."""
    try:
        with open(f"/proc/{pid}/status") as status:
            pending = status.read().split("ShdPnd:")[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return not int(pending, 16) >> (signal.SIGKILL - 1) & 1


@pytest.mark.punctual
def test_a_host_that_is_cut_off_has_no_ranks_when_the_others_hear(own_ssh_site, run, start):
    site = own_ssh_site
    user = User(run, start, site.login, options=("--hosts", "host0:2,host1:2"))
    assert lose_host1(user, lambda: site.cut(1)) < SILENCE + 1


@pytest.mark.slow
@pytest.mark.punctual
def test_srun_keeps_its_step_when_an_agent_dies(slurm_pair, run, start):
    with allocated(slurm_pair, start, "--nodes=2", "--ntasks-per-node=2") as variables:
        user = User(run, start, slurm_pair.login, env=variables)
        lose_host1(user, lambda: os.kill(user.agent(slurm_pair[1]).pid, signal.SIGKILL))
        user.assert_nothing_left()
