"""``pmr.run``. What it needs is imported at its first call, since every rank imports this module."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pmr._errors import Error

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from _typeshed import StrOrBytesPath, StrPath

_Result = TypeVar("_Result")

unpacking = False
"""Whether this is a rank that imports what its function needs."""


def run(
    function: Callable[..., _Result],
    n: int | None = 4,
    args: tuple[Any, ...] | list[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    timeout: float | None = None,
    env: Mapping[str, StrPath | int | None] | None = None,
    survive: bool = False,
    profile: StrOrBytesPath | None = None,
    trace: StrOrBytesPath | None = None,
    trace_limit: int | None = None,
    cpus_per_rank: int | None = None,
    bind: Literal["cores", "none"] = "cores",
    hosts: str | Sequence[str] | None = None,
    hostfile: StrOrBytesPath | None = None,
    ranks_per_host: int | None = None,
    map_by: Literal["block", "round-robin"] = "block",
    ssh_command: str | Sequence[str] | None = None,
    start_timeout: float = 30,
    kill_after: float = 1,
) -> list[_Result]:
    """Call ``function(comm, *args, **kwargs)`` on n new ranks, and return their results by rank.

    Each rank is a new Python with this one's sys.path, folder and environment. The function, its
    arguments and its result travel by cloudpickle, so closures and a notebook's functions work.
    What the ranks print goes to sys.stdout and sys.stderr as it comes.

    If a rank raises, the job ends and that exception is raised here, with the attribute ``rank``.
    Its ``__cause__`` is a RankFailed with the rank's traceback. A rank that crashes or exits
    gives a RankFailed itself.

    An interrupt, or the end of timeout seconds, raises KeyboardInterrupt in the ranks, and kills
    those that are left kill_after seconds later. The timeout then raises Timeout here.

    env sets variables for the ranks, on every host; None removes one. With survive, the job goes
    on without a rank that is killed, whose result is None. n=None takes all slots of the hosts.
    The other keywords are the flags of ``pmr run`` with the same names, with times in seconds and
    trace_limit in bytes. ``load_report`` reads the file that profile names.
    """
    from pmr import _job, _options, _outcome, _raised, _task

    _check_call(function, args, kwargs)
    _check_parameters(function, args, kwargs or {})
    _check_process()
    if timeout is not None:
        timeout = _options.seconds(timeout, "timeout")
    request = _options.request(
        function,
        n=n,
        hosts=hosts,
        hostfile=hostfile,
        ranks_per_host=ranks_per_host,
        map_by=map_by,
        ssh_command=ssh_command,
        start_timeout=start_timeout,
        cpus_per_rank=cpus_per_rank,
        bind=bind,
        survive=survive,
        kill_after=kill_after,
        env=env,
        profile=profile,
        trace=trace,
        trace_limit=trace_limit,
    )
    try:
        task, classes = _task.pack_task(function, tuple(args), dict(kwargs or {}))
    except Exception as error:
        raise TypeError(
            "the function, an argument or a variable that it uses cannot be pickled, and so "
            f"cannot reach the ranks: {error}; make such an object inside the function"
        ) from error

    job = _job.Job(task)
    del task
    try:
        verdict = job.run(request, timeout)
    except KeyboardInterrupt as interrupt:
        for place in _outcome.Outcome(job.replies, classes).places():
            _raised.add_note(interrupt, place)
        raise
    outcome = _outcome.Outcome(job.replies, classes)
    if job.timed_out:
        outcome.check_in_time(verdict, timeout)
    return outcome.results(verdict, survive)


def _check_call(function: object, args: object, kwargs: object) -> None:
    from collections.abc import Mapping

    if not callable(function):
        raise TypeError(
            f"pmr.run takes a function, not {type(function).__name__}; pass it without calling it"
        )
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, not {type(args).__name__}; for one, write (x,)")
    if not isinstance(kwargs, Mapping | None):
        raise TypeError(f"kwargs must be a dict, not {type(kwargs).__name__}")


def _check_parameters(function: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    import inspect

    # Only a plain function's signature is sure to be what a call must fit.
    if not inspect.isfunction(function) or hasattr(function, "__signature__"):
        return
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        signature.bind("comm", *args, **kwargs)
    except TypeError as error:
        raise TypeError(
            f"each rank calls {function.__name__}(comm, *args, **kwargs), which does not fit its "
            f"parameters ({', '.join(signature.parameters)}): {error}; let the first take the "
            "communicator, and give the others with args= or kwargs="
        ) from None


def _check_process() -> None:
    import signal

    if unpacking:
        raise Error(
            "a module that the function needs calls pmr.run when it is imported, so each rank "
            'would start another job; put that call under `if __name__ == "__main__":`'
        )
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        raise Error(
            "this process ignores SIGCHLD, so it cannot learn how its ranks end; "
            "call signal.signal(signal.SIGCHLD, signal.SIG_DFL) first"
        )
