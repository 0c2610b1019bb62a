"""What the benchmark reports: figures, their targets, and the statistic behind the ratios."""

import operator
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

COMPARISONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt, ">": operator.gt}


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
    size: int | None = None  # of the messages, in bytes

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


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """Pairs the times of each round, so that a change in the machine's speed cancels out."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))
