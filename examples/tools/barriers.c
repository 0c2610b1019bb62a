/* A tool that counts a rank's barriers. */
#include <pmr_tool.h>
#include <stdio.h>
#include <stdlib.h>

static int on_barrier(pmr_tool *tool, pmr_comm *comm) {
  __atomic_add_fetch((long *)tool->context, 1, __ATOMIC_RELAXED);
  return pmr_next_barrier(tool, comm);
}

static int start(pmr_tool *tool) {
  tool->context = calloc(1, sizeof(long));
  if (!tool->context) return pmr_set_error(PMR_ERR_SYSTEM, "out of memory");
  return pmr_wrap_barrier(tool, on_barrier);
}

static void stop(pmr_tool *tool) { printf("tool %d saw %ld barriers\n", (int)tool->position, *(long *)tool->context); }

PMR_TOOL(start, stop);
