/* Exact sums. */
#include "bare.h"

int pmr_exact_sum_array(pmr_comm *comm, const pmr_array *in, double *sum) {
  if (!sum) return front_null(__func__, "sum");
  core_call call = {.kind = CORE_EXACT_SUM, .handle = (uintptr_t)comm, .in = in};
  int status = front_call(&call);
  if (status == PMR_SUCCESS) *sum = call.real;
  return status;
}

int pmr_exact_sum(pmr_comm *comm, const void *in, size_t count, pmr_type type, double *sum) {
  int64_t shape = (int64_t)count;
  pmr_array array = front_flat_array(in, &shape, type);
  return pmr_exact_sum_array(comm, &array, sum);
}
