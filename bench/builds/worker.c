/* Times short calls on two ranks, a block at a time, as compare_builds.py orders.
 *
 * Usage: worker FIFO_OF_RANK_0 FIFO_OF_RANK_1. An order is a line "ROW ITERATIONS", and rank 0
 * answers with the seconds for an iteration. Between blocks the ranks sleep in a read. */
#include <string.h>

#include "clock.h"
#include "must.h"

static pmr_comm *world;
static pmr_exchange *halo;
static pmr_heap *heap;
static int rank;
static int64_t step, edges[2], ghosts[2], additions;
static struct {
  _Alignas(64) int64_t slot, counter;
  _Alignas(64) uint64_t lock;
} *shared;

static void expect(int64_t found, int64_t wanted) {
  if (found == wanted) return;
  fprintf(stderr, "rank %d found %lld in place of %lld\n", rank, (long long)found, (long long)wanted);
  _Exit(1);
}

static void exchange(void) {
  edges[0] = edges[1] = step;
  must(pmr_exchange_run(halo));
  expect(ghosts[0] + ghosts[1], 2 * step);
}

static void allreduce(void) {
  int64_t sum;
  must(pmr_allreduce(world, &step, &sum, 1, PMR_INT64, PMR_SUM));
  expect(sum, 2 * step);
}

static void tagged_pingpong(void) {
  int64_t letter;
  if (rank == 0) must(pmr_send(world, &step, sizeof step, 1, 0));
  must(pmr_recv(world, &letter, sizeof letter, 1 - rank, 0, NULL));
  if (rank == 1) must(pmr_send(world, &letter, sizeof letter, 0, 0));
  expect(letter, step);
}

static void put_and_get(void) {
  int64_t back;
  must(pmr_put(heap, &shared->slot, &step, sizeof step, 1 - rank));
  must(pmr_quiet(heap));
  must(pmr_get(heap, &back, &shared->slot, sizeof back, 1 - rank));
  expect(back, step);
}

static void fetch_add(void) {
  int64_t one = 1, old;
  must(pmr_fetch_add(heap, &shared->counter, &one, &old, PMR_INT64, 1 - rank));
  expect(old, additions++);
}

static void lock(void) {
  must(pmr_lock(heap, &shared->lock, 1 - rank));
  must(pmr_unlock(heap, &shared->lock, 1 - rank));
}

static const struct {
  const char *name;
  void (*once)(void);
} rows[] = {{"halo", exchange},           {"allreduce", allreduce}, {"tagged-pingpong", tagged_pingpong},
            {"put-and-get", put_and_get}, {"fetch-add", fetch_add}, {"lock", lock}};

static double time_each(void (*once)(void), long iterations) {
  must(pmr_barrier(world));
  double start = now();
  for (long i = 0; i < iterations; i++, step++) once();
  return (now() - start) / (double)iterations;
}

static void set_up(void) {
  pmr_window *windows[4];
  must(pmr_init(&world));
  rank = pmr_rank(world);
  for (int side = 0; side < 2; side++) {
    pmr_connection *link;
    must(pmr_connect(world, 1 - rank, side, 1 - side, &link));
    must(pmr_recv_window(link, &ghosts[side], sizeof *ghosts, &windows[side]));
    must(pmr_send_window(link, &edges[side], sizeof *edges, &windows[2 + side]));
  }
  must(pmr_exchange_create(windows, 4, &halo));
  void *block;
  must(pmr_heap_create(world, 1 << 16, &heap));
  must(pmr_heap_zeros(heap, sizeof *shared, 64, &block));
  shared = block;
}

int main(int argc, char **argv) {
  set_up();
  FILE *orders = argc == 3 && pmr_size(world) == 2 ? fopen(argv[1 + rank], "r") : NULL;
  must_hold(orders != NULL, "the orders");
  char name[32];
  for (long iterations; fscanf(orders, "%31s %ld", name, &iterations) == 2 && iterations > 0;) {
    size_t k = 0;
    while (strcmp(rows[k].name, name) != 0) must_hold(++k < sizeof rows / sizeof *rows, name);
    time_each(rows[k].once, iterations / 8 + 1); /* brings the caches back */
    double each = time_each(rows[k].once, iterations);
    must(pmr_barrier(world));
    if (rank == 0) printf("%.6g\n", each);
    fflush(stdout);
  }
  must(pmr_finalize());
  return 0;
}
