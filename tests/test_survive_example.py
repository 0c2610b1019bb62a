"""The example that keeps a copy of its neighbour's block gets the same bits, whichever ranks die."""

import re
import sys
from pathlib import Path

import pytest
from providers import OVER_TCP

pytestmark = pytest.mark.once

EXAMPLE = Path(__file__).parents[1] / "examples/survive.py"


@pytest.fixture(scope="module")
def solve(launch):
    def run_example(ranks, *kills, options=("--survive",), **keywords):
        arguments = (word for kill in kills for word in ("--kill", *kill))
        return launch(ranks, sys.executable, EXAMPLE, *arguments, options=options, **keywords)

    return run_example


@pytest.fixture(scope="module")
def undisturbed(solve):
    answer = solve(1).stdout.removeprefix("ranks=1 ")
    assert float(re.search(r"error=(\S+)", answer)[1]) < 1e-12
    return answer


@pytest.mark.parametrize(
    ("kills", "losses", "env"),
    [
        ([(2, 250)], ["lost [2]; 3 go on from step 200"], {}),
        (
            [(1, 210), (2, 260)],  # the second held the copy of the first
            ["lost [1]; 3 go on from step 200", "lost [1]; 2 go on from step 200"],
            {},
        ),
        (
            [(0, 50), (3, 400), (1, 999)],
            [
                "lost [0]; 3 go on from step 0",
                "lost [2]; 2 go on from step 400",
                "lost [0]; 1 go on from step 900",
            ],
            OVER_TCP,
        ),
    ],
    ids=["one-over-shm", "neighbours-in-turn", "three-over-tcp"],
)
def test_the_survivors_reach_the_same_answer(solve, undisturbed, kills, losses, env):
    result = solve(4, *kills, env=env)
    # The lines come from different ranks, and so in any order.
    expected = [*losses, f"ranks={4 - len(kills)} {undisturbed.strip()}"]
    assert sorted(result.stdout.splitlines()) == sorted(expected)
    assert result.stderr.count("SIGKILL") >= len(kills)


def test_the_loss_of_both_copies_is_reported(launch):
    source = f"""if True:
        import os, runpy, pmr
        world = pmr.init()
        def before_step(step):  # neither victim dies until both have come this far
            if step == 150 and world.agree() and world.rank > 0:
                os.kill(os.getpid(), 9)
        runpy.run_path({str(EXAMPLE)!r})["solve"](world, before_step)
    """
    result = launch(3, sys.executable, "-c", source, options=["--survive"], check=False)
    assert result.returncode == 1
    assert "together with the neighbour that held its copy" in result.stderr
    assert "checksum" not in result.stdout


def test_by_default_a_death_ends_the_job(solve):
    result = solve(2, (1, 150), options=(), check=False)
    assert result.returncode == 128 + 9
    assert re.search(r"rank 1 .*SIGKILL", result.stderr)
