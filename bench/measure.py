"""The rows that race transfers. Each runs its programs and returns its lines of the table."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Protocol

from figures import Figure, Line, Target, median_ratio
from jobs import Failure, Word, run
from peers import OPEN_MPI, Peer
from programs import Program, Workshop

MIB = 1 << 20
NEAR_BARE = Target("<=", 1.3)
SIZES = (8, 32, 64, 128, 256, *(1024 * 4**power for power in range(8)))

# For each contender, the seconds that an iteration took in each round.
Samples = Mapping[str, Sequence[float]]
# A row's name, and a size.
Case = tuple[str, int]


@dataclass(frozen=True)
class Setup:
    shop: Workshop
    peers: Sequence[Peer]
    sizes: Sequence[int] | None  # None leaves them to each row
    edges: Sequence[int]  # of the solvers' blocks
    seconds: float
    memory: str  # heap or pmr_alloc
    many_ranks: int  # of a large job


class Row(Protocol):
    @property
    def name(self) -> str: ...

    def measure(self, setup: Setup) -> list[Line]: ...


def records(output: str) -> list[Any]:
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def closest_race(races: Mapping[str, Samples]) -> Samples:
    """Of one race for each peer, the one in which pmr did worst.

    Times from different jobs cannot be compared, so the faster peer is told by its ratio.
    """
    return min(races.values(), key=lambda race: median_ratio(race["mpi"], race["pmr"]))


def with_best_form(race: Samples) -> Samples:
    """Where MPI ran in several forms, as "mpi" and "mpi ...", the fastest stands for it."""
    forms = [times for name, times in race.items() if name.split()[0] == "mpi"]
    if not forms:
        return race
    return {**race, "mpi": min(forms, key=lambda times: median_ratio(times, race["pmr"]))}


@dataclass(frozen=True)
class Race:
    """pmr against every peer, on two ranks that each have a core."""

    name: str
    title: str
    program: Callable[[Workshop, Peer], Program]
    # The bound for messages up to each size, if they have one. Longer messages are not raced.
    bounds: Mapping[int, float | None]
    usual_sizes: Sequence[int] = SIZES

    comparison = ">="
    block_seconds = 0.002
    share_of_seconds = 1.0

    def peers(self, setup: Setup) -> Sequence[Peer]:
        return setup.peers

    def launcher(self, peer: Peer) -> list[Word]:
        return peer.mpirun(2, "--bind-to", "core")

    def variables(self) -> dict[str, str]:
        return {}

    def sizes(self, setup: Setup) -> Sequence[int]:
        return [size for size in setup.sizes or self.usual_sizes if size <= max(self.bounds)]

    def target(self, size: int) -> Target | None:
        bound = self.bounds[min(s for s in self.bounds if s >= size)]
        return None if bound is None else Target(self.comparison, bound)

    def measure(self, setup: Setup) -> list[Line]:
        return race_together([self], setup)

    def run_job(self, setup: Setup, peer: Peer, cases: Sequence[Case]) -> list[Any]:
        program = self.program(setup.shop, peer)
        seconds = setup.seconds * self.share_of_seconds
        # A race has a least number of rounds, so a very short one needs shorter blocks.
        block_seconds = min(self.block_seconds, max(seconds, self.block_seconds) / 10)
        options: list[Word] = [seconds, block_seconds, setup.memory]
        for case in cases:
            options.extend(case)
        output = run(
            [*self.launcher(peer), *program.command, *options],
            {**peer.family.variables, **program.variables, **self.variables()},
            timeout=60 + len(cases) * (10 + 2 * seconds),
        )
        found = records(output)
        if [(record["row"], record["bytes"]) for record in found] != list(cases):
            raise Failure(f"{peer.launcher} did not run {self.name} as one job:\n{output[:2000]}")
        return found

    def lines(self, races: Mapping[int, Mapping[str, Samples]]) -> list[Line]:
        ratio = Line(self.name, f"{self.title}: MPI / pmr")
        ours = Line(self.name, "pmr, us")
        over_bare = Line(self.name, "pmr / bare loop")
        details: dict[str, Line] = {}
        for size, by_peer in races.items():
            race = closest_race(by_peer)
            lead = median_ratio(race["mpi"], race["pmr"])
            ratio.figures.append(Figure(lead, self.target(size), size))
            ours.figures.append(Figure(1e6 * median(race["pmr"]), size=size))
            if "bare" in race:
                cost = median_ratio(race["pmr"], race["bare"])
                over_bare.figures.append(Figure(cost, NEAR_BARE, size))
            for peer, race in by_peer.items():
                line = details.setdefault(peer, Line(self.name, f"{peer} / pmr", [], True))
                line.figures.append(Figure(median_ratio(race["mpi"], race["pmr"]), size=size))
        return [line for line in (ratio, ours, over_bare, *details.values()) if line.figures]


def race_together(rows: Sequence[Race], setup: Setup) -> list[Line]:
    """Runs the rows in one job for each peer, which is started as the first row says."""
    cases = [(row.name, size) for row in rows for size in row.sizes(setup)]
    races: dict[str, dict[int, dict[str, Samples]]] = defaultdict(lambda: defaultdict(dict))
    for peer in rows[0].peers(setup) if cases else ():
        for (name, size), record in zip(cases, rows[0].run_job(setup, peer, cases), strict=True):
            races[name][size][peer.name] = with_best_form(record["seconds"])
    return [line for row in rows if row.name in races for line in row.lines(races[row.name])]


class ShortRace(Race):
    """One of many rows that share a job, and take half the time for each size."""

    share_of_seconds = 0.5


class SingleCase(ShortRace):
    """A row that has no size to choose."""

    def sizes(self, setup: Setup) -> Sequence[int]:
        return [0]

    def lines(self, races: Mapping[int, Mapping[str, Samples]]) -> list[Line]:
        return [
            replace(line, figures=[replace(figure, size=None) for figure in line.figures])
            for line in super().lines(races)
        ]


class RaceAgainstC(Race):
    """A binding against C. MPI only starts the job, so one peer is enough."""

    comparison = "<="

    def peers(self, setup: Setup) -> Sequence[Peer]:
        return setup.peers[:1]

    def lines(self, races: Mapping[int, Mapping[str, Samples]]) -> list[Line]:
        ratio, ours = Line(self.name, f"{self.title} / C"), Line(self.name, "pmr, us")
        for size, by_peer in races.items():
            [race] = by_peer.values()
            cost = median_ratio(race["pmr"], race["c"])
            ratio.figures.append(Figure(cost, self.target(size), size))
            ours.figures.append(Figure(1e6 * median(race["pmr"]), size=size))
        return [ratio, ours]


class OversubscribedRace(Race):
    """Eight ranks on two cores, against Open MPI."""

    # Several of the scheduler's time slices.
    block_seconds = 0.02

    def peers(self, setup: Setup) -> Sequence[Peer]:
        return [peer for peer in setup.peers if peer.family is OPEN_MPI]

    def launcher(self, peer: Peer) -> list[Word]:
        # Open MPI yields the core while it waits only if it knows of fewer slots than ranks.
        mpirun = peer.mpirun(8, "--host", "localhost:2", "--oversubscribe", "--bind-to", "none")
        return [*mpirun, "taskset", "--cpu-list", ",".join(map(str, one_cpu_of_each_core()[:2]))]


def one_cpu_of_each_core() -> list[int]:
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as siblings:
            cores.setdefault(siblings.read(), cpu)
    return list(cores.values())
