/* One-sided calls. Each sets only the fields of a core_access that it has: at these speeds, clearing the rest shows. */
#include "../gocore/heap.h"

#include "float_mode.h"
#include "bare.h"

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int slowly(pmr_heap *heap, int op, core_access *a, int *done) {
  core_call call = {.kind = CORE_ACCESS, .handle = (uintptr_t)heap, .op = op, .data = a};
  int status = front_call(&call);
  if (done) *done = call.result != 0;
  return status;
}

__attribute__((noinline)) static int move_slowly(pmr_heap *heap, int op, core_access *a, pmr_type type, int of_arrays) {
  int64_t count = (int64_t)a->bytes;
  pmr_array place = front_flat_array((void *)a->place, &count, type), local = front_flat_array((void *)a->local, &count, type);
  return front_call(&(core_call){.kind = CORE_ACCESS, .handle = (uintptr_t)heap, .op = op, .data = a,
                                 .out = of_arrays ? (const pmr_array *)a->place : &place,
                                 .in = of_arrays ? (const pmr_array *)a->local : &local});
}

ALWAYS_INLINE long try_directly(pmr_heap *heap, int op, const core_access *a) {
  return front_try(front_direct.access, heap, (uintptr_t)op, (uintptr_t)a);
}

ALWAYS_INLINE long try_arithmetic(pmr_heap *heap, int op, const core_access *a, pmr_type type) {
  if (type < PMR_FLOAT16) return try_directly(heap, op, a);
  float_mode mode = float_mode_enter();
  long outcome = try_directly(heap, op, a);
  if (!float_mode_is_default(mode)) float_mode_set(mode);
  return outcome;
}

ALWAYS_INLINE void aim(core_access *a, const void *place, const void *local, int rank) {
  a->place = (uintptr_t)place;
  a->local = (uintptr_t)local;
  a->rank = rank;
}

/* On mapped memory, a call that need not block is done at once, like one that does. */
ALWAYS_INLINE int move(pmr_heap *heap, int op, core_access *a, size_t bytes, int of_arrays) {
  a->bytes = of_arrays ? CORE_OF_ARRAYS : bytes;
  int at_once = op == CORE_IPUT ? CORE_PUT : op == CORE_IGET ? CORE_GET : op;
  if ((of_arrays || bytes != CORE_OF_ARRAYS) && try_directly(heap, at_once, a) == CORE_DONE) return PMR_SUCCESS;
  return move_slowly(heap, op, a, PMR_BYTES, of_arrays);
}

ALWAYS_INLINE int move_bytes(pmr_heap *heap, int op, const void *place, const void *local, size_t bytes, int rank) {
  core_access a;
  aim(&a, place, local, rank);
  return move(heap, op, &a, bytes, 0);
}

ALWAYS_INLINE int move_arrays(pmr_heap *heap, int op, const pmr_array *place, const pmr_array *local, int rank) {
  core_access a;
  aim(&a, place, local, rank);
  return move(heap, op, &a, 0, 1);
}

int pmr_put(pmr_heap *heap, void *place, const void *data, size_t bytes, int rank) {
  return move_bytes(heap, CORE_PUT, place, data, bytes, rank);
}

int pmr_get(pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank) {
  return move_bytes(heap, CORE_GET, place, buffer, bytes, rank);
}

int pmr_iput(pmr_heap *heap, void *place, const void *data, size_t bytes, int rank) {
  return move_bytes(heap, CORE_IPUT, place, data, bytes, rank);
}

int pmr_iget(pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank) {
  return move_bytes(heap, CORE_IGET, place, buffer, bytes, rank);
}

int pmr_put_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank) {
  return move_arrays(heap, CORE_PUT, place, data, rank);
}

int pmr_get_array(pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank) {
  return move_arrays(heap, CORE_GET, place, buffer, rank);
}

int pmr_iput_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank) {
  return move_arrays(heap, CORE_IPUT, place, data, rank);
}

int pmr_iget_array(pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank) {
  return move_arrays(heap, CORE_IGET, place, buffer, rank);
}

ALWAYS_INLINE int put_signal(pmr_heap *heap, const void *place, const void *data, size_t bytes, int of_arrays, uint64_t *signal,
                             uint64_t value, pmr_signal_op op, int rank) {
  if (op != PMR_SIGNAL_SET && op != PMR_SIGNAL_ADD) return front_fail(PMR_ERR_ARGUMENT, "%d is not a pmr_signal_op", (int)op);
  core_access a;
  aim(&a, place, data, rank);
  a.how = op == PMR_SIGNAL_ADD ? CORE_ADD : CORE_SWAP;
  a.expected = (uintptr_t)signal;
  a.signal = value;
  return move(heap, CORE_PUT_SIGNAL, &a, bytes, of_arrays);
}

int pmr_put_signal(pmr_heap *heap, void *place, const void *data, size_t bytes, uint64_t *signal, uint64_t value,
                   pmr_signal_op op, int rank) {
  return put_signal(heap, place, data, bytes, 0, signal, value, op, rank);
}

int pmr_put_signal_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, uint64_t *signal,
                         uint64_t value, pmr_signal_op op, int rank) {
  return put_signal(heap, place, data, 0, 1, signal, value, op, rank);
}

int pmr_accumulate(pmr_heap *heap, void *place, const void *data, size_t count, pmr_type type, pmr_op op, int rank) {
  core_access a = {.bytes = count, .how = (int32_t)op};
  aim(&a, place, data, rank);
  return move_slowly(heap, CORE_ACCUMULATE, &a, type, 0);
}

int pmr_accumulate_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, pmr_op op, int rank) {
  core_access a = {.how = (int32_t)op};
  aim(&a, place, data, rank);
  return move_slowly(heap, CORE_ACCUMULATE, &a, PMR_BYTES, 1);
}

ALWAYS_INLINE int update(pmr_heap *heap, int how, const void *place, const void *expected, const void *value, void *old,
                         pmr_type type, int rank) {
  core_access a;
  aim(&a, place, value, rank);
  a.type = (int32_t)type;
  a.how = how;
  a.expected = (uintptr_t)expected;
  a.result = (uintptr_t)old;
  return try_arithmetic(heap, CORE_UPDATE, &a, type) == CORE_DONE ? PMR_SUCCESS : slowly(heap, CORE_UPDATE, &a, NULL);
}

int pmr_fetch(pmr_heap *heap, const void *place, void *old, pmr_type type, int rank) {
  return old ? update(heap, CORE_FETCH, place, NULL, NULL, old, type, rank) : front_null(__func__, "old");
}

int pmr_set(pmr_heap *heap, void *place, const void *value, pmr_type type, int rank) {
  return update(heap, CORE_SWAP, place, NULL, value, NULL, type, rank);
}

int pmr_add(pmr_heap *heap, void *place, const void *value, pmr_type type, int rank) {
  return update(heap, CORE_ADD, place, NULL, value, NULL, type, rank);
}

int pmr_swap(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank) {
  return update(heap, CORE_SWAP, place, NULL, value, old, type, rank);
}

int pmr_fetch_add(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank) {
  return update(heap, CORE_ADD, place, NULL, value, old, type, rank);
}

int pmr_fetch_and(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank) {
  return update(heap, CORE_AND, place, NULL, value, old, type, rank);
}

int pmr_fetch_or(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank) {
  return update(heap, CORE_OR, place, NULL, value, old, type, rank);
}

int pmr_fetch_xor(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank) {
  return update(heap, CORE_XOR, place, NULL, value, old, type, rank);
}

int pmr_compare_swap(pmr_heap *heap, void *place, const void *expected, const void *value, void *old, pmr_type type,
                     int rank) {
  return update(heap, CORE_COMPARE_SWAP, place, expected, value, old, type, rank);
}

int pmr_fence(pmr_heap *heap) {
  return try_directly(heap, CORE_FENCE, NULL) == CORE_DONE ? PMR_SUCCESS : slowly(heap, CORE_FENCE, NULL, NULL);
}

int pmr_quiet(pmr_heap *heap) {
  return try_directly(heap, CORE_QUIET, NULL) == CORE_DONE ? PMR_SUCCESS : slowly(heap, CORE_QUIET, NULL, NULL);
}

ALWAYS_INLINE int until(pmr_heap *heap, int op, const void *place, pmr_comparison comparison, const void *value, void *seen,
                        int *done, pmr_type type) {
  core_access a;
  aim(&a, place, value, 0);
  a.type = (int32_t)type;
  a.how = (int32_t)comparison;
  a.result = (uintptr_t)seen;
  long outcome = try_arithmetic(heap, op, &a, type);
  if (outcome == CORE_DECLINED) return slowly(heap, op, &a, done);
  if (done) *done = outcome == CORE_DONE;
  return PMR_SUCCESS;
}

int pmr_wait_until(pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, void *seen,
                   pmr_type type) {
  return until(heap, CORE_WAIT_UNTIL, place, comparison, value, seen, NULL, type);
}

int pmr_test_until(pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, int *done,
                   pmr_type type) {
  return done ? until(heap, CORE_TEST_UNTIL, place, comparison, value, NULL, done, type) : front_null(__func__, "done");
}

static int until_any(const char *function, pmr_heap *heap, int op, const void *places, size_t count, const int *skip,
                     pmr_comparison comparison, const void *values, size_t value_count, size_t *index, pmr_type type) {
  if (!index) return front_null(function, "index");
  core_access a = {.bytes = count, .type = (int32_t)type, .how = (int32_t)comparison, .expected = (uintptr_t)skip, .signal = value_count};
  aim(&a, places, values, 0);
  core_call call = {.kind = CORE_ACCESS, .handle = (uintptr_t)heap, .op = op, .data = &a, .count = count};
  int status = front_call(&call);
  *index = call.count;
  return status;
}

int pmr_wait_until_any(pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison,
                       const void *values, size_t value_count, size_t *index, pmr_type type) {
  return until_any(__func__, heap, CORE_WAIT_UNTIL_ANY, places, count, skip, comparison, values, value_count, index, type);
}

int pmr_test_until_any(pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison,
                       const void *values, size_t value_count, size_t *index, pmr_type type) {
  return until_any(__func__, heap, CORE_TEST_UNTIL_ANY, places, count, skip, comparison, values, value_count, index, type);
}

int pmr_lock(pmr_heap *heap, uint64_t *place, int rank) {
  return slowly(heap, CORE_LOCK, &(core_access){.place = (uintptr_t)place, .rank = rank}, NULL);
}

int pmr_try_lock(pmr_heap *heap, uint64_t *place, int *locked, int rank) {
  if (!locked) return front_null(__func__, "locked");
  return slowly(heap, CORE_TRY_LOCK, &(core_access){.place = (uintptr_t)place, .rank = rank}, locked);
}

int pmr_unlock(pmr_heap *heap, uint64_t *place, int rank) {
  return slowly(heap, CORE_UNLOCK, &(core_access){.place = (uintptr_t)place, .rank = rank}, NULL);
}
