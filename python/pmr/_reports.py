"""Profiles. The Go package behind ``pmr report`` reads, sums up and draws them."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any

from pmr._arguments import as_integer

if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath

Row = dict[str, Any]

_USUAL_ROWS, _MOST_ROWS = -1, 2**31 - 1


def load_report(path: StrOrBytesPath) -> Report:
    """Read a profile, from ``pmr.run(..., profile=path)`` or ``pmr run --profile``.

    The path may also be the folder of records that a job under srun or mpirun has left.
    A file that is truncated, or is no profile, raises ValueError.
    """
    from pmr import _go

    name = os.fsdecode(path)
    if os.path.isdir(name):
        with _go.entered(ValueError):
            from pmr._bridge import bridge_ReadRecords

            return Report(bridge_ReadRecords(_go.system_text(name)))
    with open(name, "rb") as file, _go.entered(ValueError, f"cannot read the profile {name!r}: "):
        from pmr._bridge import bridge_ReadReport

        return Report(bridge_ReadReport(file.fileno()))


class Report:
    """A profile, from ``pmr.load_report()``. It prints as ``pmr report`` does, and Jupyter draws it.

    Its tables are lists of dicts, as ``pandas.DataFrame`` takes them. Times are in seconds, and
    shares from 0 to 1. It does not need its file any more, and can be pickled.
    """

    __module__ = "pmr"

    def __init__(self, profile: str) -> None:
        self._profile = profile

    def _describe(self, form: str, top: int | None = None) -> str:
        from pmr import _go

        if top is not None and (top := as_integer(top, "top")) < 0:
            raise ValueError(f"top is a number of rows, or 0 for all, and cannot be {top}")
        rows = _USUAL_ROWS if top is None else min(top, _MOST_ROWS)
        with _go.entered():
            from pmr._bridge import bridge_DescribeReport

            return bridge_DescribeReport(self._profile, form, rows)

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        import json

        return dict(json.loads(self._describe("summary")))

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """All that the file holds, rank by rank, in the file's own format."""
        import json

        return dict(json.loads(self._profile))

    @property
    def verdict(self) -> str:
        """A few sentences on which rank the others wait for, and where."""
        return self._describe("verdict")

    @property
    def slow_ranks(self) -> list[int]:
        """The ranks that the others wait for, the slowest first; none in a balanced job."""
        return list(self._summary["slow_ranks"])

    @property
    def waiting_site(self) -> Row | None:
        """The call, file, line and function at which the others wait for those, or None."""
        site = self._summary["waiting_site"]
        return None if site is None else dict(site)

    @property
    def elapsed(self) -> float:
        """The time of the longest rank."""
        return float(self._summary["elapsed"])

    @property
    def share(self) -> float:
        """The share of all ranks' time that they spent communicating."""
        return float(self._summary["share"])

    @property
    def ranks(self) -> list[Row]:
        """How each rank spent its time, by rank."""
        return list(self._summary["ranks"])

    @property
    def sites(self) -> list[Row]:
        """The call sites, by falling time."""
        return list(self._summary["sites"])

    @property
    def windows(self) -> list[Row]:
        """The windows, exchanges and halos, by falling time."""
        return list(self._summary["windows"])

    @property
    def traffic(self) -> list[Row]:
        """Who sent how much to whom, and by which provider, by falling bytes."""
        return list(self._summary["traffic"])

    @property
    def providers(self) -> list[Row]:
        """All that went by each provider, by falling bytes."""
        return list(self._summary["providers"])

    def text(self, top: int | None = None) -> str:
        """Return what ``pmr report`` prints, with at most top rows in a table; 0 is all."""
        return self._describe("text", top)

    def html(self, top: int | None = None) -> str:
        """Return the page that ``pmr report --html`` writes. top is as for ``text()``."""
        return self._describe("page", top)

    def _repr_html_(self) -> str:
        return self._describe("fragment")

    def __str__(self) -> str:
        """Return ``text()``."""
        return self.text().rstrip("\n")

    def __repr__(self) -> str:
        """Show the size and the length of the job."""
        count = len(self.ranks)
        return f"<pmr.Report of {count} rank{'s' * (count != 1)}, {self.elapsed:.3g} s>"
