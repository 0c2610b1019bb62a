"""Reads profiles, and finds the lines that the programs of this folder have named."""

import json
import re
from pathlib import Path

HERE = Path(__file__).parent


def line_of(source, name):
    lines = (HERE / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if re.search(f"site: {name}( \\*/)?$", line))
    return number


def load(path):
    """The profile, with each site in the place of its index."""
    profile = json.loads(Path(path).read_text())
    for rank in profile["ranks"]:
        for kind in ("calls", "unfinished", "windows", "sent"):
            for row in rank.setdefault(kind, []):
                if "site" in row:
                    row |= profile["sites"][row["site"]]
    return profile


def at(rows, name, source="cases.c"):
    """The one row for a named line, or None."""
    place = source, line_of(source, name)
    found = [row for row in rows if (Path(row.get("file", "")).name, row.get("line")) == place]
    assert len(found) <= 1
    return found[0] if found else None
