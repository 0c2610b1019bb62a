"""The committed lists of the ABI. As a program, it adds what is new in the pmr on PATH."""

import re
import sys
from pathlib import Path

from abi_facts import LIBRARIES, facts_of, output

HERE = Path(__file__).resolve().parent
HEADING = "# What compiled programs rely on. `make abi` adds to it; see docs/install.md.\n"
REMEDY = (
    "Programs that are already linked would break. Undo the change; or, if it is meant, raise the "
    "library's SOVERSION, delete its list in tests/abi and run `make abi`."
)


def list_of(library):
    return HERE / f"{library.name}.txt"


def read(path):
    lines = path.read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if line and not line.startswith("#"))


def offset(field):
    return int(re.match(r"at (\d+)", field)[1])


def write(path, facts):
    def order(key):
        kind, _, name = key.partition(" ")
        if kind in ("size", "field"):
            return "struct", name.partition(".")[0], offset(facts[key]) if kind == "field" else -1
        return kind, name, 0

    path.write_text(HEADING + "".join(f"{key}: {facts[key]}\n" for key in sorted(facts, key=order)))


def breaks(listed, found):
    """The differences that a program built for the listed ABI could notice."""

    def can_grow(struct):
        return listed.get(f"field {struct}.size") == "at 0, size_t"

    for key, old in listed.items():
        kind, _, name = key.partition(" ")
        if key not in found:
            yield f"{key} is gone"
        elif found[key] != old and not (
            kind == "size" and can_grow(name) and int(found[key]) > int(old)
        ):
            yield f"{key} was `{old}` and is `{found[key]}`"
    for key in found.keys() - listed.keys():
        kind, _, name = key.partition(" ")
        size = listed.get(f"size {name.partition('.')[0]}")
        if kind == "field" and size and offset(found[key]) < int(size):
            yield f"{key} lies within the old {size} bytes, which older programs pass"


def update(path, found):
    """Writes the list, unless that would hide a break. Returns the breaks."""
    broken = list(breaks(read(path) if path.exists() else {}, found))
    if not broken:
        write(path, found)
    return broken


def installed_prefix():
    return Path(output("pmr", "config", "--prefix").rstrip("\n"))


if __name__ == "__main__":
    prefix = installed_prefix()
    problems = [
        f"{library.name}: {problem}"
        for library in LIBRARIES
        for problem in update(list_of(library), facts_of(prefix, library))
    ]
    if problems:
        sys.exit("\n".join([*problems, REMEDY]))
