/* The calls that a tool can wrap: all that communicate, or make or free a handle. The library's
 * tables and pmr_tool.h are generated from this list, and a tool can generate its wrappers from it.
 *
 * An entry is X(name, (parameters), (arguments)). Each list has a comma before every item, so that
 * `pmr_tool *tool PMR_SPREAD parameters` is right for an empty one too.
 * A call's place in the list is part of the ABI, so new ones go last. */
#ifndef PMR_CALLS_H
#define PMR_CALLS_H

/* Takes the parentheses off a list. */
#define PMR_SPREAD(...) __VA_ARGS__

/* Expands X for each call. */
#define PMR_CALLS(X) \
  X(init, (, pmr_comm **world), (, world)) \
  X(comm_from_callbacks, (, const pmr_host_callbacks *callbacks, pmr_comm **comm), (, callbacks, comm)) \
  X(pair_connect, (, const pmr_pair_request *request, pmr_connection **connection), (, request, connection)) \
  X(set_profiling, (, int on), (, on)) \
  X(finalize, (), ()) \
  X(abort, (, pmr_comm *comm, int status, const char *message), (, comm, status, message)) \
  X(comm_free, (, pmr_comm *comm), (, comm)) \
  X(split, (, pmr_comm *comm, int color, int key, pmr_comm **part), (, comm, color, key, part)) \
  X(split_host, (, pmr_comm *comm, pmr_comm **host), (, comm, host)) \
  X(cart, (, pmr_comm *comm, int axes, const int *dims, const int *periodic, pmr_comm **grid), \
    (, comm, axes, dims, periodic, grid)) \
  X(connect, (, pmr_comm *comm, int peer, int send_id, int recv_id, pmr_connection **connection), \
    (, comm, peer, send_id, recv_id, connection)) \
  X(connection_free, (, pmr_connection *connection), (, connection)) \
  X(send_window, (, pmr_connection *connection, const void *buffer, size_t bytes, pmr_window **window), \
    (, connection, buffer, bytes, window)) \
  X(recv_window, (, pmr_connection *connection, void *buffer, size_t bytes, pmr_window **window), \
    (, connection, buffer, bytes, window)) \
  X(send_window_array, (, pmr_connection *connection, const pmr_array *array, pmr_window **window), \
    (, connection, array, window)) \
  X(recv_window_array, (, pmr_connection *connection, const pmr_array *array, pmr_window **window), \
    (, connection, array, window)) \
  X(send_window_alloc, (, pmr_connection *connection, size_t count, pmr_type type, pmr_window **window), \
    (, connection, count, type, window)) \
  X(recv_window_alloc, (, pmr_connection *connection, size_t count, pmr_type type, pmr_window **window), \
    (, connection, count, type, window)) \
  X(window_init, (, pmr_window *window), (, window)) \
  X(window_post, (, pmr_window *window), (, window)) \
  X(window_post_bytes, (, pmr_window *window, size_t bytes), (, window, bytes)) \
  X(window_test, (, pmr_window *window, int *done), (, window, done)) \
  X(window_wait, (, pmr_window *window), (, window)) \
  X(window_free, (, pmr_window *window), (, window)) \
  X(exchange_create, (, pmr_window *const *windows, size_t count, pmr_exchange **exchange), \
    (, windows, count, exchange)) \
  X(exchange_start, (, pmr_exchange *exchange), (, exchange)) \
  X(exchange_test, (, pmr_exchange *exchange, int *done), (, exchange, done)) \
  X(exchange_wait, (, pmr_exchange *exchange), (, exchange)) \
  X(exchange_run, (, pmr_exchange *exchange), (, exchange)) \
  X(exchange_free, (, pmr_exchange *exchange), (, exchange)) \
  X(halo, (, pmr_comm *grid, const pmr_array *arrays, size_t count, const pmr_halo_options *options, pmr_exchange **halo), \
    (, grid, arrays, count, options, halo)) \
  X(halo_start, (, pmr_exchange *halo, const pmr_array *arrays, size_t count), (, halo, arrays, count)) \
  X(halo_run, (, pmr_exchange *halo, const pmr_array *arrays, size_t count), (, halo, arrays, count)) \
  X(allreduce, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op), \
    (, comm, in, out, count, type, op)) \
  X(allreduce_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op), (, comm, in, out, op)) \
  X(allreduce_function, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context), \
    (, comm, in, out, function, context)) \
  X(persistent_allreduce, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op, pmr_exchange **exchange), \
    (, comm, in, out, count, type, op, exchange)) \
  X(persistent_allreduce_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op, pmr_exchange **exchange), \
    (, comm, in, out, op, exchange)) \
  X(barrier, (, pmr_comm *comm), (, comm)) \
  X(exact_sum, (, pmr_comm *comm, const void *in, size_t count, pmr_type type, double *sum), \
    (, comm, in, count, type, sum)) \
  X(exact_sum_array, (, pmr_comm *comm, const pmr_array *in, double *sum), (, comm, in, sum)) \
  X(broadcast, (, pmr_comm *comm, void *buffer, size_t count, pmr_type type, int root), \
    (, comm, buffer, count, type, root)) \
  X(broadcast_array, (, pmr_comm *comm, const pmr_array *array, int root), (, comm, array, root)) \
  X(reduce, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op, int root), \
    (, comm, in, out, count, type, op, root)) \
  X(reduce_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op, int root), \
    (, comm, in, out, op, root)) \
  X(reduce_with, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context, int root), \
    (, comm, in, out, function, context, root)) \
  X(scan, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op), \
    (, comm, in, out, count, type, op)) \
  X(scan_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op), (, comm, in, out, op)) \
  X(scan_with, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context), \
    (, comm, in, out, function, context)) \
  X(exscan, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op), \
    (, comm, in, out, count, type, op)) \
  X(exscan_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op), (, comm, in, out, op)) \
  X(exscan_with, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context), \
    (, comm, in, out, function, context)) \
  X(minloc, (, pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type), \
    (, comm, values, locations, count, type)) \
  X(maxloc, (, pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type), \
    (, comm, values, locations, count, type)) \
  X(minloc_array, (, pmr_comm *comm, const pmr_array *values, const pmr_array *locations), (, comm, values, locations)) \
  X(maxloc_array, (, pmr_comm *comm, const pmr_array *values, const pmr_array *locations), (, comm, values, locations)) \
  X(gather, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root), \
    (, comm, in, out, count, type, root)) \
  X(allgather, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type), \
    (, comm, in, out, count, type)) \
  X(scatter, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root), \
    (, comm, in, out, count, type, root)) \
  X(alltoall, (, pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type), \
    (, comm, in, out, count, type)) \
  X(gather_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root), (, comm, in, out, root)) \
  X(allgather_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out), (, comm, in, out)) \
  X(scatter_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root), (, comm, in, out, root)) \
  X(alltoall_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out), (, comm, in, out)) \
  X(gatherv, (, pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type, int root), \
    (, comm, in, count, out, counts, type, root)) \
  X(allgatherv, (, pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type), \
    (, comm, in, count, out, counts, type)) \
  X(scatterv, (, pmr_comm *comm, const void *in, const size_t *counts, void *out, size_t count, pmr_type type, int root), \
    (, comm, in, counts, out, count, type, root)) \
  X(alltoallv, (, pmr_comm *comm, const void *in, const size_t *in_counts, void *out, const size_t *out_counts, pmr_type type), \
    (, comm, in, in_counts, out, out_counts, type)) \
  X(gatherv_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts, int root), \
    (, comm, in, out, counts, root)) \
  X(allgatherv_array, (, pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts), \
    (, comm, in, out, counts)) \
  X(scatterv_array, (, pmr_comm *comm, const pmr_array *in, const size_t *counts, const pmr_array *out, int root), \
    (, comm, in, counts, out, root)) \
  X(alltoallv_array, (, pmr_comm *comm, const pmr_array *in, const size_t *in_counts, const pmr_array *out, const size_t *out_counts), \
    (, comm, in, in_counts, out, out_counts)) \
  X(send, (, pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag), (, comm, buffer, bytes, dest, tag)) \
  X(recv, (, pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_status *status), \
    (, comm, buffer, bytes, source, tag, status)) \
  X(send_array, (, pmr_comm *comm, const pmr_array *array, int dest, int tag), (, comm, array, dest, tag)) \
  X(recv_array, (, pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_status *status), \
    (, comm, array, source, tag, status)) \
  X(isend, (, pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag, pmr_request **request), \
    (, comm, buffer, bytes, dest, tag, request)) \
  X(irecv, (, pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_request **request), \
    (, comm, buffer, bytes, source, tag, request)) \
  X(isend_array, (, pmr_comm *comm, const pmr_array *array, int dest, int tag, pmr_request **request), \
    (, comm, array, dest, tag, request)) \
  X(irecv_array, (, pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_request **request), \
    (, comm, array, source, tag, request)) \
  X(probe, (, pmr_comm *comm, int source, int tag, pmr_status *status), (, comm, source, tag, status)) \
  X(iprobe, (, pmr_comm *comm, int source, int tag, int *found, pmr_status *status), \
    (, comm, source, tag, found, status)) \
  X(request_wait, (, pmr_request *request, pmr_status *status), (, request, status)) \
  X(request_test, (, pmr_request *request, int *done, pmr_status *status), (, request, done, status)) \
  X(wait_any, (, pmr_request **requests, size_t count, size_t *index, pmr_status *status), \
    (, requests, count, index, status)) \
  X(request_free, (, pmr_request *request), (, request)) \
  X(shared_alloc, (, pmr_comm *host, size_t bytes, void **buffer), (, host, bytes, buffer)) \
  X(heap_create, (, pmr_comm *comm, size_t bytes, pmr_heap **heap), (, comm, bytes, heap)) \
  X(region_create, (, pmr_comm *comm, void *memory, size_t bytes, pmr_region **region), (, comm, memory, bytes, region)) \
  X(heap_close, (, pmr_heap *heap), (, heap)) \
  X(heap_alloc, (, pmr_heap *heap, size_t bytes, size_t alignment, void **block), (, heap, bytes, alignment, block)) \
  X(heap_zeros, (, pmr_heap *heap, size_t bytes, size_t alignment, void **block), (, heap, bytes, alignment, block)) \
  X(heap_realloc, (, pmr_heap *heap, size_t bytes, void **block), (, heap, bytes, block)) \
  X(heap_free, (, pmr_heap *heap, void *block), (, heap, block)) \
  X(heap_barrier, (, pmr_heap *heap), (, heap)) \
  X(put, (, pmr_heap *heap, void *place, const void *data, size_t bytes, int rank), (, heap, place, data, bytes, rank)) \
  X(get, (, pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank), \
    (, heap, buffer, place, bytes, rank)) \
  X(iput, (, pmr_heap *heap, void *place, const void *data, size_t bytes, int rank), (, heap, place, data, bytes, rank)) \
  X(iget, (, pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank), \
    (, heap, buffer, place, bytes, rank)) \
  X(put_array, (, pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank), (, heap, place, data, rank)) \
  X(get_array, (, pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank), \
    (, heap, buffer, place, rank)) \
  X(iput_array, (, pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank), \
    (, heap, place, data, rank)) \
  X(iget_array, (, pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank), \
    (, heap, buffer, place, rank)) \
  X(put_signal, (, pmr_heap *heap, void *place, const void *data, size_t bytes, uint64_t *signal, uint64_t value, pmr_signal_op op, int rank), \
    (, heap, place, data, bytes, signal, value, op, rank)) \
  X(put_signal_array, (, pmr_heap *heap, const pmr_array *place, const pmr_array *data, uint64_t *signal, uint64_t value, pmr_signal_op op, int rank), \
    (, heap, place, data, signal, value, op, rank)) \
  X(accumulate, (, pmr_heap *heap, void *place, const void *data, size_t count, pmr_type type, pmr_op op, int rank), \
    (, heap, place, data, count, type, op, rank)) \
  X(accumulate_array, (, pmr_heap *heap, const pmr_array *place, const pmr_array *data, pmr_op op, int rank), \
    (, heap, place, data, op, rank)) \
  X(fetch, (, pmr_heap *heap, const void *place, void *old, pmr_type type, int rank), (, heap, place, old, type, rank)) \
  X(set, (, pmr_heap *heap, void *place, const void *value, pmr_type type, int rank), \
    (, heap, place, value, type, rank)) \
  X(add, (, pmr_heap *heap, void *place, const void *value, pmr_type type, int rank), \
    (, heap, place, value, type, rank)) \
  X(swap, (, pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, value, old, type, rank)) \
  X(fetch_add, (, pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, value, old, type, rank)) \
  X(fetch_and, (, pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, value, old, type, rank)) \
  X(fetch_or, (, pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, value, old, type, rank)) \
  X(fetch_xor, (, pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, value, old, type, rank)) \
  X(compare_swap, (, pmr_heap *heap, void *place, const void *expected, const void *value, void *old, pmr_type type, int rank), \
    (, heap, place, expected, value, old, type, rank)) \
  X(fence, (, pmr_heap *heap), (, heap)) \
  X(quiet, (, pmr_heap *heap), (, heap)) \
  X(wait_until, (, pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, void *seen, pmr_type type), \
    (, heap, place, comparison, value, seen, type)) \
  X(test_until, (, pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, int *done, pmr_type type), \
    (, heap, place, comparison, value, done, type)) \
  X(wait_until_any, (, pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison, const void *values, size_t value_count, size_t *index, pmr_type type), \
    (, heap, places, count, skip, comparison, values, value_count, index, type)) \
  X(test_until_any, (, pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison, const void *values, size_t value_count, size_t *index, pmr_type type), \
    (, heap, places, count, skip, comparison, values, value_count, index, type)) \
  X(lock, (, pmr_heap *heap, uint64_t *place, int rank), (, heap, place, rank)) \
  X(try_lock, (, pmr_heap *heap, uint64_t *place, int *locked, int rank), (, heap, place, locked, rank)) \
  X(unlock, (, pmr_heap *heap, uint64_t *place, int rank), (, heap, place, rank)) \
  X(revoke, (, pmr_comm *comm), (, comm)) \
  X(agree, (, pmr_comm *comm, int *flags), (, comm, flags)) \
  X(shrink, (, pmr_comm *comm, pmr_comm **survivors), (, comm, survivors)) \
  X(acknowledge, (, pmr_comm *comm, int *ranks, size_t capacity, size_t *count), (, comm, ranks, capacity, count)) \
  X(end_job, (, pmr_comm *comm), (, comm)) \
  X(comm_subset, (, pmr_comm *comm, int first, int stride, int count, pmr_comm **part), \
    (, comm, first, stride, count, part)) \
  X(finalize_callbacks, (), ())

#endif
