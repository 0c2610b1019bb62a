/* Collectives. */
#include "../gocore/collective.h"
#include "float_mode.h"
#include "bare.h"

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int slowly(pmr_comm *comm, int kind, const core_collective *what, const pmr_array *in,
                                            const pmr_array *out, long outcome) {
  return front_call(&(core_call){.kind = outcome == CORE_STARTED ? CORE_RESUME_COLLECTIVE : CORE_COLLECTIVE,
                                 .handle = (uintptr_t)comm, .op = kind, .data = what, .in = in, .out = out});
}

ALWAYS_INLINE long try_directly(pmr_comm *comm, int kind, const core_collective *what) {
  if (kind != CORE_DO_ALLREDUCE && (kind < CORE_DO_REDUCE || kind > CORE_DO_EXSCAN)) /* the rest do no arithmetic on floats */
    return front_try(front_direct.collective, comm, (uintptr_t)what, (uintptr_t)kind);
  float_mode mode = float_mode_enter();
  long outcome = front_try(front_direct.collective, comm, (uintptr_t)what, (uintptr_t)kind);
  if (!float_mode_is_default(mode)) float_mode_set(mode);
  return outcome;
}

ALWAYS_INLINE int on_buffers(pmr_comm *comm, int kind, const core_collective *what) {
  long outcome = try_directly(comm, kind, what);
  return outcome == CORE_DONE ? PMR_SUCCESS : slowly(comm, kind, what, NULL, NULL, outcome);
}

/* Counts the elements of an array that is contiguous and in this machine's byte order, which is
 * little-endian wherever there is a direct entry. Any other is left to the core, with its errors. */
static inline int is_flat(const pmr_array *array, size_t *count) {
  if (array->size < sizeof *array || (uint32_t)array->byte_order > PMR_LITTLE_ENDIAN || array->element_bytes > UINT16_MAX ||
      array->dimensions > 64 || (array->dimensions > 0 && !array->shape))
    return 0;
  static const uint8_t type_bytes[] = {1, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};
  if ((uint32_t)array->type >= sizeof type_bytes) return 0;
  uint64_t element = array->element_bytes ? array->element_bytes : type_bytes[array->type], elements = 1;
  for (size_t axis = array->dimensions; axis-- > 0;) {
    uint64_t extent = (uint64_t)array->shape[axis];
    if (array->strides && extent != 1 && (uint64_t)array->strides[axis] != elements * element) return 0;
    if ((extent | elements) > UINT32_MAX) return 0;
    elements *= extent;
  }
  *count = elements;
  return 1;
}

static inline int flatten(int kind, const pmr_array *in, const pmr_array *out, core_collective *what) {
  const pmr_array *typed = in ? in : out;
  if (!typed || (in && !is_flat(in, &what->in_count)) || (out && !is_flat(out, &what->out_count))) return 0;
  what->in = in ? in->data : NULL;
  what->out = out ? out->data : NULL;
  what->type = (uint32_t)typed->type;
  what->element_bytes = (uint16_t)typed->element_bytes;
  if (!in || !out) return 1;
  if (kind == CORE_DO_MINLOC || kind == CORE_DO_MAXLOC) return out->type == PMR_INT64 && (out->element_bytes | 8) == 8;
  return in->type == out->type && in->element_bytes == out->element_bytes && in->element_id == out->element_id;
}

ALWAYS_INLINE int on_arrays(pmr_comm *comm, int kind, const pmr_array *in, const pmr_array *out, core_collective *what) {
  what->of_arrays = 1;
  long outcome = flatten(kind, in, out, what) ? try_directly(comm, kind, what) : CORE_DECLINED;
  return outcome == CORE_DONE ? PMR_SUCCESS : slowly(comm, kind, what, in, out, outcome);
}

static int with_function(const char *name, pmr_comm *comm, int kind, const pmr_array *in, const pmr_array *out,
                         pmr_reduce_function *function, void *context, int root) {
  if (!function) return front_null(name, "function");
  return front_call(&(core_call){.kind = CORE_COLLECTIVE, .handle = (uintptr_t)comm, .op = kind, .in = in, .out = out,
                                 .data = &(core_collective){.root = root, .of_arrays = 1},
                                 .function = function, .context = (uintptr_t)context});
}

ALWAYS_INLINE int evenly(pmr_comm *comm, int kind, const void *in, void *out, size_t count, pmr_type type, pmr_op op, int root) {
  return on_buffers(comm, kind, &(core_collective){in, out, count, count, .type = type, .op = op, .root = root});
}

static int persist(const char *name, pmr_comm *comm, const pmr_array *in, const pmr_array *out, const core_collective *what,
                   pmr_exchange **exchange) {
  if (!exchange) return front_null(name, "exchange");
  core_call call = {.kind = CORE_COLLECTIVE, .handle = (uintptr_t)comm, .op = CORE_DO_PERSISTENT, .data = what, .in = in, .out = out};
  int status = front_call(&call);
  *exchange = (pmr_exchange *)call.result;
  return status;
}

int pmr_barrier(pmr_comm *comm) {
  static const core_collective nothing;
  return on_buffers(comm, CORE_DO_BARRIER, &nothing);
}

int pmr_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  return evenly(comm, CORE_DO_ALLREDUCE, in, out, count, type, op, 0);
}

int pmr_allreduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op) {
  return on_arrays(comm, CORE_DO_ALLREDUCE, in, out, &(core_collective){.op = op});
}

int pmr_allreduce_function(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function,
                           void *context) {
  return with_function(__func__, comm, CORE_DO_ALLREDUCE, in, out, function, context, 0);
}

int pmr_persistent_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op,
                             pmr_exchange **exchange) {
  return persist(__func__, comm, NULL, NULL, &(core_collective){in, out, count, count, .type = type, .op = op}, exchange);
}

int pmr_persistent_allreduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op,
                                   pmr_exchange **exchange) {
  return persist(__func__, comm, in, out, &(core_collective){.op = op, .of_arrays = 1}, exchange);
}

int pmr_broadcast(pmr_comm *comm, void *buffer, size_t count, pmr_type type, int root) {
  return evenly(comm, CORE_DO_BROADCAST, buffer, buffer, count, type, 0, root);
}

int pmr_broadcast_array(pmr_comm *comm, const pmr_array *array, int root) {
  return on_arrays(comm, CORE_DO_BROADCAST, array, array, &(core_collective){.root = root});
}

int pmr_reduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op, int root) {
  return evenly(comm, CORE_DO_REDUCE, in, out, count, type, op, root);
}

int pmr_reduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op, int root) {
  return on_arrays(comm, CORE_DO_REDUCE, in, out, &(core_collective){.op = op, .root = root});
}

int pmr_reduce_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function,
                    void *context, int root) {
  return with_function(__func__, comm, CORE_DO_REDUCE, in, out, function, context, root);
}

int pmr_scan(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  return evenly(comm, CORE_DO_SCAN, in, out, count, type, op, 0);
}

int pmr_scan_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op) {
  return on_arrays(comm, CORE_DO_SCAN, in, out, &(core_collective){.op = op});
}

int pmr_scan_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context) {
  return with_function(__func__, comm, CORE_DO_SCAN, in, out, function, context, 0);
}

int pmr_exscan(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  return evenly(comm, CORE_DO_EXSCAN, in, out, count, type, op, 0);
}

int pmr_exscan_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op) {
  return on_arrays(comm, CORE_DO_EXSCAN, in, out, &(core_collective){.op = op});
}

int pmr_exscan_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context) {
  return with_function(__func__, comm, CORE_DO_EXSCAN, in, out, function, context, 0);
}

int pmr_minloc(pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type) {
  return evenly(comm, CORE_DO_MINLOC, values, locations, count, type, 0, 0);
}

int pmr_minloc_array(pmr_comm *comm, const pmr_array *values, const pmr_array *locations) {
  return on_arrays(comm, CORE_DO_MINLOC, values, locations, &(core_collective){0});
}

int pmr_maxloc(pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type) {
  return evenly(comm, CORE_DO_MAXLOC, values, locations, count, type, 0, 0);
}

int pmr_maxloc_array(pmr_comm *comm, const pmr_array *values, const pmr_array *locations) {
  return on_arrays(comm, CORE_DO_MAXLOC, values, locations, &(core_collective){0});
}

int pmr_gather(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root) {
  return evenly(comm, CORE_DO_GATHER, in, out, count, type, 0, root);
}

int pmr_gather_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root) {
  return on_arrays(comm, CORE_DO_GATHER, in, out, &(core_collective){.root = root});
}

int pmr_allgather(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type) {
  return evenly(comm, CORE_DO_ALLGATHER, in, out, count, type, 0, 0);
}

int pmr_allgather_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out) {
  return on_arrays(comm, CORE_DO_ALLGATHER, in, out, &(core_collective){0});
}

int pmr_scatter(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root) {
  return evenly(comm, CORE_DO_SCATTER, in, out, count, type, 0, root);
}

int pmr_scatter_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root) {
  return on_arrays(comm, CORE_DO_SCATTER, in, out, &(core_collective){.root = root});
}

int pmr_alltoall(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type) {
  return evenly(comm, CORE_DO_ALLTOALL, in, out, count, type, 0, 0);
}

int pmr_alltoall_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out) {
  return on_arrays(comm, CORE_DO_ALLTOALL, in, out, &(core_collective){0});
}

int pmr_gatherv(pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type, int root) {
  return on_buffers(comm, CORE_DO_GATHERV, &(core_collective){in, out, .in_count = count, .type = type, .out_counts = counts, .root = root});
}

int pmr_gatherv_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts, int root) {
  return on_arrays(comm, CORE_DO_GATHERV, in, out, &(core_collective){.out_counts = counts, .root = root});
}

int pmr_allgatherv(pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type) {
  return on_buffers(comm, CORE_DO_ALLGATHERV, &(core_collective){in, out, .in_count = count, .type = type, .out_counts = counts});
}

int pmr_allgatherv_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts) {
  return on_arrays(comm, CORE_DO_ALLGATHERV, in, out, &(core_collective){.out_counts = counts});
}

int pmr_scatterv(pmr_comm *comm, const void *in, const size_t *counts, void *out, size_t count, pmr_type type, int root) {
  return on_buffers(comm, CORE_DO_SCATTERV, &(core_collective){in, out, .out_count = count, .type = type, .in_counts = counts, .root = root});
}

int pmr_scatterv_array(pmr_comm *comm, const pmr_array *in, const size_t *counts, const pmr_array *out, int root) {
  return on_arrays(comm, CORE_DO_SCATTERV, in, out, &(core_collective){.in_counts = counts, .root = root});
}

int pmr_alltoallv(pmr_comm *comm, const void *in, const size_t *in_counts, void *out, const size_t *out_counts,
                  pmr_type type) {
  return on_buffers(comm, CORE_DO_ALLTOALLV, &(core_collective){in, out, .type = type, .in_counts = in_counts, .out_counts = out_counts});
}

int pmr_alltoallv_array(pmr_comm *comm, const pmr_array *in, const size_t *in_counts, const pmr_array *out,
                        const size_t *out_counts) {
  return on_arrays(comm, CORE_DO_ALLTOALLV, in, out, &(core_collective){.in_counts = in_counts, .out_counts = out_counts});
}
