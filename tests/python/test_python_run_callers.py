"""pmr.run as a guest: in a script, in a notebook's kernel, and in a caller that is ended."""

import contextlib
import inspect
import os
import re
import select
import signal
import sys

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

pytestmark = pytest.mark.once

# Rank 0 is stuck in the barrier. Rank 1 has a child, which must end too.
STUCK = """
import os, subprocess, time
import pmr

def stuck(comm):
    if comm.rank == 0:
        print(os.getpid(), *comm.recv_object(1)) or comm.barrier()
    comm.send_object((os.getpid(), subprocess.Popen(["sleep", "600"]).pid), 0)
    time.sleep(600)
"""


@contextlib.contextmanager
def ending(line):
    """The processes whose numbers are on the line must end in the block, or soon after."""
    pidfds = [os.pidfd_open(int(word)) for word in line.split()]
    assert len(pidfds) == 3
    yield
    for pidfd in pidfds:
        assert select.select([pidfd], [], [], 20)[0], f"one of {line} is left"
        os.close(pidfd)


def test_a_script_needs_no_guard_and_keeps_what_is_its_own(run, tmp_path):
    source = """
        import functools, os, resource, signal, subprocess, sys, typing
        import pmr

        def state():
            status = dict(line.split(":") for line in open("/proc/self/status"))
            masks = [int(status[name], 16) for name in ("SigBlk", "SigIgn", "SigCgt")]
            # Go needs SIGURG, and the C library takes two when a first thread starts.
            masks[2] &= ~(1 << signal.SIGURG - 1 | 3 << 31)
            return masks, resource.getrlimit(resource.RLIMIT_NOFILE)

        Weight = typing.NewType("Weight", int)

        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        @functools.singledispatch
        def scale(value):
            return 0

        scale.register(int, lambda value: value + 1)
        assert scale(1) == 2

        class Load:
            @functools.cached_property
            @functools.lru_cache(maxsize=1)
            def weight(self):
                return Weight(scale(fibonacci(100) // fibonacci(98)))

        def total(comm):
            return sum(load.weight for load in comm.allgather_object(Load())), sys.argv[1:]

        print("top level")
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, state()[1][1]))
        child = subprocess.Popen(["sh", "-c", "exit 7"])
        before = state()
        assert "_bridge" not in open("/proc/self/maps").read()
        assert pmr.run(total, 2) == [(6, ["word"])] * 2
        assert state() == before and child.wait() == 7 and input() == "typed"

        comm = pmr.init()
        descriptors = len(os.listdir("/proc/self/fd"))
        assert pmr.run(total, 1) == [(3, ["word"])] and comm.allreduce(1) == 1
        assert len(os.listdir("/proc/self/fd")) <= descriptors + 1  # Go may yet close its socket

        if os.fork() == 0:
            try:
                pmr.run(total)
            except pmr.Error as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        """
    (tmp_path / "script.py").write_text(inspect.cleandoc(source))
    command = sys.executable, "-u", "-W", "ignore", tmp_path / "script.py", "word"
    done = run(*command, input="typed\n")
    assert done.stdout.count("top level") == 1 and "was forked" in done.stdout
    assert done.stderr == ""


@pytest.mark.slow
def test_a_module_that_runs_a_job_when_imported_does_not_recurse(run, tmp_path):
    (tmp_path / "eager.py").write_text("import pmr\ndef f(comm): pass\npmr.run(f, 1)")
    done = run(sys.executable, "-c", "import eager", cwd=tmp_path, check=False)
    assert "calls pmr.run when it is imported" in done.stderr


def test_a_killed_caller_leaves_no_rank_and_no_file(start, tmp_path):
    source = STUCK + "pmr.run(stuck, 2)"
    caller = start(sys.executable, "-c", source, cwd=tmp_path, env={"TMPDIR": tmp_path})
    with ending(caller.stdout.readline()):
        caller.kill()
    assert not os.listdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("kill_after", "interrupts"), [(0.1, 1), (600, 2)])
def test_a_rank_that_ignores_the_interrupt_is_killed(start, kill_after, interrupts):
    source = f"""{STUCK}
def stubborn(comm):
    import signal
    signal.signal(signal.SIGINT, lambda *_: print("ignored"))
    stuck(comm)
pmr.run(stubborn, 2, kill_after={kill_after})"""
    caller = start(sys.executable, "-c", source)
    with ending(caller.stdout.readline()):
        caller.send_signal(signal.SIGINT)
        if interrupts == 2:
            assert caller.stdout.readline() == "ignored\n"
            caller.send_signal(signal.SIGINT)
        assert caller.wait(20) == -signal.SIGINT


@pytest.fixture
def kernel(tmp_path):
    """A real ipykernel of this Python, reached through Unix sockets."""
    manager = KernelManager(
        transport="ipc",
        connection_file=str(tmp_path / "k.json"),
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
    )
    manager.start_kernel(cwd=tmp_path, env={**os.environ, "IPYTHONDIR": str(tmp_path)})
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(60)
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def next_content(client, *kinds):
    while (message := client.get_iopub_msg(timeout=60))["msg_type"] not in kinds:
        assert message["msg_type"] != "error", message["content"]
    return message["content"]


def next_line(client):
    """Rank 0's line comes in pieces if the rank is held up in the middle of it."""
    line = ""
    while not line.endswith("\n"):
        line += next_content(client, "stream")["text"]
    return line


def test_a_cell_stuck_in_a_barrier_is_interrupted_and_the_kernel_restarted(kernel):
    manager, client = kernel
    client.execute(STUCK)
    client.execute("pmr.run(stuck, 2, kill_after=30)", stop_on_error=False)
    with ending(next_line(client)):
        manager.interrupt_kernel()
        error = next_content(client, "error")
    assert error["ename"] == "KeyboardInterrupt"
    if sys.version_info >= (3, 11):
        assert re.search(r"rank 0 was in stuck, line \d: .*barrier", "".join(error["traceback"]))

    client.execute("pmr.run(stuck, 2)")
    with ending(next_line(client)):
        manager.restart_kernel(now=True)
