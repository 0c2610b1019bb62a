"""The exceptions. A wrong argument is a TypeError or a ValueError instead."""

from collections.abc import Iterable


class Error(RuntimeError):
    """A call failed. The message gives the cause and the remedy."""

    __module__ = "pmr"

    pending: bool = False
    """Whether the failed wait or test has left its transfers or accesses pending."""


class _WithRanks(Error):
    ranks: tuple[int, ...]

    def __init__(self, message: str = "", ranks: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.ranks = tuple(ranks)


class PeerFailed(_WithRanks):
    """An awaited rank died, ended, or closed its connection. ``ranks`` names those that did."""

    __module__ = "pmr"


class Revoked(Error):
    """The communicator is revoked, by ``revoke()`` or by a collective that was cut short."""

    __module__ = "pmr"


class Timeout(_WithRanks):
    """A wait took longer than ``Comm.timeout``. ``ranks`` names those that it awaited."""

    __module__ = "pmr"


class RankFailed(Error):
    """A rank of ``pmr.run`` has failed. ``rank`` is its number, and ``status`` its exit status."""

    __module__ = "pmr"

    def __init__(self, message: str = "", rank: int = 0, status: int = 1) -> None:
        super().__init__(message)
        self.rank, self.status = rank, status
