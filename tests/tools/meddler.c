/* A tool that changes and answers calls. */
#include <pmr_tool.h>

static int max_for_sum(pmr_tool *tool, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  return pmr_next_allreduce(tool, comm, in, out, count, type, op == PMR_SUM ? PMR_MAX : op);
}

/* One barrier of its own, which no tool sees, and one that the later tools do. */
static int barriers_for_broadcast(pmr_tool *tool, pmr_comm *comm, void *buffer, size_t count, pmr_type type, int root) {
  (void)buffer, (void)count, (void)type, (void)root;
  if (pmr_barrier(comm) != PMR_SUCCESS || pmr_next_barrier(tool, comm) != PMR_SUCCESS) return PMR_ERR_CALLBACK;
  if (pmr_wrap_barrier(tool, NULL) != PMR_ERR_STATE) return PMR_ERR_CALLBACK;
  return pmr_set_error(PMR_ERR_ARGUMENT, "no broadcasts today");
}

static int start(pmr_tool *tool) {
  pmr_wrap_allreduce(tool, max_for_sum);
  return pmr_wrap_broadcast(tool, barriers_for_broadcast);
}

PMR_TOOL(start, NULL);
