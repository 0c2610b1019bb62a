"""The exceptions. A wrong argument is a TypeError or a ValueError instead."""

from collections.abc import Iterable


class Error(RuntimeError):
    """A call failed. The message gives the cause and the remedy."""

    __module__ = "pmr"


class PeerFailed(Error):
    """An awaited rank died, ended, or closed its connection."""

    __module__ = "pmr"

    ranks: tuple[int, ...]
    """The ranks that failed."""

    def __init__(self, message: str = "", ranks: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.ranks = tuple(ranks)


class Revoked(Error):
    """The communicator is revoked, because one of its collectives was cut short."""

    __module__ = "pmr"


class Timeout(Error):
    """A wait took longer than ``Comm.timeout``."""

    __module__ = "pmr"
