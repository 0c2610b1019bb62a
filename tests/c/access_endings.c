/* One-sided calls that a timeout, a revocation or a closing ends. */
#include "access_failures.h"

static int timed_out_for(int status, const char *words, int first, int count) {
  int ranks[4];
  CHECK(status == PMR_ERR_TIMEOUT);
  return strstr(pmr_error_message(), words) && pmr_error_ranks(ranks, 4) == (size_t)count && (count == 0 || ranks[0] == first);
}

SURVIVED(timeouts_say_what_was_awaited) {
  expose(0);
  int64_t pids[4], own = getpid();
  OK(pmr_allgather(world, &own, pids, 1, PMR_INT64));
  board *b = boards[PRIVATE];
  if (rank == 2) OK(pmr_lock(heaps[PRIVATE], &b->lock, 3));
  meet();
  if (rank == 0) {
    for (int target = 1; target < size; target++) fetch(PRIVATE, &b->flag, target);
    OK(pmr_comm_set_timeout(world, 0.05));
    CHECK(timed_out_for(pmr_wait_until(heaps[PRIVATE], &b->flag, PMR_GE, &one, NULL, PMR_UINT64),
                        "after 50ms waiting for the uint64 at offset 32 of the region, which is 0, to be >= 1; any rank", 0, 0));
    while (!timed_out_for(pmr_lock(heaps[PRIVATE], &b->lock, 3), "the lock at offset 0 on rank 3, which rank 2 holds", 2, 1)) continue;
    for (int target = 1; target <= 2; target++) CHECK(kill((pid_t)pids[target], SIGSTOP) == 0);
    for (int status = PMR_SUCCESS; status == PMR_SUCCESS || !timed_out_for(status, "waiting for ranks 1 and 2 to serve", 1, 2);) {
      for (int target = 1; target < size; target++) OK(access_by(ADD, PRIVATE, target));
      status = pmr_quiet(heaps[PRIVATE]);
    }
    for (int target = 1; target <= 2; target++) CHECK(kill((pid_t)pids[target], SIGCONT) == 0);
    OK(pmr_comm_set_timeout(world, INFINITY));
    OK(pmr_quiet(heaps[PRIVATE]));
  }
  meet();
}

/* Rank 1 is stopped with gets to answer, and goes on once rank 0 has its buffers back. */
SURVIVED(a_failure_says_whether_buffers_are_in_use) {
  enum { BYTES = 64 << 10 };
  static unsigned char waited[BYTES], kept[BYTES];
  expose(BYTES);
  pmr_heap *heap = heaps[PRIVATE];
  board *b = boards[PRIVATE];
  memset(b->data, 1, BYTES);
  int pid = rank == 1 ? getpid() : 0;
  OK(pmr_allreduce(world, &pid, &pid, 1, PMR_INT32, PMR_SUM));
  meet();
  if (rank == 0) {
    OK(pmr_lock(heap, &b->lock, 0));
    fetch(PRIVATE, &b->flag, 1);
    CHECK(kill(pid, SIGSTOP) == 0);
    await_stop(pid);
    OK(pmr_comm_set_timeout(world, 0.01));
    CHECK(pmr_get(heap, waited, b->data, BYTES, 1) == PMR_ERR_TIMEOUT && !pmr_error_pending());
    OK(pmr_iget(heap, kept, b->data, BYTES, 1));
    CHECK(pmr_quiet(heap) == PMR_ERR_TIMEOUT && pmr_error_pending());
    CHECK(pmr_unlock(heap, &b->lock, 0) == PMR_ERR_TIMEOUT && pmr_error_pending());
    OK(pmr_comm_set_timeout(world, INFINITY));
    OK(pmr_revoke(world));
    CHECK(pmr_quiet(heap) == PMR_ERR_REVOKED && pmr_error_pending());
    CHECK(pmr_unlock(heap, &b->lock, 0) == PMR_ERR_REVOKED && pmr_error_pending());
    CHECK(pmr_heap_barrier(heap) == PMR_ERR_REVOKED && pmr_error_pending());
    CHECK(pmr_heap_close(heap) == PMR_ERR_REVOKED && !pmr_error_pending());
    CHECK(kill(pid, SIGCONT) == 0);
  }
  OK(pmr_shrink(world, &world));
  OK(pmr_barrier(world));
  CHECK(!memchr(waited, 1, BYTES) && !memchr(kept, 1, BYTES));
}

static void *repeat_until_revoked(void *argument) {
  int call = (int)(intptr_t)argument / KINDS, kind = (int)(intptr_t)argument % KINDS, status, done;
  board *b = boards[kind];
  do {
    if (call < CALLS) status = access_by(call, kind, 0);
    else if (call == CALLS) status = pmr_test_until(heaps[kind], &b->flag, PMR_EQ, &one, &done, PMR_UINT64);
    else if (call == CALLS + 1) status = pmr_wait_until(heaps[kind], &b->flag, PMR_EQ, &one, NULL, PMR_UINT64);
    else if (call == CALLS + 2) status = pmr_lock(heaps[kind], &b->lock, 0);
    else status = pmr_quiet(heaps[kind]);
    usleep(2000);
  } while (status == PMR_SUCCESS);
  FAILS(status, PMR_ERR_REVOKED, "rank 0 revoked it");
  return NULL;
}

/* Rank 0 closes right after revoking, which the others must not take for its failure. */
SURVIVED(a_revocation_ends_every_call_and_keeps_the_data) {
  enum { THREADS = (CALLS + 4) * KINDS };
  pthread_t threads[THREADS];
  expose(0);
  boards[HEAP]->guarded = 100 + (uint64_t)rank;
  EACH(kind) if (rank == 0) OK(pmr_lock(heaps[kind], &boards[kind]->lock, 0));
  meet();
  uint64_t kept;
  if (rank == 0) {
    EACH(kind) await_tickets(kind, &boards[kind]->lock, 0, (uint64_t)size);
    OK(pmr_revoke(world));
  } else {
    for (intptr_t i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, repeat_until_revoked, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  }
  EACH(kind) {
    for (int call = 0; call < CALLS; call++) CHECK(access_by(call, kind, rank) == PMR_ERR_REVOKED);
    CHECK(pmr_fence(heaps[kind]) == PMR_ERR_REVOKED && pmr_heap_barrier(heaps[kind]) == PMR_ERR_REVOKED);
    CHECK(pmr_unlock(heaps[kind], &boards[kind]->lock, 0) == PMR_ERR_REVOKED);
  }
  kept = boards[HEAP]->guarded;
  close_apart(PMR_ERR_REVOKED);
  OK(pmr_shrink(world, &world));
  expose(0);
  boards[HEAP]->guarded = kept;
  OK(pmr_heap_barrier(heaps[HEAP]));
  CHECK(fetch(HEAP, &boards[HEAP]->guarded, next_rank()) == 100 + (uint64_t)next_rank());
  OK(pmr_heap_barrier(heaps[HEAP]));
}

enum { FLOOD_BYTES = 4 * MIB };

/* Rank 1 is nearly always inside an access to rank 0. Rank 2 puts words, through the direct entry where it can. */
static int flood(int kind) {
  unsigned char *ones = memset(malloc(FLOOD_BYTES), 1, FLOOD_BYTES);
  int status = PMR_SUCCESS;
  for (unsigned round = 1; status == PMR_SUCCESS; round++) {
    if (round % 16 == 0) status = pmr_quiet(heaps[kind]); /* which reports the requests that were refused */
    else if (rank == 1) status = pmr_put(heaps[kind], boards[kind]->data + 8, ones, FLOOD_BYTES, 0);
    else if (rank == 2) status = access_by(PUT, kind, 0);
    else status = pmr_accumulate(heaps[kind], boards[kind]->data + 8, ones, FLOOD_BYTES / 64, PMR_UINT64, PMR_MAX, 0);
  }
  free(ones);
  return status;
}

static void close_under_a_flood(int kind, int kills) {
  expose(FLOOD_BYTES + 8);
  int64_t pid = rank == VICTIM ? getpid() : 0;
  OK(pmr_allreduce(world, &pid, &pid, 1, PMR_INT64, PMR_SUM));
  meet();
  unsigned char *data = boards[kind]->data;
  int expected = kills ? PMR_ERR_PEER_FAILED : PMR_ERR_REVOKED;
  if (rank == 0) {
    for (size_t at = 0; at <= FLOOD_BYTES; at += FLOOD_BYTES) OK(pmr_wait_until(heaps[kind], data + at, PMR_NE, &(uint8_t){0}, NULL, PMR_UINT8));
    if (kills) CHECK(kill((pid_t)pid, SIGKILL) == 0);
    else OK(pmr_revoke(world));
    double began = seconds_of(CLOCK_MONOTONIC);
    CHECK(pmr_heap_close(heaps[kind]) == expected);
    CHECK(seconds_of(CLOCK_MONOTONIC) - began < 8);
    memset(data, 0, FLOOD_BYTES + 8);
  } else {
    CHECK(flood(kind) == expected);
  }
  meet();
  CHECK(rank != 0 || (data[0] == 0 && memcmp(data, data + 1, FLOOD_BYTES + 7) == 0));
  OK(pmr_shrink(world, &world));
  rank = pmr_rank(world), size = pmr_size(world);
}

SURVIVED(nobody_writes_a_closed_region) {
  for (int kills = 0; kills < 2; kills++)
    for (int kind = PRIVATE; kind < KINDS; kind++) close_under_a_flood(kind, kills);
}
