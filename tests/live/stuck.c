/* Jobs that hang, or run until they are ended, for `pmr stacks` and `pmr top` to look at. */
#include "../c/check.h"

#include <pthread.h>
#include <signal.h>

enum { HUGE_BYTES = 20 << 20 }; /* more than a pool takes */

static char bytes[8], huge[HUGE_BYTES];

static void stay(void) {
  for (;;) pause();
}

/* The ranks receive from the next before they send to the one before. */
CASE(ring) { OK(pmr_recv(world, bytes, 8, (rank + 1) % size, 7, NULL)); }

/* Each rank sends with another tag than its peer wants. The world's ranks are reversed in the communicator. */
CASE(wrong_tags) {
  pmr_comm *reversed;
  OK(pmr_split(world, 0, -rank, &reversed));
  OK(pmr_send(reversed, bytes, 8, rank, 8 + rank));
  OK(rank == 0 ? pmr_recv(reversed, bytes, 8, rank, 7, NULL) : pmr_probe(reversed, PMR_ANY_SOURCE, 7, NULL));
}

/* Each receive ends too soon to be described. */
CASE(moving) {
  for (;; usleep(1000)) {
    OK(pmr_send(world, bytes, 8, rank, 0));
    OK(pmr_recv(world, bytes, 8, rank, 0, NULL));
  }
}

/* Once a line comes, rank 0 ends the wait of the others. */
CASE(late_for_a_barrier) {
  if (rank == 0) CHECK(getchar() == '\n');
  OK(pmr_barrier(world));
}

CASE(barrier_against_receive) {
  OK(pmr_barrier(world));
  OK(rank == 0 ? pmr_recv(world, bytes, 8, 1, 7, NULL) : pmr_barrier(world));
}

BARE_CASE(late_for_init) {
  if (strcmp(getenv("PMR_RANK"), "1") == 0) stay();
  join();
}

/* The last rank stops once the one before it has a way to its heap, and rank 0 ends. */
CASE(stopped) {
  pmr_heap *heap;
  void *place;
  OK(pmr_heap_create(world, 4096, &heap));
  OK(pmr_heap_alloc(heap, 8, 8, &place));
  OK(pmr_barrier(world));
  if (rank == size - 1) raise(SIGSTOP);
  while (rank != 0) {
    OK(pmr_get(heap, bytes, place, 8, size - 1));
    usleep(10000);
  }
}

CASE(crossed_locks) {
  pmr_heap *heap;
  void *lock;
  OK(pmr_heap_create(world, 4096, &heap));
  OK(pmr_heap_zeros(heap, 8, 8, &lock));
  OK(pmr_heap_barrier(heap));
  OK(pmr_lock(heap, lock, rank));
  OK(pmr_barrier(world));
  OK(pmr_lock(heap, lock, 1 - rank));
}

enum { WINDOW, EXCHANGE, HALO, ALLREDUCE, PERSISTENT, RECEIVE, PROBE, ANY, SEND, UNTIL, LOCK, AGREE, TEST, THREADS, FINALIZE, IDLE };

static void *receive_with_tag_2(void *pair) {
  OK(pmr_recv(pair, huge, 8, 1, 2, NULL));
  return NULL;
}

/* The idle rank helps to make what the wait needs, and is rank 1 of the pair. */
static void wait_in(int kind, pmr_comm *pair) {
  static double line[6];
  pmr_connection *link;
  pmr_exchange *exchange = NULL;
  pmr_heap *heap = NULL;
  pmr_request *requests[2];
  void *word = NULL;
  if (kind == HALO) {
    pmr_array array = {.size = sizeof array, .data = line, .type = PMR_FLOAT64, .dimensions = 1, .shape = &(int64_t){6}};
    OK(pmr_cart(pair, 1, &(int){2}, &(int){0}, &pair));
    OK(pmr_halo(pair, &array, 1, &(pmr_halo_options){.size = sizeof(pmr_halo_options), .width = 1}, &exchange));
  } else if (kind == PERSISTENT) {
    OK(pmr_persistent_allreduce(pair, line, line + 1, 1, PMR_FLOAT64, PMR_SUM, &exchange));
  } else if (kind == UNTIL || kind == LOCK) {
    OK(pmr_heap_create(pair, 4096, &heap));
    OK(pmr_heap_zeros(heap, 8, 8, &word));
    OK(pmr_heap_barrier(heap));
    if (kind == LOCK && rank == IDLE) OK(pmr_lock(heap, word, 1));
    OK(pmr_barrier(pair));
  }
  if (rank == IDLE) return;

  OK(pmr_connect(pair, 1, 3, 4, &link));
  pmr_window *window = receiver(link, bytes, 8);
  pthread_t other;
  switch (kind) {
  case WINDOW: complete(window); break;
  case EXCHANGE: OK(pmr_exchange_create(&window, 1, &exchange)); /* fall through */
  case HALO:
  case PERSISTENT: OK(pmr_exchange_run(exchange)); break;
  case ALLREDUCE: OK(pmr_allreduce(pair, line, line + 1, 1, PMR_FLOAT64, PMR_SUM)); break;
  case THREADS: CHECK(pthread_create(&other, NULL, receive_with_tag_2, pair) == 0); /* fall through */
  case RECEIVE: OK(pmr_recv(pair, bytes, 8, 1, 1, NULL)); break;
  case PROBE: OK(pmr_probe(pair, PMR_ANY_SOURCE, 5, NULL)); break;
  case ANY:
    for (int i = 0; i < 2; i++) OK(pmr_irecv(pair, bytes + i, 1, 1, i, &requests[i]));
    OK(pmr_wait_any(requests, 2, &(size_t){0}, NULL));
    break;
  case SEND: OK(pmr_send(pair, huge, HUGE_BYTES, 1, 6)); break;
  case UNTIL: OK(pmr_wait_until(heap, word, PMR_EQ, &(int64_t){9}, NULL, PMR_INT64)); break;
  case LOCK: OK(pmr_lock(heap, word, 1)); break;
  case AGREE: OK(pmr_agree(pair, &(int){1})); break;
  case TEST:
    OK(pmr_window_post(window));
    for (int done = 0; !done; usleep(1000)) OK(pmr_window_test(window, &done));
    break;
  case FINALIZE: OK(pmr_isend(pair, huge, HUGE_BYTES, 1, 6, requests)); OK(pmr_finalize());
  }
}

/* Each rank waits for the last in the way that its number stands for. */
CASE(every_wait) {
  CHECK(size == IDLE + 1);
  for (int kind = 0; kind < IDLE; kind++) {
    pmr_comm *pair;
    if (rank != kind && rank != IDLE) continue;
    OK(pmr_comm_subset(world, kind, IDLE - kind, 2, &pair));
    wait_in(kind, pair);
  }
  CHECK(rank == IDLE);
  stay();
}

/* Rank 0 sends 1000 bytes after each sleep, for which rank 1 waits. */
CASE(paced) {
  for (;;) {
    if (rank == 0) usleep(2000);
    OK(rank == 0 ? pmr_send(world, huge, 1000, 1, 0) : pmr_recv(world, huge, 1000, 0, 0, NULL));
  }
}

static void work(double seconds) {
  for (double end = seconds_of(CLOCK_MONOTONIC) + seconds; seconds_of(CLOCK_MONOTONIC) < end;) continue;
}

/* Rank 0 works for 10 microseconds before each round, and rank 1 for 2, so no wait leaves the direct entry. Now
 * and then they print the time and how much of it they have spent in the round's calls. */
CASE(short_waits) {
  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *send = sender(link, bytes, 8), *receive = receiver(link, huge, 8);
  double inside = 0;
  for (long round = 0;; round++) {
    work(rank == 0 ? 10e-6 : 2e-6);
    double began = seconds_of(CLOCK_MONOTONIC);
    if (round % 3 == 0) {
      complete(send);
      complete(receive);
    } else if (round % 3 == 1) {
      OK(pmr_barrier(world));
    } else {
      OK(pmr_send(world, bytes, 8, 1 - rank, 0));
      OK(pmr_recv(world, bytes, 8, 1 - rank, 0, NULL));
    }
    inside += seconds_of(CLOCK_MONOTONIC) - began;
    if (round % 1000 == 0) {
      printf("%d %f %f\n", rank, began, inside);
      fflush(stdout);
    }
  }
}

CASE(alone) {
  pmr_window *window = receiver(connect_to(0, 0), bytes, 8);
  complete(window);
}

/* Each wait spins in the direct entry for as long as that allows, and then times out at once. */
CASE(spins) {
  pmr_window *window = receiver(connect_to(0, 0), bytes, 8);
  OK(pmr_comm_set_timeout(world, 0));
  OK(pmr_window_post(window));
  puts("spinning");
  fflush(stdout);
  for (;;) CHECK(pmr_window_wait(window) == PMR_ERR_TIMEOUT);
}
