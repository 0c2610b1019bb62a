"""Runs the cases of tests/c/access_*.c on four ranks, in jobs that outlive their deaths."""

from pathlib import Path

import pytest
from test_every_provider import LOOPBACK, PROVIDERS

SOURCES = sorted(Path(__file__).parents[1].glob("c/access_*.c"))
SURVIVE = ("--survive",)
# Rank 0 shares a host with the victim, and so does nobody else.
MIXED = (0, 0, 1, 1)

EVERYWHERE = ("shm", "tcp", "mixed")
# The ranks that are left at the end of each case, and the ways over which it runs.
CASES = {
    "accesses_to_the_dead_fail_and_the_others_go_on": (3, (*EVERYWHERE, "rings", "ofi-tcp")),
    "one_quiet_reports_all_dead_targets": (2, EVERYWHERE),
    "waits_fail_until_the_death_is_acknowledged": (3, EVERYWHERE),
    "a_lock_outlives_its_holder": (3, EVERYWHERE),
    "a_lock_outlives_a_waiter": (3, EVERYWHERE),
    "a_lock_excludes_whenever_a_rank_dies": (3, ("shm", "tcp")),
    "a_death_during_creation_leaves_nothing": (3, ("shm", "mixed")),
    "a_lock_dies_with_its_home": (3, EVERYWHERE),
    "a_lock_outlives_a_holder_that_leaves": (4, ("rings",)),
    "timeouts_say_what_was_awaited": (4, ("rings", "tcp")),
    "a_failure_says_whether_buffers_are_in_use": (4, ("rings", "tcp")),
    "a_revocation_ends_every_call_and_keeps_the_data": (4, EVERYWHERE),
    "nobody_writes_a_closed_region": (2, ("shm", "tcp", "ofi-tcp")),
}
SETTINGS = {"shm": {}, "rings": {"PMR_CMA": 0}} | {
    name: LOOPBACK | settings for name, settings in PROVIDERS.items()
}


def command(compile_c, case):
    (source,) = (path for path in SOURCES if f"SURVIVED({case})" in path.read_text())
    return compile_c(source), case


@pytest.mark.parametrize(
    ("case", "way"),
    [
        pytest.param(case, way, marks=[] if way == "shm" else [pytest.mark.once])
        for case, (_, ways) in CASES.items()
        for way in ways
    ],
)
def test_case(launch, hosts, compile_c, case, way):
    program = command(compile_c, case)
    if way == "mixed":
        job = hosts().launch(MIXED, *program, options=SURVIVE)
    else:
        job = launch(4, *program, options=SURVIVE, env=SETTINGS[way])
    assert job.stdout == "survived\n" * CASES[case][0]


@pytest.mark.once
@pytest.mark.punctual
@pytest.mark.parametrize("way", ["shm", "tcp"])
def test_the_deadline(launch, compile_c, way):
    program = command(compile_c, "a_death_ends_accesses_waits_and_locks_within_a_second")
    assert launch(4, *program, options=SURVIVE, env=SETTINGS[way]).stdout == "survived\n" * 3


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case, (_, ways) in CASES.items() if "ofi-tcp" in ways])
def test_over_verbs(guest, compile_c, case):
    words = ("pmr", "run", "-n", 4, *SURVIVE, *command(compile_c, case))
    job = guest.run(*words, env={"PMR_PROVIDER": "verbs"}, timeout=300)
    assert job.stdout == "survived\n" * CASES[case][0]
