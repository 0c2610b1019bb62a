"""Draws a communicator for Jupyter, from what this rank knows already."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pmr._errors import Error

if TYPE_CHECKING:
    from pmr._native import Comm

_MOST_ALONG_AN_AXIS = 16
_MOST_PLANES = 8

# Text and background are the notebook's, so that they suit a dark theme too.
_BOX = "padding:.25em .5em;text-align:center;border:1px solid #8888;border-radius:4px"
_OWN = ";background:#1f66b3;color:#fff;font-weight:bold"
_DEAD = ";background:#d1242f33;text-decoration:line-through"
_GAP = '<span style="text-align:center">…</span>'


def draw(comm: Comm) -> str | None:
    """Return HTML with a box for each rank, or None if the communicator is closed."""
    try:
        rank, size, dead = comm.rank, comm.size, set(comm.failed())
        facts = [f"rank {rank} of {size}", *["revoked"] * comm.revoked]
    except Error:
        return None
    if dead:
        facts.append(f"{len(dead)} dead")

    def box(number: int, title: str = "") -> str:
        if number >= size:
            return "<span></span>"
        style = _BOX + _OWN * (number == rank) + _DEAD * (number in dead)
        return f'<span title="rank {number}{title}" style="{style}">{number}</span>'

    dims: tuple[int, ...] = ()
    with contextlib.suppress(TypeError):  # it is no grid
        dims = comm.dims
    if dims:
        facts.insert(1, _describe_grid(comm))
        planes = _draw_grid(comm, box)
    else:
        width = min(size, _MOST_ALONG_AN_AXIS)
        rows = _near(rank // width, math.ceil(size / width))
        planes = [_draw_plane(rows, range(width), lambda row, column: box(row * width + column))]
    return (
        f'<div class="pmr-comm"><div><b>pmr.Comm</b>, {"; ".join(facts)}</div>'
        '<div style="display:flex;flex-wrap:wrap;gap:1em;margin:.4em 0;font-size:90%">'
        f"{''.join(planes)}</div></div>"
    )


def _describe_grid(grid: Comm) -> str:
    text = f"at {grid.coords} in a grid of {' × '.join(map(str, grid.dims))}"
    axes = [str(axis) for axis, wraps in enumerate(grid.periodic) if wraps]
    if len(axes) in (0, len(grid.dims)):
        return text + ", periodic" * bool(axes)
    return f"{text}, periodic along {'axes' if len(axes) > 1 else 'axis'} {', '.join(axes)}"


def _draw_grid(grid: Comm, box: Callable[[int, str], str]) -> list[str]:
    """Draw the last two axes as planes, one for each place along the others."""
    *outer_dims, height, width = (1, *grid.dims) if len(grid.dims) == 1 else grid.dims
    count = math.prod(outer_dims)
    own_plane, within = divmod(grid.rank, height * width)
    rows, columns = _near(within // width, height), _near(within % width, width)

    def draw_one(plane: int) -> str:
        def cell(row: int, column: int) -> str:
            number = (plane * height + row) * width + column
            return box(number, f" at {grid.coords_of(number)}")

        label = ""
        if outer_dims:
            outer = grid.coords_of(plane * height * width)[:-2]
            label = f"<div>({', '.join(map(str, outer))}, :, :)</div>"
        return f"<div>{label}{_draw_plane(rows, columns, cell)}</div>"

    return [_GAP if p is None else draw_one(p) for p in _near(own_plane, count, _MOST_PLANES)]


def _near(own: int, count: int, most: int = _MOST_ALONG_AN_AXIS) -> list[int | None]:
    """Return the places around this rank's own, with None for those that are left out."""
    first = max(0, min(own - most // 2, count - most))
    end = min(first + most, count)
    return [*[None] * (first > 0), *range(first, end), *[None] * (end < count)]


def _draw_plane(
    rows: Sequence[int | None], columns: Sequence[int | None], cell: Callable[[int, int], str]
) -> str:
    cells = (
        _GAP if row is None or column is None else cell(row, column)
        for row, column in itertools.product(rows, columns)
    )
    style = f"display:inline-grid;gap:3px;grid-template-columns:repeat({len(columns)},1fr)"
    return f'<div style="{style}">{"".join(cells)}</div>'
