"""`pmr stacks` and `pmr top` for a job on several hosts. The site's hosts see no other test's jobs."""

import os
import signal

import pytest
from live_helpers import DEADLOCK, STUCK_C, ask_until
from site_jobs import User

pytestmark = pytest.mark.once


def test_a_deadlock_between_hosts(ssh_site, run, start, compile_c):
    user = User(run, start, ssh_site.login)
    job = user.start("--hosts", "host0,host2", compile_c(STUCK_C), "ring")
    pmr = *ssh_site.login.shell, "pmr"
    listed = ask_until(run, (*pmr, "stacks", "--list"), "ring")
    (number,) = (line.split()[0] for line in listed.splitlines() if line.endswith("ring"))

    output = ask_until(run, (*pmr, "stacks", number), DEADLOCK)
    assert "2 ranks on 2 hosts" in output
    assert " on host2)\n  waits for a message from rank 0" in output
    rows = run(*pmr, "top", number, "--timeout", 30, "-n", 1, "-i", "0.1").stdout.splitlines()[2:]
    assert [row.split()[-2:] for row in rows] == [["host0", "running"], ["host2", "running"]]
    assert all(float(row.split()[2].rstrip("%")) > 90 for row in rows)

    # That host sees its own ranks by itself.
    ask_until(
        run,
        (*ssh_site[2].daemons, "pmr", "stacks"),
        "1 of 2 ranks",
        "All waits lead to rank 0, which is out of sight",
    )

    agent = user.agent(ssh_site[2])
    os.kill(agent.pid, signal.SIGSTOP)
    try:
        ask_until(
            run,
            (*pmr, "stacks", number, "--timeout", "0.5"),
            "All waits lead to rank 1, which is not answering.",
        )
    finally:
        os.kill(agent.pid, signal.SIGCONT)
    job.terminate()
    user.assert_nothing_left()
