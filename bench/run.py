"""Races pmr against MPI, and prints the figures beside their targets.

A missed target is marked in the table. A wrong result or a failed job ends the run with status 1.
"""

import argparse
import logging
import math
import os
import platform
import re
import shutil
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import report
from figures import HEADINGS, Line
from jobs import Failure, log
from measure import Row, Setup, ShortRace, race_together
from peers import SYSTEM_PEERS, find_peer
from programs import Workshop
from rows import LARGEST, ROWS
from solvers import EDGES


def message_size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9})(Ki|Mi)?", text)
    size = int(found[1]) * report.UNITS.get(found[2], 1) if found else 0
    if size % 8 or not 0 < size <= LARGEST:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a multiple of 8 from 8 to {report.size_name(LARGEST)}"
        )
    return size


def rank_count(text: str) -> int:
    if not 3 <= int(text) <= 4096:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of ranks from 3 to 4096")
    return int(text)


def duration(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)


def output_file(text: str) -> Path:
    """Refuses now what would otherwise fail after minutes of measuring."""
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {text!r}")
    return path


def parse_options() -> argparse.Namespace:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    add("--sizes", nargs="+", type=message_size, help="in bytes, as 8 or 4Ki or 1Mi")
    add("--edges", nargs="+", type=int, choices=EDGES, default=EDGES, help="of the solvers' blocks")
    add(
        "--peers",
        nargs="+",
        default=SYSTEM_PEERS,
        metavar="MPI",
        help="openmpi and mpich (the default), or the prefix of another installation of either",
    )
    add("--many-ranks", type=rank_count, default=128, help="of a large job (%(default)s)")
    add("--seconds", type=duration, default=0.6, help="for each size and peer (%(default)s)")
    add("--pmr", type=Path, metavar="PREFIX", help="use PREFIX/bin/pmr, not the one on PATH")
    add("--pmr-alloc", action="store_true", help="give pmr buffers from pmr_alloc")
    add("--each-peer", action="store_true", help="add a line for each peer")
    add("--markdown", type=output_file, metavar="FILE", help="also write the table there")
    add("--json", type=output_file, metavar="FILE", help="also write every figure there")
    add("--keep", type=Path, metavar="FOLDER", help="build the programs there, or reuse them")
    add("--verbose", action="store_true", help="show each command")
    return parser.parse_args()


def prepare(options: argparse.Namespace, folder: Path) -> Setup:
    wanted = options.pmr.absolute() / "bin" / "pmr" if options.pmr else "pmr"
    pmr = shutil.which(wanted)
    if pmr is None:
        raise Failure(f"cannot find {wanted}; install pmr, or name its prefix with --pmr")
    if len(os.sched_getaffinity(0)) < 2:
        raise Failure("the races need two cores, and this process may use only one")
    peers = [find_peer(where, folder / f"peer{k}") for k, where in enumerate(options.peers)]
    names = [peer.name for peer in peers]
    if len(set(names)) < len(names):
        raise Failure(f"two peers have the same version ({', '.join(names)}); leave one out")
    memory = "pmr_alloc" if options.pmr_alloc else "heap"
    sizes = sorted(set(options.sizes)) if options.sizes else None
    shop = Workshop(os.path.abspath(pmr), folder)
    edges = sorted(set(options.edges))
    return Setup(shop, peers, sizes, edges, options.seconds, memory, options.many_ranks)


def describe(setup: Setup) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    machine = f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"
    peers = ", ".join(peer.name for peer in setup.peers)
    settings = [f"{name}={value}" for name, value in os.environ.items() if name.startswith("PMR_")]
    load = f"load {os.getloadavg()[0]:.1f} at the start"
    return "; ".join([machine, load, peers, f"pmr on {setup.memory} buffers", *settings])


def job_of(row: Row) -> object:
    return row.program if isinstance(row, ShortRace) else row


def measure(setup: Setup, names: list[str]) -> list[Line]:
    lines: list[Line] = []
    chosen = [row for row in ROWS if row.name in names]
    for _, group in groupby(chosen, job_of):
        rows = list(group)
        log.info("measuring %s", ", ".join(row.name for row in rows))
        short = [row for row in rows if isinstance(row, ShortRace)]
        lines += race_together(short, setup) if short else rows[0].measure(setup)
    for row in chosen:
        if all(line.row != row.name for line in lines):
            log.info("%s has none of these sizes or peers", row.name)
    lines.sort(key=lambda line: HEADINGS.index(line.heading))
    if not lines:
        raise Failure("nothing was measured; choose other rows, sizes or peers")
    return lines


def main() -> None:
    options = parse_options()
    level = logging.DEBUG if options.verbose else logging.INFO
    logging.basicConfig(format="%(message)s", level=level)
    with tempfile.TemporaryDirectory(prefix="pmr-bench-") as scratch:
        setup = prepare(options, (options.keep or Path(scratch)).absolute())
        about = describe(setup)
        lines = measure(setup, options.rows)
    shown = [line for line in lines if options.each_peer or not line.is_peer_detail]
    print(report.as_text(about, shown), end="")
    if options.markdown:
        options.markdown.write_text(report.as_markdown(about, shown))
    if options.json:
        options.json.write_text(report.as_json(about, lines))


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
