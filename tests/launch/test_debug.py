"""Debugging ranks on other hosts, through real sshd and Slurm."""

import re
import shlex

import pytest
from debugging import DEBUGGED_C, RUN_TO_THE_END, gdb_options, needs_yama_below, read_commands
from site_jobs import UNSET, User, allocated

pytestmark = [pytest.mark.once, needs_yama_below(2)]


@pytest.fixture(scope="module")
def program(compile_c):
    return compile_c(DEBUGGED_C, flags=("-O0",))


def debug_rank_1(user, run, program, quoted_again, *options):
    """Pastes the printed command into a shell that has none of the job's variables."""
    job = user.start(*options, "--debug", "1", program)
    command = read_commands(job, 1)[1]
    words = gdb_options("break add_up", "continue", "info unwinder", *RUN_TO_THE_END)
    words = map(shlex.quote, words) if quoted_again else words
    pasted = f"{command} {shlex.join(words)}"
    seen = run(*user.host.shell, "sh", "-c", pasted).stdout
    assert "share" in seen and "pmr" in seen.split() and "hit Breakpoint 2" in seen
    out, err = job.communicate(timeout=60)
    assert (job.returncode, sorted(out.splitlines()), err) == (
        0,
        ["rank 0 has 3", "rank 1 has 3"],
        "",
    )
    return command


def test_the_command_goes_through_ssh(ssh_site, run, start, program):
    user = User(run, start, ssh_site.login)
    command = debug_rank_1(user, run, program, True, "--hosts", "host0,host1")
    assert command.startswith("ssh -t host1 gdb -p ")


@pytest.mark.slow
def test_the_command_goes_through_srun(slurm_pair, run, start, program):
    with allocated(slurm_pair, start, "-N2") as variables:
        user = User(run, start, slurm_pair.login, env=variables)
        command = debug_rank_1(user, run, program, False)
    assert re.match(r"srun --jobid=\d+ .*--nodelist=host1 --pty gdb -p ", command)


@pytest.mark.slow
def test_mpir_lists_other_hosts_which_wait_for_the_stopped_launcher(ssh_site, run, program):
    prefix = run("pmr", "config", "--prefix").stdout.removesuffix("\n")
    commands = "break MPIR_Breakpoint", "starti", "set var MPIR_being_debugged = 1", "continue"
    commands += "print MPIR_proctable[0]@MPIR_proctable_size", "shell sleep 6", "continue"
    job = f"{prefix}/bin/pmr", "run", "--survive", "--hosts", "host1,host0", program
    env = UNSET | {"PMR_SILENCE_TIMEOUT": 4}  # an agent's lease is shorter still
    seen = run(
        *ssh_site.login.shell, "gdb", *gdb_options(*commands), "--args", *job, env=env
    ).stdout
    assert re.findall(r'host_name = \w+ "(\w+)"', seen) == ["host1", "host0"]
    assert seen.count(" has 3\n") == 2 and "exited normally" in seen
