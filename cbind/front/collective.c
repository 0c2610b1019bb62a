/* Allreduce and barrier. */
#include "float_mode.h"
#include "front.h"

static int resume(pmr_comm *comm) {
  return front_call(&(core_call){.kind = CORE_RESUME_COLLECTIVE, .handle = (uintptr_t)comm});
}

int pmr_allreduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op) {
  return front_call(&(core_call){.kind = CORE_ALLREDUCE, .handle = (uintptr_t)comm, .in = in, .out = out, .op = (int)op});
}

int pmr_allreduce_function(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function,
                           void *context) {
  if (!function) return front_null(__func__, "function");
  return front_call(&(core_call){.kind = CORE_ALLREDUCE, .handle = (uintptr_t)comm, .in = in, .out = out,
                                 .function = function, .context = (uintptr_t)context});
}

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int allreduce_slowly(pmr_comm *comm, const core_reduction *reduction, long outcome) {
  if (outcome == CORE_STARTED) return resume(comm);
  int64_t shape = (int64_t)reduction->count;
  pmr_array in = front_flat_array(reduction->in, &shape, (pmr_type)reduction->type);
  pmr_array out = front_flat_array(reduction->out, &shape, (pmr_type)reduction->type);
  return pmr_allreduce_array(comm, &in, &out, (pmr_op)reduction->op);
}

int pmr_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  core_reduction reduction = {in, out, count, type, op};
  float_mode mode = float_mode_enter();
  long outcome = front_try(front_direct.collective, comm, (uintptr_t)&reduction, 0);
  if (!float_mode_is_default(mode)) float_mode_set(mode);
  return outcome == CORE_DONE ? PMR_SUCCESS : allreduce_slowly(comm, &reduction, outcome);
}

int pmr_barrier(pmr_comm *comm) {
  long outcome = front_try(front_direct.collective, comm, 0, 0);
  if (outcome == CORE_DONE) return PMR_SUCCESS;
  if (outcome == CORE_STARTED) return resume(comm);
  return front_call(&(core_call){.kind = CORE_BARRIER, .handle = (uintptr_t)comm});
}
