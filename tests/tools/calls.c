/* Makes calls for tools to see. A comment names each that a test looks for. */
#define _POSIX_C_SOURCE 200809L
#include <pmr.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int add_and_call(const void *in, void *inout, size_t count, void *other) {
  for (size_t i = 0; i < count; i++) ((int *)inout)[i] += ((const int *)in)[i];
  return pmr_revoke(other) != PMR_SUCCESS; /* site: pmr_revoke */
}

int main(void) {
  pmr_comm *world, *other;
  if (pmr_init(&world) != PMR_SUCCESS) { /* site: pmr_init */
    fprintf(stderr, "%s\n", pmr_error_message());
    return 3;
  }
  int total = pmr_rank(world) + 1;
  for (int round = 0; round < 3; round++) pmr_barrier(world); /* site: pmr_barrier */
  pmr_allreduce(world, &total, &total, 1, PMR_INT32, PMR_SUM); /* site: pmr_allreduce */
  fprintf(stderr, "total %d\n", total);
  if (pmr_broadcast(world, &total, 1, PMR_INT32, 0) != PMR_SUCCESS) /* site: pmr_broadcast */
    fprintf(stderr, "%s\n", pmr_error_message());

  pmr_split_host(world, &other); /* site: pmr_split_host */
  pmr_barrier(world);
  pmr_array one = {.size = sizeof one, .data = &total, .type = PMR_INT32};
  pmr_allreduce_function(world, &one, &one, add_and_call, other); /* site: pmr_allreduce_function */

  if (fork() == 0) exit(pmr_barrier(world) != PMR_ERR_FORKED);
  int status;
  return wait(&status) < 0 || status != 0;
}
