"""Two-sided calls that meet a death, a revocation or a timeout, on real ranks."""

import pytest
from providers import OVER_TCP

# A case's ranks, and how many of them die.
CASES = {
    "every_call_meets_a_death": (4, 1),
    "every_call_meets_a_revocation": (4, 0),
    "every_timeout_says_what_it_awaited": (4, 0),
    "a_paused_sender_says_so": (2, 0),
    "any_source_goes_on_once_a_death_is_acknowledged": (3, 1),
    "only_whole_messages_of_the_dead_arrive": (3, 1),
    "a_sender_dies_while_its_message_moves": (2, 1),
    "an_exchange_goes_on_with_the_living": (4, 2),
    "a_halo_with_a_dead_neighbour_never_succeeds": (3, 1),
    "a_collective_fails_though_the_awaited_rank_lives": (9, 1),
    "a_collective_fails_unless_the_dead_rank_finished_it": (3, 1),
    "a_flood_outlives_one_of_its_senders": (3, 1),
    "a_revocation_lets_a_sender_finalize": (2, 0),
    "a_revocation_empties_the_pool": (2, 0),
    "a_revoked_communicator_ends_without_a_stopped_rank": (2, 0),
    "calls_that_cannot_time_out_say_what_they_await": (4, 0),
}
# These wait for 2 s.
SLOW = {
    "a_revoked_communicator_ends_without_a_stopped_rank",
    "calls_that_cannot_time_out_say_what_they_await",
}
PROVIDERS = {"shm": {}, "tcp": OVER_TCP}


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in CASES]
)
def test_case(run_case, name, provider):
    ranks, deaths = CASES[name]
    options = ["--survive"] if deaths else []
    done = run_case("lost_ranks.c", name, ranks, options=options, env=PROVIDERS[provider])
    assert done.stdout.count("passed") == ranks - deaths, done.stderr
