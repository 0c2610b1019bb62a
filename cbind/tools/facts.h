/* What each call of pmr_calls.h means to a tool that looks on. A call that is missing here fails the build. */
#ifndef PMR_FACTS_H
#define PMR_FACTS_H

#include "pmr_tool.h"

/* From CALL_INITS on, the handle is a window or an exchange. */
typedef enum call_role {
  CALL_PLAIN,
  CALL_JOINS,
  CALL_SWITCHES,
  CALL_FINALIZES,
  CALL_FREES_COMM,
  CALL_MAKES,
  CALL_FREES,
  CALL_INITS,
  CALL_POSTS,
  CALL_RUNS,
  CALL_TESTS,
  CALL_WAITS
} call_role;

typedef struct call_facts {
  pmr_call call;
  call_role role;
  const void *handle; /* that the call is on, or NULL */
  const void *made;   /* a new window or exchange */
  uint64_t bytes;     /* as far as the arguments tell; for a new persistent allreduce, those of each run */
  int peer;           /* the other rank or the root, by its number in the handle's communicator; or negative */
  short done;         /* 0 if a test has found nothing */
  short on;           /* the argument of pmr_set_profiling */
} call_facts;

static inline uint64_t type_bytes(pmr_type type) {
  static const uint8_t bytes[] = {
      [PMR_BYTES] = 1,  [PMR_BOOL] = 1,    [PMR_INT8] = 1,    [PMR_INT16] = 2,     [PMR_INT32] = 4,
      [PMR_INT64] = 8,  [PMR_UINT8] = 1,   [PMR_UINT16] = 2,  [PMR_UINT32] = 4,    [PMR_UINT64] = 8,
      [PMR_FLOAT16] = 2, [PMR_FLOAT32] = 4, [PMR_FLOAT64] = 8, [PMR_COMPLEX64] = 8, [PMR_COMPLEX128] = 16};
  return (unsigned)type < sizeof bytes ? bytes[type] : 0;
}

static inline uint64_t array_bytes(const pmr_array *array) {
  if (!array) return 0;
  uint64_t bytes = array->element_bytes ? array->element_bytes : type_bytes((pmr_type)array->type);
  for (size_t axis = 0; axis < array->dimensions; axis++) bytes *= (uint64_t)array->shape[axis];
  return bytes;
}

static inline size_t rank_count(const pmr_comm *comm) {
  int size = pmr_size(comm);
  return size > 0 ? (size_t)size : 0;
}

static inline uint64_t sum_of(const size_t *counts, size_t length) {
  uint64_t sum = 0;
  for (size_t i = 0; i < length; i++) sum += counts[i];
  return sum;
}

/* Each gives observe.h a prelude, a role, a handle, and an expression that fills in `facts` after a success. */
#define ROLE_AND(role, handle, learn) OTHER, CALL_##role, handle, learn
#define ROLE(role, handle) ROLE_AND(role, handle, 0)
#define ON(handle) ROLE(PLAIN, handle)
#define MOVES(handle, length) ROLE_AND(PLAIN, handle, facts.bytes = (length))
#define WITH(handle, other, length) \
  ROLE_AND(PLAIN, handle, (facts.peer = (other), facts.bytes = facts.peer == PMR_NULL_RANK ? 0 : (length)))
#define MAKES(handle, fresh, length) ROLE_AND(MAKES, handle, (facts.made = (fresh), facts.bytes = (length)))
#define RECEIVES(handle, ended) \
  RECEIVE, CALL_PLAIN, handle, (facts.done = (ended)) && (facts.peer = status->source, facts.bytes = status->bytes)

#define FACTS_init ROLE(JOINS, NULL)
#define FACTS_comm_from_callbacks ROLE(JOINS, NULL)
#define FACTS_pair_connect ROLE(JOINS, NULL)
#define FACTS_set_profiling ROLE_AND(SWITCHES, NULL, facts.on = on != 0)
#define FACTS_finalize ROLE(FINALIZES, NULL)
#define FACTS_abort ON(comm)
#define FACTS_comm_free ROLE(FREES_COMM, comm)
#define FACTS_split ON(comm)
#define FACTS_split_host ON(comm)
#define FACTS_cart ON(comm)
#define FACTS_connect WITH(comm, peer, 0)
#define FACTS_connection_free ON(connection)
#define FACTS_send_window MAKES(connection, *window, 0)
#define FACTS_recv_window MAKES(connection, *window, 0)
#define FACTS_send_window_array MAKES(connection, *window, 0)
#define FACTS_recv_window_array MAKES(connection, *window, 0)
#define FACTS_send_window_alloc MAKES(connection, *window, 0)
#define FACTS_recv_window_alloc MAKES(connection, *window, 0)
#define FACTS_window_init ROLE(INITS, window)
#define FACTS_window_post ROLE(POSTS, window)
#define FACTS_window_post_bytes ROLE_AND(POSTS, window, facts.bytes = bytes)
#define FACTS_window_test ROLE_AND(TESTS, window, facts.done = *done)
#define FACTS_window_wait ROLE(WAITS, window)
#define FACTS_window_free ROLE(FREES, window)
#define FACTS_exchange_create MAKES(NULL, *exchange, 0)
#define FACTS_exchange_start ROLE(POSTS, exchange)
#define FACTS_exchange_test ROLE_AND(TESTS, exchange, facts.done = *done)
#define FACTS_exchange_wait ROLE(WAITS, exchange)
#define FACTS_exchange_run ROLE(RUNS, exchange)
#define FACTS_exchange_free ROLE(FREES, exchange)
#define FACTS_halo MAKES(grid, *halo, 0)
#define FACTS_halo_start ROLE(POSTS, halo)
#define FACTS_halo_run ROLE(RUNS, halo)
#define FACTS_allreduce MOVES(comm, count * type_bytes(type))
#define FACTS_allreduce_array MOVES(comm, array_bytes(in))
#define FACTS_allreduce_function MOVES(comm, array_bytes(in))
#define FACTS_persistent_allreduce MAKES(comm, *exchange, count * type_bytes(type))
#define FACTS_persistent_allreduce_array MAKES(comm, *exchange, array_bytes(in))
#define FACTS_barrier ON(comm)
#define FACTS_exact_sum MOVES(comm, count * type_bytes(type))
#define FACTS_exact_sum_array MOVES(comm, array_bytes(in))
#define FACTS_broadcast WITH(comm, root, count * type_bytes(type))
#define FACTS_broadcast_array WITH(comm, root, array_bytes(array))
#define FACTS_reduce WITH(comm, root, count * type_bytes(type))
#define FACTS_reduce_array WITH(comm, root, array_bytes(in))
#define FACTS_reduce_with WITH(comm, root, array_bytes(in))
#define FACTS_scan MOVES(comm, count * type_bytes(type))
#define FACTS_scan_array MOVES(comm, array_bytes(in))
#define FACTS_scan_with MOVES(comm, array_bytes(in))
#define FACTS_exscan MOVES(comm, count * type_bytes(type))
#define FACTS_exscan_array MOVES(comm, array_bytes(in))
#define FACTS_exscan_with MOVES(comm, array_bytes(in))
#define FACTS_minloc MOVES(comm, count * type_bytes(type))
#define FACTS_maxloc MOVES(comm, count * type_bytes(type))
#define FACTS_minloc_array MOVES(comm, array_bytes(values))
#define FACTS_maxloc_array MOVES(comm, array_bytes(values))
#define FACTS_gather WITH(comm, root, count * type_bytes(type))
#define FACTS_allgather MOVES(comm, count * type_bytes(type))
#define FACTS_scatter WITH(comm, root, count * type_bytes(type))
#define FACTS_alltoall MOVES(comm, count * type_bytes(type) * rank_count(comm))
#define FACTS_gather_array WITH(comm, root, array_bytes(in))
#define FACTS_allgather_array MOVES(comm, array_bytes(in))
#define FACTS_scatter_array WITH(comm, root, array_bytes(out))
#define FACTS_alltoall_array MOVES(comm, array_bytes(in))
#define FACTS_gatherv WITH(comm, root, count * type_bytes(type))
#define FACTS_allgatherv MOVES(comm, count * type_bytes(type))
#define FACTS_scatterv WITH(comm, root, count * type_bytes(type))
#define FACTS_alltoallv MOVES(comm, sum_of(in_counts, rank_count(comm)) * type_bytes(type))
#define FACTS_gatherv_array WITH(comm, root, array_bytes(in))
#define FACTS_allgatherv_array MOVES(comm, array_bytes(in))
#define FACTS_scatterv_array WITH(comm, root, array_bytes(out))
#define FACTS_alltoallv_array MOVES(comm, array_bytes(in))
#define FACTS_send WITH(comm, dest, bytes)
#define FACTS_recv RECEIVES(comm, 1)
#define FACTS_send_array WITH(comm, dest, array_bytes(array))
#define FACTS_recv_array RECEIVES(comm, 1)
#define FACTS_isend WITH(comm, dest, bytes)
#define FACTS_irecv WITH(comm, source, 0)
#define FACTS_isend_array WITH(comm, dest, array_bytes(array))
#define FACTS_irecv_array WITH(comm, source, 0)
#define FACTS_probe WITH(comm, source, 0)
#define FACTS_iprobe ROLE_AND(PLAIN, comm, (facts.peer = source, facts.done = *found))
#define FACTS_request_wait RECEIVES(request, 1)
#define FACTS_request_test RECEIVES(request, *done)
#define FACTS_wait_any RECEIVES(NULL, 1)
#define FACTS_request_free ON(request)
#define FACTS_shared_alloc ON(host)
#define FACTS_heap_create ON(comm)
#define FACTS_region_create ON(comm)
#define FACTS_heap_close ON(heap)
#define FACTS_heap_alloc ON(heap)
#define FACTS_heap_zeros ON(heap)
#define FACTS_heap_realloc ON(heap)
#define FACTS_heap_free ON(heap)
#define FACTS_heap_barrier ON(heap)
#define FACTS_put WITH(heap, rank, bytes)
#define FACTS_get WITH(heap, rank, bytes)
#define FACTS_iput WITH(heap, rank, bytes)
#define FACTS_iget WITH(heap, rank, bytes)
#define FACTS_put_array WITH(heap, rank, array_bytes(place))
#define FACTS_get_array WITH(heap, rank, array_bytes(place))
#define FACTS_iput_array WITH(heap, rank, array_bytes(place))
#define FACTS_iget_array WITH(heap, rank, array_bytes(place))
#define FACTS_put_signal WITH(heap, rank, bytes)
#define FACTS_put_signal_array WITH(heap, rank, array_bytes(place))
#define FACTS_accumulate WITH(heap, rank, count * type_bytes(type))
#define FACTS_accumulate_array WITH(heap, rank, array_bytes(place))
#define FACTS_fetch WITH(heap, rank, type_bytes(type))
#define FACTS_set WITH(heap, rank, type_bytes(type))
#define FACTS_add WITH(heap, rank, type_bytes(type))
#define FACTS_swap WITH(heap, rank, type_bytes(type))
#define FACTS_fetch_add WITH(heap, rank, type_bytes(type))
#define FACTS_fetch_and WITH(heap, rank, type_bytes(type))
#define FACTS_fetch_or WITH(heap, rank, type_bytes(type))
#define FACTS_fetch_xor WITH(heap, rank, type_bytes(type))
#define FACTS_compare_swap WITH(heap, rank, type_bytes(type))
#define FACTS_fence ON(heap)
#define FACTS_quiet ON(heap)
#define FACTS_wait_until ON(heap)
#define FACTS_test_until ROLE_AND(PLAIN, heap, facts.done = *done)
#define FACTS_wait_until_any ON(heap)
#define FACTS_test_until_any ROLE_AND(PLAIN, heap, facts.done = *index < count)
#define FACTS_lock WITH(heap, rank, 0)
#define FACTS_try_lock ROLE_AND(PLAIN, heap, (facts.peer = rank, facts.done = *locked))
#define FACTS_unlock WITH(heap, rank, 0)
#define FACTS_revoke ON(comm)
#define FACTS_agree ON(comm)
#define FACTS_shrink ON(comm)
#define FACTS_acknowledge ON(comm)
#define FACTS_end_job ON(comm)
#define FACTS_comm_subset ON(comm)
#define FACTS_finalize_callbacks ON(NULL)

#endif
