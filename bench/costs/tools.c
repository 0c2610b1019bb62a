/* Times short calls on one rank, for comparison between jobs with different tools.
 *
 * Each line of the input asks for a turn. The answer is the seconds for a call of each kind. */
#include "clock.h"
#include "must.h"

enum { CALLS = 6000 };

static pmr_comm *world;
static pmr_window *sent, *received;
static pmr_heap *heap;
static void *place;
static double value, sum;

static void windows(void) {
  for (int i = 0; i < CALLS; i += 4) {
    must(pmr_window_init(received));
    must(pmr_window_post(sent));
    must(pmr_window_wait(received));
    must(pmr_window_wait(sent));
  }
}

static void allreduces(void) {
  for (int i = 0; i < CALLS; i++) must(pmr_allreduce(world, &value, &sum, 1, PMR_FLOAT64, PMR_SUM));
}

static void puts_to_self(void) {
  for (int i = 0; i < CALLS; i++) must(pmr_put(heap, place, &value, sizeof value, 0));
}

static double time_each(void (*calls)(void)) {
  calls(); /* brings the caches back */
  double start = now();
  calls();
  return (now() - start) / CALLS;
}

int main(void) {
  pmr_connection *self;
  must(pmr_init(&world));
  must(pmr_connect(world, 0, 0, 0, &self));
  must(pmr_send_window(self, &value, sizeof value, &sent));
  must(pmr_recv_window(self, &sum, sizeof sum, &received));
  must(pmr_heap_create(world, 1 << 16, &heap));
  must(pmr_heap_zeros(heap, sizeof value, 0, &place));
  while (getchar() == '\n') {
    printf("%.6g %.6g %.6g\n", time_each(windows), time_each(allreduces), time_each(puts_to_self));
    fflush(stdout);
  }
  return pmr_finalize();
}
