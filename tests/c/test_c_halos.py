"""Runs the cases of grids and halos on real ranks."""

import pytest
from c_cases import cases

SOURCES = ("halos.c", "halo_errors.c")

# Cases run on two ranks unless they are listed here.
RANKS = {
    "grids_and_their_queries": (1, 6),
    "random_halos": (1, 2, 4, 6),
    "halos_start_in_any_order": (2, 4),
    "long_faces_on_swapped_time_levels": (1, 2),
    "what_one_rank_sees_fails_on_all": (2, 5),
    "calls_out_of_order_and_other_layouts": (1, 2),
}
ONCE = {
    "grids_and_their_queries",
    "what_is_wrong_on_any_rank_sends_nothing",
    "what_one_rank_sees_fails_on_all",
    "one_rank_has_no_room_for_a_ring",
}


@pytest.mark.parametrize(("source", "name", "ranks"), cases(SOURCES, RANKS, ONCE))
def test_case(run_case, source, name, ranks):
    assert run_case(source, name, ranks).returncode == 0
