/* Locks whose holder, waiter or home has gone. */
#include "access_failures.h"

static void count_under_the_lock(int kind, int survivors) {
  board *b = boards[kind];
  for (int i = 0; i < 10; i++) {
    uint64_t count;
    OK(pmr_lock(heaps[kind], &b->lock, 0));
    OK(pmr_get(heaps[kind], &count, &b->guarded, 8, 0));
    count++;
    OK(pmr_put(heaps[kind], &b->guarded, &count, 8, 0));
    OK(pmr_unlock(heaps[kind], &b->lock, 0));
  }
  meet();
  CHECK(fetch(kind, &b->guarded, 0) == 10 * (uint64_t)survivors);
  meet();
}

SURVIVED(a_lock_outlives_its_holder) {
  expose(0);
  EACH(kind) if (rank == VICTIM) OK(pmr_lock(heaps[kind], &boards[kind]->lock, 0));
  if (rank == VICTIM) OK(pmr_lock(heaps[HEAP], &boards[HEAP]->other_lock, 2));
  meet();
  if (rank == VICTIM) {
    await_tickets(HEAP, &boards[HEAP]->lock, 0, (uint64_t)size);
    raise(SIGKILL);
  }
  EACH(kind) {
    BLAMES_VICTIM(pmr_lock(heaps[kind], &boards[kind]->lock, 0));
    FAILS(pmr_unlock(heaps[kind], &boards[kind]->lock, 0), PMR_ERR_STATE, "does not hold");
    if (kind != HEAP) meet(); /* or a latecomer would find the lock in order */
    count_under_the_lock(kind, size - 1);
  }
  int locked = 0, errors = 0;
  for (; rank == 0 && !locked; usleep(100)) {
    int status = pmr_try_lock(heaps[HEAP], &boards[HEAP]->other_lock, &locked, 2);
    if (status != PMR_SUCCESS) CHECK(blames(status, VICTIM, 1) && !locked && errors++ == 0);
  }
  if (rank == 0) CHECK(errors == 1 && pmr_unlock(heaps[HEAP], &boards[HEAP]->other_lock, 2) == PMR_SUCCESS);
  meet();
}

/* Rank 2 holds the lock long enough for the others to look for the holder, and must keep it. */
SURVIVED(a_lock_outlives_a_waiter) {
  expose(0);
  pmr_heap *heap = heaps[HEAP];
  board *b = boards[HEAP];
  int64_t pid = rank == VICTIM ? getpid() : 0;
  if (rank == 2) OK(pmr_lock(heap, &b->lock, 0));
  OK(pmr_allreduce(world, &pid, &pid, 1, PMR_INT64, PMR_SUM));
  if (rank == 2) {
    await_tickets(HEAP, &b->lock, 0, (uint64_t)size);
    CHECK(kill((pid_t)pid, SIGKILL) == 0);
    await_deaths(1);
    usleep(100000);
    CHECK((uint32_t)fetch(HEAP, &b->lock, 0) == 0);
    OK(pmr_set(heap, &b->flag, &one, PMR_UINT64, 0));
    OK(pmr_unlock(heap, &b->lock, 0));
  } else {
    if (rank != VICTIM) await_tickets(HEAP, &b->lock, 0, 2);
    BLAMES_VICTIM(pmr_lock(heap, &b->lock, 0));
    CHECK(fetch(HEAP, &b->flag, 0) == 1);
  }
  meet();
  if (rank == 0) OK(pmr_lock(heap, &b->lock, 0));
  if (rank == 0) OK(pmr_unlock(heap, &b->lock, 0));
  OK(pmr_quiet(heap));
  meet();
  count_under_the_lock(HEAP, size - 1);
}

/* The guarded word names who is inside. Only a rank that had the error may find the victim there. */
SURVIVED(a_lock_excludes_whenever_a_rank_dies) {
  expose(0);
  pmr_heap *heap = heaps[HEAP];
  board *b = boards[HEAP];
  uint64_t me = (uint64_t)rank + 1, found;
  strike_at_random();
  for (int told = 0, turns_after = 0; turns_after < 20;) {
    int locked = 1, status = rank == 3 ? pmr_try_lock(heap, &b->lock, &locked, 0) : pmr_lock(heap, &b->lock, 0);
    if (status != PMR_SUCCESS) CHECK(blames(status, VICTIM, 1) && ++told < 3);
    if (status != PMR_SUCCESS || !locked) continue;
    OK(pmr_swap(heap, &b->guarded, &me, &found, PMR_UINT64, 2));
    CHECK(found == 0 || (found == VICTIM + 1 && told));
    OK(pmr_swap(heap, &b->guarded, &(uint64_t){0}, &found, PMR_UINT64, 2));
    CHECK(found == me);
    OK(pmr_unlock(heap, &b->lock, 0));
    turns_after += known_deaths() > 0;
  }
  meet();
}

SURVIVED(a_lock_dies_with_its_home) {
  expose(0);
  EACH(kind) if (rank == 0) OK(pmr_lock(heaps[kind], &boards[kind]->lock, VICTIM));
  meet();
  if (rank == VICTIM) {
    await_tickets(HEAP, &boards[HEAP]->lock, VICTIM, (uint64_t)size - 1);
    raise(SIGKILL);
  }
  if (rank > 0) BLAMES_VICTIM(pmr_lock(heaps[HEAP], &boards[HEAP]->lock, VICTIM));
  await_deaths(1);
  EACH(kind) {
    if (rank == 0) BLAMES_VICTIM(pmr_unlock(heaps[kind], &boards[kind]->lock, VICTIM));
    BLAMES_VICTIM(pmr_lock(heaps[kind], &boards[kind]->lock, VICTIM));
  }
}

SURVIVED(a_lock_outlives_a_holder_that_leaves) {
  pmr_heap *heap = new_heap(64);
  uint64_t *lock = zeros(heap, 8);
  if (rank == 1) OK(pmr_lock(heap, lock, 0));
  meet();
  if (rank == 1) return;
  if (rank == 0) {
    CHECK(blames(pmr_lock(heap, lock, 0), VICTIM, 1));
    OK(pmr_lock(heap, lock, 0));
    OK(pmr_unlock(heap, lock, 0));
  }
  meet();
}
