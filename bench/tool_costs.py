"""The row for what tools add to a call."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import programs
from figures import Figure, Line, Target
from jobs import Failure, Word, run
from measure import Setup

EMPTY_TOOL = programs.HERE.parent / "examples/tools/empty.c"
MANY, FEWEST_ROUNDS = 8, 24

Turn = Callable[[], list[float]]


@contextlib.contextmanager
def worker(command: Sequence[Word], tools: Sequence[Word]) -> Iterator[Turn]:
    variables = {**os.environ, "PMR_TOOLS": ":".join(map(str, tools))}
    with subprocess.Popen(
        [str(word) for word in command],
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:

        def turn() -> list[float]:
            assert process.stdin and process.stdout and process.stderr
            os.write(process.stdin.fileno(), b"\n")
            answer = process.stdout.readline()
            if not answer:
                raise Failure(f"a job with tools has ended: {process.stderr.read()}")
            return [float(seconds) for seconds in answer.split()]

        yield turn
        process.communicate()


@dataclass(frozen=True)
class ToolCosts:
    """Jobs with and without tools take turns. A figure is for the kind of call that pays most."""

    name: str
    instance: Target
    profiler: Target

    def measure(self, setup: Setup) -> list[Line]:
        shop = setup.shop
        program, empty = programs.pmr_program(shop, "costs/tools.c"), shop.folder / "empty.so"
        flags = ("-O2", "-shared", "-fPIC", *programs.pmr_config(shop, "--cflags"))
        run(["cc", *flags, EMPTY_TOOL, "-o", empty])
        jobs: dict[str, tuple[list[Word], list[Word]]] = {
            "none": ([], []),
            "one": ([], [empty]),
            "many": ([], [empty] * MANY),
            "profile": (["--profile", shop.folder / "profile.json"], []),
        }
        with contextlib.ExitStack() as stack:
            turns = {
                name: stack.enter_context(
                    worker([shop.pmr, "run", "-n", 1, *words, program], tools)
                )
                for name, (words, tools) in jobs.items()
            }
            rounds: list[dict[str, list[float]]] = []
            end = time.perf_counter() + 4 * setup.seconds
            while len(rounds) < FEWEST_ROUNDS or time.perf_counter() < end:
                order = list(turns)[:: -1 if len(rounds) % 2 else 1]
                rounds.append({name: turns[name]() for name in order})

        def added(name: str) -> float:
            kinds = range(len(rounds[0][name]))
            return 1e9 * max(median(r[name][k] - r["none"][k] for r in rounds) for k in kinds)

        figures = {
            "Tools, ns a call: the empty one": Figure(added("one"), self.instance),
            f"each of {MANY} empty ones": Figure(added("many") / MANY, self.instance),
            "the profiler": Figure(added("profile"), self.profiler),
        }
        return [Line(self.name, label, [figure]) for label, figure in figures.items()]
