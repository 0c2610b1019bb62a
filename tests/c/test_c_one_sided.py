"""Runs each case of heaps.c and accesses.c on real ranks."""

import pytest
from c_cases import cases
from providers import OVER_TCP

RANKS = {
    "blocks_are_symmetric_and_merge_again": (3,),
    "wrong_requests_fail_on_every_rank_and_change_nothing": (3,),
    "regions_differ_in_size": (4,),
    "neighbours_have_direct_pointers": (1, 3),
    "puts_and_gets_of_every_length": (1, 3),
    "all_ranks_and_threads_update_the_same_words": (4,),
    "signals_and_fences_follow_their_data": (3,),
    "waits_and_locks_outlast_timeouts": (3,),
    "a_wait_fails_once_no_other_rank_is_left": (3,),
    "a_lock_serves_in_the_order_of_asking": (5,),
}
ONCE = (
    "a_long_wait_costs_little",
    "a_rank_that_lacks_a_resource_fails_all",
    "closed_heaps_leave_nothing_behind",
    "ranks_with_different_allocators_find_out",
    "the_setting_chooses_the_allocator",
)


@pytest.mark.parametrize(("source", "name", "ranks"), cases(["heaps.c", "accesses.c"], RANKS, ONCE))
def test_case(run_case, source, name, ranks):
    assert run_case(source, name, ranks).returncode == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("source", "name", "setting"),
    [
        ("heaps.c", "the_setting_chooses_the_allocator", {"PMR_HEAP_ALLOCATOR": "buddy"}),
        ("heaps.c", "blocks_are_symmetric_and_merge_again", {"PMR_HEAP_ALLOCATOR": "buddy"}),
        ("heaps.c", "finalize_delivers_a_put_from_a_heap_to_a_region", {"PMR_CMA": "0"}),
        ("heaps.c", "transfers_outlast_the_heap_that_holds_their_buffers", OVER_TCP),
        ("accesses.c", "puts_and_gets_of_every_length", {"PMR_CMA": "0"}),
        ("accesses.c", "signals_and_fences_follow_their_data", {"PMR_CMA": "0"}),
        ("accesses.c", "a_wait_fails_once_no_other_rank_is_left", OVER_TCP),
    ],
    ids=str,
)
def test_case_under_a_setting(run_case, source, name, setting):
    assert run_case(source, name, 2, env=setting).returncode == 0
