/* Passes each rank's number to the next rank, sums the numbers, and checks both. */
#include <pmr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int status) {
  if (status != PMR_SUCCESS) {
    fprintf(stderr, "%s\n", pmr_error_message());
    exit(1);
  }
}

int main(void) {
  pmr_comm *world;
  check(pmr_init(&world));
  int32_t rank = pmr_rank(world), size = pmr_size(world);
  int32_t before = (rank + size - 1) % size, received = -1, sum = -1;

  pmr_connection *next, *previous;
  check(pmr_connect(world, (rank + 1) % size, 0, 1, &next));
  check(pmr_connect(world, before, 1, 0, &previous));
  pmr_window *windows[2];
  check(pmr_recv_window(previous, &received, sizeof received, &windows[0]));
  check(pmr_send_window(next, &rank, sizeof rank, &windows[1]));
  pmr_exchange *exchange;
  check(pmr_exchange_create(windows, 2, &exchange));
  check(pmr_exchange_run(exchange));
  check(pmr_allreduce(world, &received, &sum, 1, PMR_INT32, PMR_SUM));

  if (received != before || sum != size * (size - 1) / 2 || strcmp(pmr_version(), PMR_VERSION) != 0) {
    fprintf(stderr, "rank %d: received %d, sum %d, version %s\n", rank, received, sum, pmr_version());
    return 1;
  }
  if (rank == 0) printf("%d ranks, sum %d\n", size, sum);
  return pmr_finalize();
}
