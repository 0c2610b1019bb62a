/* The shortest job that shows that its ranks have met. start_mpi.c is its twin. */
#include "must.h"

int main(void) {
  pmr_comm *world;
  int32_t one = 1, ranks;
  must(pmr_init(&world));
  must(pmr_allreduce(world, &one, &ranks, 1, PMR_INT32, PMR_SUM));
  must(pmr_finalize());
  return ranks != 2;
}
