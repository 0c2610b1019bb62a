"""Tagged messages and their flow control, on real ranks."""

import pytest
from c_cases import cases
from providers import OVER_TCP

RANKS = {
    "a_ring_of_every_length": (1, 2, 3),
    "the_null_rank": (1,),
    "wrong_arguments_send_nothing": (1,),
    "any_source_starves_nobody": (5,),
    "polls_alone_advance_every_request": (3,),
    "a_wait_for_any_starves_no_request": (1,),
    "communicators_keep_their_messages_apart": (3,),
    "unreceived_messages_do_not_block_finalize": (3,),
    "what_was_sent_before_an_exit_is_delivered": (3,),
    "ranks_that_ended_before_any_contact": (4,),
    "receives_reach_behind_a_flood": (3,),
    "floods_in_a_ring_spare_another_communicator": (3,),
    "random_messages": (3,),
    "senders_offer_sixteen_pools": (),  # it runs with a setting
    "senders_offer_two_gibibytes": (16,),
}
ONCE = {
    "a_message_of_more_than_two_gibibytes",
    "senders_offer_two_gibibytes",
    "millions_of_small_sends",
    "matching_stays_quick_among_many",
    "the_pool_has_the_size_that_is_set",
}
SOURCES = ("messages.c", "requests.c", "last_messages.c", "floods.c")


@pytest.mark.parametrize(("source", "name", "ranks"), cases(SOURCES, RANKS, ONCE))
def test_case(run_case, source, name, ranks):
    assert run_case(source, name, ranks).returncode == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("source", "name", "ranks", "setting"),
    [
        ("floods.c", "senders_offer_sixteen_pools", 16, OVER_TCP),
        ("requests.c", "requests_complete_while_their_owner_is_away", 2, {"PMR_CMA": "0"}),
    ],
)
def test_case_with_setting(run_case, source, name, ranks, setting):
    assert run_case(source, name, ranks, env=setting).returncode == 0
