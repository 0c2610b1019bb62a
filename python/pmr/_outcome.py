"""Turns the ranks' replies and the launcher's verdict into results, or into one exception."""

from __future__ import annotations

import itertools
import re
from typing import Any

from pmr import _raised, _task
from pmr._errors import Error, RankFailed, Timeout
from pmr._job import Verdict

_USAGE_STATUS = 2
_MOST_PLACES = 8
_QUITTER = re.compile(r"was waiting for rank (\d+).*, which exited early with status 0")
_FLAGS = re.compile(
    r"--(hosts|hostfile|ranks-per-host|map-by|cpus-per-rank|bind|ssh-command|start-timeout"
    r"|kill-after|survive|profile|trace-limit|trace)\b( none\b|:)?"
)


class Outcome:
    """What the ranks have replied."""

    def __init__(self, replies: dict[int, bytearray], classes: list[type]) -> None:
        self._classes = classes
        self._returned = {r: reply for r, reply in replies.items() if _task.holds(reply, False)}
        self._raised: dict[int, _raised.Raised] = {
            rank: _task.unpack_reply(reply, [])
            for rank, reply in replies.items()
            if _task.holds(reply, True)
        }
        replies.clear()  # so that each is freed once it is unpickled

    def results(self, verdict: Verdict, survive: bool) -> list[Any]:
        """Return the results by rank, or raise the first cause of the job's failure."""
        if verdict.status and verdict.rank < 0:
            kind = ValueError if verdict.status == _USAGE_STATUS else Error
            raise kind(_with_keywords(verdict.message))
        if verdict.status:
            raise self._failure(verdict)
        silent = self._unfinished(verdict)
        if silent and not survive:
            raise RankFailed(_exited_early(silent[0], 0), silent[0], 0)
        return [self._result(rank) for rank in range(verdict.ranks)]

    def check_in_time(self, verdict: Verdict, seconds: float | None) -> None:
        """Raise Timeout, for a job that was ended, unless it has finished even so."""
        late = self._unfinished(verdict)
        if late or verdict.status:
            message = f"the job was ended after its timeout of {seconds:g} s"
            raise Timeout("\n".join([message, *self.places()]), late)

    def places(self) -> list[str]:
        """Say where the ranks were when they were interrupted, with a line for each place."""
        ranks: dict[str, list[int]] = {}
        for rank, raised in sorted(self._raised.items()):
            if raised.place:
                ranks.setdefault(raised.place, []).append(rank)
        lines = [f"{_name(group)} in {place}" for place, group in ranks.items()]
        return lines[:_MOST_PLACES] + ["and others elsewhere"] * (len(lines) > _MOST_PLACES)

    def _unfinished(self, verdict: Verdict) -> list[int]:
        return [rank for rank in range(verdict.ranks) if rank not in self._returned]

    def _result(self, rank: int) -> Any:
        if rank not in self._returned:
            return None
        try:
            return _task.unpack_reply(self._returned.pop(rank), self._classes)
        except Exception as error:
            message = f"the result of rank {rank} cannot be unpickled in the caller: {error}"
            raise RankFailed(message, rank) from error

    def _failure(self, verdict: Verdict) -> Exception:
        rank = verdict.rank
        if rank in self._raised and self._raised[rank].follows:
            # The launcher follows what a rank waited for, and a revocation names no rank.
            rank = next((r for r, raised in self._raised.items() if not raised.follows), rank)
        raised = self._raised.get(rank)
        if raised is None:
            return RankFailed(verdict.message, rank, verdict.status)
        quitter = _QUITTER.search(verdict.message)
        if raised.follows and quitter and int(quitter[1]) not in self._returned:
            return RankFailed(_exited_early(int(quitter[1]), 0), int(quitter[1]), 0)
        if raised.exit_status is not None:
            message = _exited_early(rank, raised.exit_status)
            return RankFailed(f"{message}\n\n{raised.traceback}", rank, raised.exit_status)

        cause = RankFailed(f"rank {rank} raised an exception\n\n{raised.traceback}", rank)
        error = _raised.unpack_forms(raised, self._classes)
        if error is None:
            return cause
        error.__cause__ = cause
        vars(error).setdefault("rank", rank)
        _raised.add_note(error, f"raised on rank {rank} of {verdict.ranks}")
        if raised.follows and rank == verdict.rank:
            for circumstance in verdict.message.splitlines()[1:]:
                _raised.add_note(error, circumstance)
        return error


def _with_keywords(message: str) -> str:
    """Put the keywords where a message of the launcher names the command's flags."""

    def keyword(flag: re.Match[str]) -> str:
        value = '"none"' if flag[2] == " none" else ""
        return flag[1].replace("-", "_") + (":" if flag[2] == ":" else f"={value}")

    message = re.sub(r" before the program, as in `.*?`", ", as in n=4", message)
    return _FLAGS.sub(keyword, re.sub(r"(?<= )-n\b", "n=", message))


def _exited_early(rank: int, status: int) -> str:
    return f"rank {rank} exited with status {status} before the function had returned"


def _name(ranks: list[int]) -> str:
    """Begin a sentence with "rank 1 was" or "ranks 0, 2-5 were"."""
    if len(ranks) == 1:
        return f"rank {ranks[0]} was"
    series = (
        [rank for _, rank in group]
        for _, group in itertools.groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])
    )
    words = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in series)
    return f"ranks {', '.join(words)} were"
