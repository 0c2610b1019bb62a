"""pmr as ipyparallel's engine launcher."""

import ast
import contextlib
import signal
import sys
import time

import psutil
import pytest
from command_helpers import state
from manual_pages import NOTEBOOKS, PAGES

pytestmark = pytest.mark.once

# Rank 0 leaves out the second barrier. Rank 1 speaks from within it, once all have begun the cell.
STUCK_CELL = """%%px
import signal
comm.barrier()
if comm.rank == 1:
    signal.signal(signal.SIGALRM, lambda *_: print("stuck", flush=True))
    signal.setitimer(signal.ITIMER_REAL, 0.1)
if comm.rank > 0:
    comm.barrier()
"""

SCRIPT = """
import asyncio, os, signal, sys
import ipyparallel as ipp

def place():
    import os, pmr
    comm = pmr.init()
    return comm.rank, comm.size, os.getpid()

async def main():
    cluster = ipp.Cluster(engines="pmr", n=2, delay=0)
{}

asyncio.run(main())
"""


def script(body):
    return sys.executable, "-c", SCRIPT.format(body)


def assert_gone(pids):
    """A cluster is a dozen Pythons, which take their time to exit on a busy machine."""
    assert pids
    deadline = time.monotonic() + 60
    while left := [pid for pid in pids if state(pid) not in "ZX"]:
        assert time.monotonic() < deadline, [psutil.Process(int(pid)).cmdline() for pid in left]
        time.sleep(0.05)


def start_cluster(kernel, ranks):
    """The processes that the cluster consists of."""
    kernel.run(
        "import ipyparallel as ipp\n"
        f"cluster = ipp.Cluster(engines='pmr', n={ranks}, delay=0)\n"
        "engines = cluster.start_and_connect_sync(activate=True)"
    )
    kernel.run("%px import os, pmr; comm = pmr.init(); pid = os.getpid()")
    pids = [child.pid for child in kernel.process.children(recursive=True)]
    assert set(on_each(kernel, "pid").values()) < set(pids)
    return pids


def on_each(kernel, expression):
    """Its values, by engine id."""
    kernel.run(f"%px value = {expression}")
    return ast.literal_eval(kernel.run("engines[:].pull('value', block=False).get_dict()"))


def test_ranks_live_through_cells_and_an_interrupt_and_die_with_the_kernel(kernel):
    pids = start_cluster(kernel, 3)
    assert on_each(kernel, "comm.rank, comm.size") == {0: (0, 3), 1: (1, 3), 2: (2, 3)}
    kernel.run("%px total = comm.allreduce(comm.rank + 1)")
    assert kernel.run("engines[2].apply_sync(lambda: pmr.init().rank)") == "2"

    kernel.run(STUCK_CELL, interrupt_at="stuck")
    kernel.run("%px comm = comm.shrink()")
    assert on_each(kernel, "comm.rank, comm.allreduce(total)") == {r: (r, 18) for r in range(3)}

    kernel.run(STUCK_CELL.replace("%%px", "%%px --noblock"))
    kernel.manager.signal_kernel(signal.SIGKILL)
    assert_gone(pids)


@pytest.mark.slow
def test_restarting_the_kernel_in_a_stuck_cell_leaves_nothing(kernel):
    pids = start_cluster(kernel, 2)
    kernel.client.execute(STUCK_CELL)
    while "stuck" not in str(kernel.client.get_iopub_msg(timeout=60)["content"].get("data")):
        pass
    kernel.manager.restart_kernel()
    assert_gone(pids)


@pytest.mark.slow
def test_a_rank_that_has_raised_still_runs_the_cells_in_its_queue(kernel):
    start_cluster(kernel, 2)
    # Rank 1 raises only once the second cell has been sent to both.
    kernel.run("%%px --noblock\nif comm.rank == 1:\n    comm.recv_object()\n    1 / 0")
    kernel.run("%%px --noblock\nif comm.rank == 0:\n    comm.send_object(0, 1)\nran = True")
    assert on_each(kernel, "ran") == {0: True, 1: True}


@pytest.mark.slow
def test_signalling_restarting_and_stopping_the_engines(kernel):
    pids = start_cluster(kernel, 2)
    assert "stuck" in kernel.run(
        "import time\n"
        f"stuck = engines[:].execute({STUCK_CELL.removeprefix('%%px')!r}, block=False)\n"
        "while not stuck.stdout[1]:\n"
        "    time.sleep(0.05)\n"
        "cluster.signal_engines_sync(2)\n"
        "stuck.stdout"
    )
    assert "KeyboardInterrupt" in kernel.run("stuck.get()", check=False)
    kernel.run("%px pmr.finalize(); comm = pmr.init()")
    assert on_each(kernel, "comm.allreduce(1)") == {0: 2, 1: 2}

    old_ranks = on_each(kernel, "pid").values()
    kernel.run(
        "cluster.restart_engines_sync()\n"
        "engines.close()\n"
        "engines = cluster.connect_client_sync()\n"
        "engines.wait_for_engines(2)\n"
        "engines[:].activate()\n"
        "%pxconfig --block\n"
        "%px import os, pmr; comm = pmr.init()"
    )
    assert_gone(old_ranks)
    assert on_each(kernel, "comm.rank") == {0: 0, 1: 1}

    pids += [child.pid for child in kernel.process.children(recursive=True)]
    ranks = on_each(kernel, "os.getpid()").values()
    kernel.run(STUCK_CELL.replace("%%px", "%%px --noblock"))
    kernel.run("cluster.stop_cluster_sync()")
    assert [state(pid) for pid in ranks] == ["X", "X"]
    assert_gone(pids)


@pytest.mark.slow
def test_a_rank_that_dies_fails_the_cell_and_is_named(kernel):
    start_cluster(kernel, 2)
    ranks = on_each(kernel, "pid").values()
    text = kernel.run("%%px\nif comm.rank:\n    os.kill(pid, 9)\ncomm.barrier()", check=False)
    assert "error" in text.lower()
    assert_gone(ranks)
    assert "pmr run: rank 1 was killed by signal 9" in kernel.run(
        "await cluster.engine_set.join()\nprint(cluster.engine_set.get_output())"
    )


@pytest.mark.slow
def test_flags_and_variables_reach_the_job(run, jupyter_home):
    done = run(
        *script("""
    cluster.config.PmrEngineSetLauncher.pmr_args = ["--cpus-per-rank", "1"]
    cluster.config.PmrEngineSetLauncher.environment = {"PMR_PROVIDER": "shm", "WORDS": "a $b"}
    async with cluster as engines:
        engines[:].execute("import os", block=True)
        print(engines[:].apply_sync(lambda: (os.environ["WORDS"], len(os.sched_getaffinity(0)))))
""")
    )
    assert ast.literal_eval(done.stdout) == [("a $b", 1)] * 2


@pytest.mark.slow
def test_stopping_is_a_clean_end_also_in_a_stuck_cell(run, jupyter_home):
    done = run(
        *script("""
    cluster.config.PmrEngineSetLauncher.pmr_args = ["--kill-after", "50"]
    cluster.config.PmrEngineSetLauncher.stop_seconds_until_kill = 50
    engines = await cluster.start_and_connect()
    stuck = engines[1].execute("import pmr; print(1, flush=True); pmr.init().barrier()")
    while not stuck.stdout:
        await asyncio.sleep(0.05)
    stopped = asyncio.Future()
    cluster.engine_set.on_stop(stopped.set_result)
    await cluster.stop_cluster()
    print((await stopped)["exit_code"])
""")
    )
    assert done.stdout == "0\n"


@pytest.mark.slow
def test_a_bad_flag_fails_the_start_with_the_reason(run, jupyter_home):
    done = run(
        *script("""
    cluster.config.PmrEngineSetLauncher.pmr_args = ["--bind", "sockets"]
    await cluster.start_and_connect()
"""),
        check=False,
    )
    assert done.returncode == 1
    assert "--bind takes cores or none" in done.stderr


@pytest.mark.slow
def test_a_cluster_that_is_to_outlive_its_owner_does(run, jupyter_home):
    done = run(
        *script("""
    engines = await cluster.start_and_connect()
    cluster.shutdown_atexit = False
    print(cluster.cluster_id, cluster.engine_set.pid, cluster.controller.pid, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""),
        check=False,
    )
    name, *pids = done.stdout.split()
    processes = [psutil.Process(int(pid)) for pid in pids]
    try:
        done = run(
            *script(f"""
    cluster = ipp.Cluster.from_file(cluster_id={name!r})
    engines = await cluster.connect_client()
    print(engines[:].apply_sync(place))
    await cluster.stop_cluster()
""")
        )
        places = ast.literal_eval(done.stdout)
        assert [place[:2] for place in places] == [(0, 2), (1, 2)]
        assert_gone([*pids, *(place[2] for place in places)])
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("page", NOTEBOOKS)
def test_the_manuals_cells(kernel, page):
    for block in PAGES[page].blocks:
        if block.language == "python":
            kernel.run(block.text)


@pytest.mark.slow
def test_ipcluster_starts_them_as_a_daemon(run, jupyter_home):
    ipcluster = sys.executable, "-m", "ipyparallel.cluster"
    try:
        run(*ipcluster, "start", "--engines=pmr", "-n", 2, "--daemonize")
        done = run(
            *script("""
    engines = await ipp.Cluster.from_file().connect_client()
    engines.wait_for_engines(2)
    print(engines[:].apply_sync(place))
""")
        )
    finally:
        run(*ipcluster, "stop")
    places = ast.literal_eval(done.stdout)
    assert [place[:2] for place in places] == [(0, 2), (1, 2)]
    assert_gone([place[2] for place in places])
