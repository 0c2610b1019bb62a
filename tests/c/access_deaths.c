/* One-sided calls after a death. */
#include "access_failures.h"

SURVIVED(accesses_to_the_dead_fail_and_the_others_go_on) {
  expose(0);
  EACH(kind) for (int call = 0; rank != 3 && call < CALLS; call++) OK(access_by(call, kind, VICTIM));
  OK(pmr_quiet(heaps[HEAP]));
  uint64_t *pointer, old;
  OK(pmr_heap_pointer(heaps[HEAP], &boards[HEAP]->flag, VICTIM, (void **)&pointer));
  strike();
  int status;
  while ((status = access_by(rank == 0 ? PUT : FETCH, HEAP, VICTIM)) == PMR_SUCCESS) usleep(100);
  BLAMES_VICTIM(status);
  status = pmr_quiet(heaps[HEAP]);
  CHECK(status == PMR_SUCCESS || blames(status, VICTIM, 1));
  CHECK(!pointer || *pointer == 0);
  EACH(kind) {
    for (int call = 0; call < CALLS; call++) BLAMES_VICTIM(access_by(call, kind, VICTIM));
    BLAMES_VICTIM(pmr_lock(heaps[kind], &boards[kind]->lock, VICTIM));
    BLAMES_VICTIM(pmr_heap_pointer(heaps[kind], boards[kind], VICTIM, (void **)&pointer));
    for (int call = 0; call < TRY_LOCK; call++) OK(access_by(call, kind, 2));
    for (int i = 0; i < ROUNDS; i++) OK(pmr_fetch_add(heaps[kind], &boards[kind]->counter, &one, &old, PMR_UINT64, 0));
    OK(pmr_fence(heaps[kind]));
    OK(pmr_quiet(heaps[kind]));
  }
  meet();
  EACH(kind) CHECK(fetch(kind, &boards[kind]->counter, 0) == (uint64_t)(size - 1) * ROUNDS);
  void *block;
  pmr_heap *another;
  BLAMES_VICTIM(pmr_heap_barrier(heaps[HEAP]));
  BLAMES_VICTIM(pmr_heap_zeros(heaps[HEAP], 8, 0, &block));
  BLAMES_VICTIM(pmr_heap_free(heaps[HEAP], boards[HEAP]));
  BLAMES_VICTIM(pmr_heap_create(world, 64, &another));
  BLAMES_VICTIM(pmr_region_create(world, &old, 8, &another));
  meet();
  close_apart(PMR_ERR_PEER_FAILED);
}

SURVIVED(a_death_ends_accesses_waits_and_locks_within_a_second) {
  expose(0);
  board *b = boards[HEAP];
  if (rank == VICTIM) OK(pmr_lock(heaps[HEAP], &b->lock, 0));
  strike();
  double began = seconds_of(CLOCK_MONOTONIC);
  int status = PMR_SUCCESS;
  while (rank == 0 && status == PMR_SUCCESS) status = access_by(PUT, HEAP, VICTIM);
  if (rank == 2) status = pmr_wait_until(heaps[HEAP], &b->flag, PMR_EQ, &one, NULL, PMR_UINT64);
  if (rank == 3) status = pmr_lock(heaps[HEAP], &b->lock, 0);
  BLAMES_VICTIM(status);
  CHECK(seconds_of(CLOCK_MONOTONIC) - began < 1);
  meet();
}

/* An atomic on private memory is a request in every placement, and nothing confirms it before a quiet. */
SURVIVED(one_quiet_reports_all_dead_targets) {
  expose(0);
  for (int target = 1; rank == 0 && target < size; target++) OK(access_by(ADD, PRIVATE, target));
  strike();
  if (rank == VICTIM + 1) raise(SIGKILL);
  await_deaths(2);
  if (rank == 0) CHECK(blames(pmr_quiet(heaps[HEAP]), VICTIM, 2) && !pmr_error_pending());
  OK(pmr_quiet(heaps[HEAP]));
  meet();
  CHECK(boards[PRIVATE]->signal == (rank != 0));
}

SURVIVED(waits_fail_until_the_death_is_acknowledged) {
  expose(0);
  strike();
  int done = 0, status;
  size_t index;
  if (rank == 0) BLAMES_VICTIM(pmr_wait_until(heaps[HEAP], &boards[HEAP]->flag, PMR_EQ, &one, NULL, PMR_UINT64));
  while ((status = pmr_test_until(heaps[HEAP], &boards[HEAP]->flag, PMR_EQ, &one, &done, PMR_UINT64)) == PMR_SUCCESS) usleep(100);
  BLAMES_VICTIM(status);
  EACH(kind) {
    FAILS(pmr_wait_until(heaps[kind], &boards[kind]->flag, PMR_EQ, &one, NULL, PMR_UINT64), PMR_ERR_PEER_FAILED, "acknowledge");
    BLAMES_VICTIM(pmr_wait_until_any(heaps[kind], boards[kind], 2, NULL, PMR_EQ, &one, 1, &index, PMR_UINT64));
    OK(pmr_wait_until(heaps[kind], &boards[kind]->flag, PMR_NE, &one, NULL, PMR_UINT64));
  }
  meet();
  OK(pmr_acknowledge(world, NULL, 0, NULL));
  EACH(kind) {
    uint64_t *flag = &boards[kind]->flag;
    if (rank == 0) OK(pmr_set(heaps[kind], flag, &one, PMR_UINT64, 2));
    OK(pmr_wait_until(heaps[kind], flag, PMR_EQ, &one, NULL, PMR_UINT64));
    if (rank > 0) OK(pmr_set(heaps[kind], flag, &one, PMR_UINT64, next_rank()));
  }
  OK(pmr_quiet(heaps[HEAP]));
  meet();
}

SURVIVED(a_death_during_creation_leaves_nothing) {
  static char own[64];
  void *shared, *block;
  OK(pmr_alloc(64 << 10, &shared));
  strike_at_random();
  int status = PMR_SUCCESS;
  for (int round = 0; status == PMR_SUCCESS; round++) {
    pmr_heap *heap;
    int kind = round % KINDS;
    status = kind == HEAP ? pmr_heap_create(world, MIB, &heap) : pmr_region_create(world, kind == SHARED ? shared : own, 64, &heap);
    if (status != PMR_SUCCESS) break;
    if (kind == HEAP) status = pmr_heap_zeros(heap, 8, 0, &block);
    int closed = pmr_heap_close(heap);
    if (status == PMR_SUCCESS) status = closed;
  }
  CHECK(status == PMR_ERR_PEER_FAILED);
  meet();
  while (leftovers() > 0) usleep(1000); /* a descriptor may be passing through */
  OK(pmr_free(shared));
}
