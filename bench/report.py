"""Lays the lines out as text, Markdown or JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from figures import Figure, Line

MISS = "!"
UNITS = {"Mi": 1 << 20, "Ki": 1 << 10}


def size_name(size: int) -> str:
    for unit, scale in UNITS.items():
        if size % scale == 0:
            return f"{size // scale}{unit}"
    return str(size)


def number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"


def figure_cell(figure: Figure | None) -> str:
    return "" if figure is None else number(figure.value) + (MISS if figure.missed else " ")


def target_cell(line: Line) -> str:
    """The line's bounds, the highest first."""
    targets = sorted({f.target for f in line.figures if f.target}, key=lambda t: -t.bound)
    bounds = "/".join(f"{target.bound:g}" for target in targets)
    return f"{targets[0].comparison} {bounds}" if targets else ""


def column_name(heading: str, size: int | None) -> str:
    if size is None:
        return "value"
    return f"{size}^4" if heading == "Sites" else size_name(size)


def grid(lines: Sequence[Line], indent: str) -> list[list[str]]:
    """The table's cells. Each kind of line has a heading of its own, which names its columns."""
    cells: list[list[str]] = []
    for heading, grouped in groupby(lines, lambda line: line.heading):
        group = list(grouped)
        sizes = {figure.size for line in group for figure in line.figures}
        columns = sorted(sizes, key=lambda size: size or 0)
        cells.append([heading, "target", *(f"{column_name(heading, size)} " for size in columns)])
        for _, row in groupby(group, lambda line: line.row):
            for position, line in enumerate(row):
                by_size = {figure.size: figure for figure in line.figures}
                label = indent + line.label if position else line.label
                figures = (figure_cell(by_size.get(size)) for size in columns)
                cells.append([label, target_cell(line), *figures])
    width = max(map(len, cells))
    return [row + [""] * (width - len(row)) for row in cells]


def verdict(lines: Sequence[Line]) -> str:
    judged = [figure for line in lines for figure in line.figures if figure.target]
    missed = sum(figure.missed for figure in judged)
    return f"{len(judged) - missed} of {len(judged)} targets met; {MISS} marks a miss."


def as_text(about: str, lines: Sequence[Line]) -> str:
    cells = grid(lines, "  ")
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    table = [
        " ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
    return "\n".join([about, "", *table, "", verdict(lines), ""])


def as_markdown(about: str, lines: Sequence[Line]) -> str:
    heading, *body = grid(lines, "&emsp;")
    rule = ["---"] * 2 + ["--:"] * (len(heading) - 2)
    table = [f"| {' | '.join(cell.strip() for cell in row)} |" for row in (heading, rule, *body)]
    return "\n".join([about, "", *table, "", verdict(lines), ""])


def as_json(about: str, lines: Sequence[Line]) -> str:
    figures = [
        {"row": line.row, "label": line.label, **asdict(figure), "missed": figure.missed}
        for line in lines
        for figure in line.figures
    ]
    return json.dumps({"about": about, "figures": figures}, indent=1) + "\n"
