"""What the benchmark reports: figures, their targets, and the statistic behind the ratios."""

import operator
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

COMPARISONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt, ">": operator.gt}
HEADINGS = ("Bytes", "Sites", "Others")  # in the order of the table


@dataclass(frozen=True)
class Target:
    comparison: str
    bound: float

    def is_met(self, value: float) -> bool:
        return bool(COMPARISONS[self.comparison](value, self.bound))


@dataclass(frozen=True)
class Figure:
    value: float
    target: Target | None = None
    size: int | None = None  # of the messages in bytes, or of a block's edge in sites

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.is_met(self.value)


@dataclass(frozen=True)
class Line:
    """A line of the table: a figure for each size, or one figure that has no size."""

    row: str
    label: str
    figures: list[Figure] = field(default_factory=list)
    is_peer_detail: bool = False
    by_blocks: bool = False  # its sizes are the edges of 4-D blocks

    @property
    def heading(self) -> str:
        if self.by_blocks:
            return "Sites"
        return "Others" if self.figures[0].size is None else "Bytes"


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """Pairs the times of each round, so that a change in the machine's speed cancels out."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))
