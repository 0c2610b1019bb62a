"""Runs the cases of the collectives on real ranks. Each job runs several."""

from pathlib import Path

import pytest

RESULTS = (
    "broadcasts_reductions_and_scans",
    "identities_and_truth_in_scans",
    "gathers_scatters_and_alltoalls",
    "strided_and_swapped_arrays",
    "functions_reduce_and_scan_in_rank_order",
    "minima_and_maxima_with_their_locations",
    "new_reductions_ignore_the_floating_point_mode",
    "ranks_that_only_send_may_leave_at_once",
)
MISTAKES = (
    "wrong_arguments_send_nothing",
    "every_collective_compares_its_arguments",
    "ranks_that_only_send_find_out",
    "ranks_that_only_wait_find_out_after_many_calls",
    "a_part_of_the_wrong_length_is_named",
    "a_timeout_reaches_ranks_that_wait_for_others",
    "a_revocation_outlasts_the_failure_of_an_earlier_call",
    "every_collective_learns_of_a_dead_rank",
)
PERSISTENT = (
    "persistent_sums_have_the_bits_of_an_allreduce",
    "several_are_under_way_around_other_calls",
    "a_sum_completes_while_its_owners_compute",
    "a_sum_outlasts_a_timeout_and_minds_its_state",
    "a_freed_sum_fails_the_others_and_nothing_else",
    "revocation_ends_a_sum",
    "ranks_that_wait_for_each_other_find_out",
    "a_sum_learns_of_a_dead_rank",
)


def once(ranks):
    return pytest.param(ranks, marks=pytest.mark.once)


@pytest.fixture
def run_cases(compile_c, launch, tmp_path):
    def run(source, names, ranks, **options):
        program = compile_c(Path(__file__).with_name(source), flags=("-ldl",))
        assert launch(ranks, program, *names, cwd=tmp_path, **options).returncode == 0

    return run


@pytest.mark.parametrize("ranks", [1, 2, 5, once(11)])
def test_results(run_cases, ranks):
    run_cases("collective_results.c", RESULTS, ranks)


@pytest.mark.once
def test_results_without_vector_kernels(run_cases):
    run_cases("collective_results.c", RESULTS, 2, env={"PMR_SIMD": "portable"})


def test_the_steady_state_allocates_nothing(run_cases):
    run_cases("collective_results.c", ["collectives_allocate_nothing"], 2)


@pytest.mark.once
def test_more_than_two_gibibytes(run_cases):
    run_cases("collective_results.c", ["collectives_past_two_gibibytes"], 2)


@pytest.mark.once
@pytest.mark.parametrize("ranks", [2, 3])
def test_every_pair_of_collectives(run_cases, ranks):
    run_cases("collective_failures.c", ["every_pair_of_collectives_disagrees"], ranks)


@pytest.mark.parametrize("ranks", [2, once(10)])
def test_mistakes_and_losses(run_cases, ranks):
    run_cases("collective_failures.c", MISTAKES, ranks)


@pytest.mark.parametrize("ranks", [2, once(3), once(10)])
def test_persistent_allreduce(run_cases, ranks):
    run_cases("persistent.c", PERSISTENT, ranks)


def test_persistent_allreduce_alone(run_cases):
    run_cases("persistent.c", PERSISTENT[:3], 1)
