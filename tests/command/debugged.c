/* A job to debug: each rank adds its share. With the argument "-", rank 0 then passes a wild
 * pointer, and with any other rank 1 aborts. */
#include <pmr.h>
#include <stdio.h>
#include <string.h>

static int add_up(pmr_comm *world, int share) {
  int total = 0;
  int status = pmr_allreduce(world, &share, &total, 1, PMR_INT32, PMR_SUM);
  return status == PMR_SUCCESS ? total : -1;
}

int main(int count, char **words) {
  pmr_comm *world;
  if (pmr_init(&world) != PMR_SUCCESS) return puts(pmr_error_message());
  int rank = pmr_rank(world), total = add_up(world, rank + 1);
  if (count > 1 && strcmp(words[1], "-") == 0) {
    pmr_allreduce(world, rank == 0 ? (void *)64 : &rank, &total, 1, PMR_INT32, PMR_SUM);
  } else if (count > 1 && rank == 1) {
    pmr_abort(world, 7, words[1]);
  }
  printf("rank %d has %d\n", rank, total);
  return pmr_finalize();
}
