/* Stands for the reader's program. The rank that SOLVER_KILLS names dies, and with SOLVER_HANGS
 * each waits for the next. */
#include <pmr.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  const char *victim = getenv("SOLVER_KILLS");
  pmr_comm *world;
  int ranks = 1;
  if (pmr_init(&world) || pmr_allreduce(world, &ranks, &ranks, 1, PMR_INT32, PMR_SUM))
    return fprintf(stderr, "%s\n", pmr_error_message()), 1;
  if (getenv("SOLVER_HANGS")) {
    printf("waiting as process %d\n", (int)getpid());
    pmr_recv(world, NULL, 0, (pmr_rank(world) + 1) % ranks, 0, NULL);
  }
  /* Once the victim has heard from all, none has anything left that could fail. */
  if (victim) {
    if (pmr_rank(world) != atoi(victim)) return pmr_send(world, NULL, 0, atoi(victim), 0) || pmr_finalize();
    for (int rank = 1; rank < ranks; rank++) pmr_recv(world, NULL, 0, PMR_ANY_SOURCE, 0, NULL);
    raise(SIGKILL);
  }
  return ranks != pmr_size(world) || pmr_finalize();
}
