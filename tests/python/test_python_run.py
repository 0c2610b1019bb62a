"""pmr.run: what reaches the ranks, what comes back, and which failure the caller sees.

The functions are local ones, so that no rank has to import pytest.
"""

import concurrent.futures
import contextlib
import functools
import io
import os
import signal
import sys
import threading
import time
import traceback
import types

import numpy as np
import pytest

import pmr

pytestmark = pytest.mark.once

run = functools.partial(pmr.run, timeout=120)

# Has a shell read the agent's command, as sshd would: elsewhere, and with few variables.
FAKE_SSH = ["sh", "-c", 'cd /; exec env -i PATH="$PATH" REACHED="$0" sh -c "$*"']


def failure(function, kind, n=2, **options):
    with pytest.raises(kind) as caught:
        run(function, n, **options)
    return caught.value


def test_a_closure_runs_where_the_caller_is(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/run_helper.py").write_text("def double(x): return 2 * x")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SET_LATE", os.fsdecode(b"not UTF-8: \xff"))
    monkeypatch.setenv("UNWANTED", "1")
    scale = 10

    def work(comm, offset, *, sign):
        import run_helper

        value = sign * run_helper.double(comm.rank) * scale + offset
        variables = [os.environ.get(name) for name in ("SET_LATE", "GIVEN", "UNWANTED")]
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        return value, comm.allreduce(1), os.getcwd(), variables, sys.stdin.read(), blocked

    results = run(work, args=(1,), kwargs={"sign": -1}, env={"GIVEN": 7, "UNWANTED": None})
    shared = 4, str(tmp_path), [os.environ["SET_LATE"], "7", None], "", set()
    assert results == [(1 - 20 * rank, *shared) for rank in range(4)]
    assert sorted(os.listdir()) == ["lib"]


def test_large_arrays_and_the_callers_classes_go_both_ways():
    class Point:
        def norm(self):
            return 5

    method, grid = Point.norm, np.arange(2 << 20).reshape(2048, -1)
    results = run(lambda comm, x: (x.T + comm.rank, comm.gather(1.0), Point()), 2, (grid,))
    for rank, (array, _, point) in enumerate(results):
        assert np.array_equal(array, grid.T + rank) and array.flags.writeable
        assert type(point) is Point
    assert Point.norm is method and results[1][1] is None


def test_output_comes_through_sys_stdout_while_the_ranks_run(tmp_path):
    seen = tmp_path / "seen"

    class Watcher(io.StringIO):
        def flush(self):
            if self.getvalue().count("early") == 2:
                seen.touch()

    def work(comm):
        print("early", comm.rank)
        while not seen.exists():
            time.sleep(0.01)
        print("é€" * 40_000)
        os.write(2, b"raw \xff\n")

    errors = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with contextlib.redirect_stdout(Watcher()) as output, contextlib.redirect_stderr(errors):
        run(lambda comm: (work(comm), print("é", file=sys.stderr)), 2)
    assert sorted(output.getvalue().splitlines()) == ["early 0", "early 1", *["é€" * 40_000] * 2]
    assert sorted(errors.buffer.getvalue().splitlines()) == [rb"\xe9"] * 2 + [rb"raw \xff"] * 2


def test_the_first_cause_is_raised_with_its_rank_and_traceback(capsys):
    class Diverged(ArithmeticError):
        def __init__(self, step, residual):
            super().__init__(f"residual {residual} at step {step}")
            self.step, self.lock = step, threading.Lock()

    def work(comm):
        if comm.rank == 2:
            raise Diverged(7, 1e9)
        comm.barrier()

    error = failure(work, Diverged, n=3)
    assert (str(error), error.step, error.rank) == ("residual 1000000000.0 at step 7", 7, 2)
    assert isinstance(error.__cause__, pmr.RankFailed) and error.__cause__.rank == 2
    shown = "".join(traceback.format_exception(error))
    assert "rank 2" in shown and "PeerFailed" not in shown
    assert __file__ in str(error.__cause__) and "raise Diverged(7, 1e9)" in str(error.__cause__)
    assert capsys.readouterr() == ("", "")


def test_a_revocation_does_not_hide_its_cause():
    def work(comm):
        if comm.rank == 1:
            comm.revoke()
            raise KeyError("the cause")
        comm.recv_object(1)

    assert failure(work, KeyError, survive=True).rank == 1


@pytest.mark.parametrize(
    ("end", "status", "words"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 137, "rank 1 was killed by signal 9"),
        (lambda: sys.exit(3), 3, "rank 1 exited with status 3 before the function had returned"),
        pytest.param(lambda: os._exit(0), 0, "rank 1 exited with status 0", marks=pytest.mark.slow),
        pytest.param(lambda: pmr.init().abort(5, "why"), 5, "why", marks=pytest.mark.slow),
    ],
)
def test_a_rank_that_ends_is_named(end, status, words):
    error = failure(lambda comm: end() if comm.rank else comm.barrier(), pmr.RankFailed)
    assert (error.rank, error.status) == (1, status) and words in str(error)


@pytest.mark.slow
def test_a_rank_that_returns_early_is_named():
    error = failure(lambda comm: comm.rank or comm.barrier(), pmr.PeerFailed)
    assert (error.rank, error.ranks) == (0, (1,))


def test_what_cannot_be_pickled_is_explained():
    lock = threading.Lock()
    assert "make such an object inside" in str(failure(lambda comm: lock, TypeError))
    error = failure(lambda comm: comm, TypeError, n=1)
    assert "result cannot be pickled" in str(error) and error.rank == 0


def test_what_a_rank_cannot_import_is_explained(monkeypatch):
    module = types.ModuleType("only_in_the_caller")
    module.Odd = type("Odd", (), {"__module__": module.__name__})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    error = failure(print, ImportError, n=1, args=(module.Odd,))
    assert "only_in_the_caller" in str(error) and "move it to a module" in error.__notes__[0]


@pytest.mark.slow
def test_what_cannot_be_unpickled_is_explained(tmp_path):
    (tmp_path / "only_in_ranks.py").write_text("class Odd(Exception): pass")

    def odd():
        sys.path.append(str(tmp_path))
        return __import__("only_in_ranks").Odd("unusual")

    def fail(comm):
        raise odd()

    assert "result of rank 0" in str(failure(lambda comm: odd(), pmr.RankFailed, n=1))
    assert "only_in_ranks.Odd: unusual" in str(failure(fail, pmr.RankFailed, n=1))


def test_survivors_give_their_results(capsys):
    def work(comm):
        if comm.rank == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        with contextlib.suppress(pmr.PeerFailed, pmr.Revoked):
            comm.barrier()
        return comm.shrink().size

    assert run(work, 3, survive=True) == [None, 2, 2]
    assert "rank 0 was killed" in capsys.readouterr().err


def test_a_timeout_ends_the_job_at_any_stage():
    error = failure(lambda comm: time.sleep(600), pmr.Timeout, timeout=0.05, kill_after=0)
    assert error.ranks == (0, 1) and "timeout of 0.05 s" in str(error)


def test_threads_and_ranks_run_jobs_of_their_own():
    def outer(comm):
        return pmr.run(lambda inner: inner.allreduce(1), 2), comm.allreduce(1)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        nested, plain = pool.submit(run, outer, 1), pool.submit(run, lambda comm: comm.rank, 2)
    assert (nested.result(), plain.result()) == ([([2, 2], 1)], [0, 1])


@pytest.mark.slow
def test_ranks_keep_to_the_calling_threads_cpus():
    def cpus(comm):
        return os.sched_getaffinity(0)

    def confined():
        os.sched_setaffinity(0, {max(allowed)})
        return run(cpus, 2)

    allowed = os.sched_getaffinity(0)
    assert run(cpus, 2, bind="none") == [allowed] * 2
    assert run(cpus, 1, cpus_per_rank=1) == [{min(allowed)}]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(confined).result() == [{max(allowed)}] * 2


def test_other_hosts_need_no_file_for_task_or_results(capsys):
    def work(comm, x):
        print("from", os.environ["REACHED"])
        return os.environ["REACHED"], os.environ["GIVEN"], x * comm.allreduce(1)

    x, env = np.arange(1 << 19), {"GIVEN": "yes", "PMR_TCP_INTERFACE": "lo"}
    results = run(work, None, (x,), hosts=["first", "second"], ssh_command=FAKE_SSH, env=env)
    assert [result[:2] for result in results] == [("first", "yes"), ("second", "yes")]
    assert all(np.array_equal(result[2], 2 * x) for result in results)
    assert sorted(capsys.readouterr().out.splitlines()) == ["from first", "from second"]


def test_a_profile_and_a_trace_have_the_functions_calls_alone(tmp_path, capsys):
    def work(comm):
        for _ in range(5):
            comm.allreduce(1.0)

    run(work, 2, profile=tmp_path / "profile.json", trace=tmp_path / "trace", trace_limit=1 << 20)
    trace = (tmp_path / "trace").read_bytes()
    assert b"allreduce" in trace and b"broadcast" not in trace
    assert "of a limit of 1" in capsys.readouterr().err
    report = pmr.load_report(tmp_path / "profile.json")
    (site,) = report.sites
    assert (site["call"], site["count"], site["file"]) == ("allreduce", 10, __file__)
    assert site["line"] == work.__code__.co_firstlineno + 2
    assert [rank["state"] for rank in report.ranks] == ["finished"] * 2
    assert report.data["command"] == ["pmr.run", "work"]


@pytest.mark.slow
def test_a_job_inside_a_profiled_rank_leaves_no_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(lambda comm: pmr.run(lambda inner: inner.barrier(), 1), 1, profile="outer.json")
    assert os.listdir() == ["outer.json"]


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"function": 3}, TypeError, "takes a function"),
        ({"function": lambda: 0}, TypeError, "let the first take the communicator"),
        ({"function": lambda comm, steps: 0}, TypeError, "argument: 'steps'"),
        ({"n": 0}, ValueError, "n must be 1 or more"),
        ({"n": 2.0}, TypeError, "n must be an integer"),
        ({"n": 10**30}, ValueError, "n must be smaller"),
        ({"n": None}, ValueError, "as in n=4, or name the hosts with hosts="),
        ({"args": "ab"}, TypeError, "(x,)"),
        ({"kwargs": [1]}, TypeError, "kwargs must be a dict"),
        ({"timeout": float("nan")}, ValueError, "timeout must be more than 0"),
        ({"bind": "socket"}, ValueError, "'cores' or 'none'"),
        ({"bind": "none", "cpus_per_rank": 1}, ValueError, 'and bind="none" does not'),
        ({"cpus_per_rank": 10**6}, ValueError, "lower cpus_per_rank"),
        ({"hosts": []}, ValueError, "hosts is empty"),
        ({"hostfile": "/no/such/file"}, ValueError, "/no/such/file"),
        ({"profile": "/no/such/file"}, ValueError, "profile: cannot write"),
        ({"profile": "same", "trace": "./same"}, ValueError, "trace= and profile= name the same"),
        ({"trace_limit": 1 << 20}, ValueError, "trace_limit= needs trace="),
        ({"n": 1 << 61}, ValueError, "must be from 1 to"),
        ({"env": {"A=B": "1"}}, ValueError, "no variable"),
        ({"env": {"PMR_PROVIDER": "pigeon"}}, ValueError, "pigeon"),
    ],
)
def test_bad_input_is_refused(options, kind, words):
    with pytest.raises(kind) as caught:
        run(**{"function": print, **options})
    assert words in str(caught.value)
