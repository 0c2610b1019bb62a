/* Windows and allreduce on Fortran arrays: descriptors become pmr_arrays. */
#include <stdbool.h>

#include "front.h"
#include "shim.h"

typedef struct view {
  pmr_array array;
  int64_t shape[DESCRIPTOR_MAX_RANK + 1]; /* one more for the bytes of a string */
  int64_t strides[DESCRIPTOR_MAX_RANK + 1];
} view;

/* By class and kind; the rest are PMR_BYTES. A logical holds 0 or 1, so the integer of its size can
 * stand for it. */
enum { LARGEST_KIND = 8 };
static const uint8_t element_types[FORTRAN_COMPLEX + 1][LARGEST_KIND + 1] = {
    [FORTRAN_INTEGER] = {[1] = PMR_INT8, [2] = PMR_INT16, [4] = PMR_INT32, [8] = PMR_INT64},
    [FORTRAN_LOGICAL] = {[1] = PMR_BOOL, [2] = PMR_INT16, [4] = PMR_INT32, [8] = PMR_INT64},
    [FORTRAN_REAL] = {[4] = PMR_FLOAT32, [8] = PMR_FLOAT64},
    [FORTRAN_COMPLEX] = {[4] = PMR_COMPLEX64, [8] = PMR_COMPLEX128},
};

static inline pmr_type element_type(const descriptor *array) {
  unsigned class = FORTRAN_CLASS(array->type), kind = FORTRAN_KIND(array->type);
  return class <= FORTRAN_COMPLEX && kind <= LARGEST_KIND ? element_types[class][kind] : PMR_BYTES;
}

static const char *class_name(const descriptor *array) {
  switch (FORTRAN_CLASS(array->type)) {
  case FORTRAN_INTEGER: return "integer";
  case FORTRAN_LOGICAL: return "logical";
  case FORTRAN_REAL: return "real";
  case FORTRAN_COMPLEX: return "complex";
  case FORTRAN_CHARACTER: return "character";
  default: return "derived-type";
  }
}

/* Reverses the axes, so that the elements travel in array element order. */
static int describe(const descriptor *array, view *result) {
  if (array->version != DESCRIPTOR_VERSION)
    return front_fail(PMR_ERR_ARGUMENT,
                      "the array's descriptor has version %d, not gfortran's %d; compile the "
                      "program with gfortran 12 or later",
                      array->version, DESCRIPTOR_VERSION);
  if (array->type == FORTRAN_POLYMORPHIC)
    return front_fail(PMR_ERR_TYPE, "the array is polymorphic; pass it from within SELECT TYPE");

  int rank = array->rank;
  bool empty = array->element_bytes == 0, last_is_minus_one = false;
  for (int axis = 0; axis < rank; axis++) {
    ptrdiff_t extent = array->axes[axis].extent;
    if (axis == rank - 1 && extent == -1)
      last_is_minus_one = true;
    else if (extent == 0 || (extent < 0 && array->data)) /* without data, bounds are garbage */
      empty = true;
    result->shape[rank - 1 - axis] = extent < 0 ? 0 : extent;
    result->strides[rank - 1 - axis] = array->axes[axis].stride;
  }
  if (!empty && !array->data)
    return front_fail(PMR_ERR_ARGUMENT,
                      "the array is not allocated, or the pointer is not associated");
  if (!empty && last_is_minus_one)
    return front_fail(PMR_ERR_ARGUMENT,
                      "the array has assumed size; pass a section with its last upper bound, such "
                      "as a(:, 1:n). An empty a(3:1) looks the same; write it as a(3:2)");
  if (array->element_bytes == 0) { /* pmr_array has no elements of zero bytes */
    rank = 1;
    result->shape[0] = result->strides[0] = 0;
  }

  pmr_type type = element_type(array);
  result->array = (pmr_array){.size = sizeof(pmr_array),
                              .data = array->data,
                              .type = (int32_t)type,
                              .element_bytes = type == PMR_BYTES ? array->element_bytes : 0,
                              .dimensions = (size_t)rank,
                              .shape = result->shape,
                              .strides = result->strides};
  return PMR_SUCCESS;
}

static int describe_pair(const descriptor *in, const descriptor *out, view *source, view *target) {
  int code = describe(in, source);
  if (code == PMR_SUCCESS) code = describe(out, target);
  if (code == PMR_SUCCESS && (in->type != out->type || in->element_bytes != out->element_bytes))
    return front_fail(PMR_ERR_ARGUMENT,
                      "in has %s elements of %zu bytes, and out %s elements of %zu; give both "
                      "the same type and kind",
                      class_name(in), in->element_bytes, class_name(out), out->element_bytes);
  return code;
}

/* The number of elements if they are adjacent and in order, and otherwise 0. */
static inline size_t contiguous_count(const descriptor *array) {
  if (array->version != DESCRIPTOR_VERSION || !array->data) return 0;
  size_t count = 1;
  for (int axis = 0; axis < array->rank; axis++) {
    const descriptor_axis *along = &array->axes[axis];
    if (along->extent <= 0) return 0;
    if (along->extent > 1 && (size_t)along->stride != count * array->element_bytes) return 0;
    count *= (size_t)along->extent;
  }
  return count;
}

static inline bool is_logical_arithmetic(const descriptor *array, pmr_op op) {
  return FORTRAN_CLASS(array->type) == FORTRAN_LOGICAL && (op == PMR_SUM || op == PMR_PROD);
}

static int refuse_type(const descriptor *array) {
  int class = FORTRAN_CLASS(array->type);
  if (class == FORTRAN_REAL || class == FORTRAN_COMPLEX)
    return front_fail(PMR_ERR_TYPE,
                      "cannot reduce %s(10) or %s(16); use kind 4 or 8. With -fdefault-real-8, "
                      "double precision has kind 16 unless you add -fdefault-double-8",
                      class_name(array), class_name(array));
  return front_fail(PMR_ERR_TYPE, "cannot reduce %s elements of %zu bytes; use pmr_allreduce_function",
                    class_name(array), array->element_bytes);
}

/* Not inlined, to keep its frame off the common path. */
static __attribute__((noinline)) int allreduce_general(pmr_comm *comm, const descriptor *in,
                                                       const descriptor *out, pmr_op op) {
  view source, target;
  int code = describe_pair(in, out, &source, &target);
  if (code != PMR_SUCCESS) return code;
  if (element_type(in) == PMR_BYTES) return refuse_type(in);
  if (is_logical_arithmetic(in, op))
    return front_fail(PMR_ERR_TYPE,
                      "logicals have no sum or product; use pmr_lor, pmr_land or pmr_lxor");
  return pmr_allreduce_array(comm, &source.array, &target.array, op);
}

static inline __attribute__((always_inline)) int allreduce(pmr_comm *comm, const descriptor *in,
                                                           const descriptor *out, pmr_op op) {
  size_t count = contiguous_count(in);
  pmr_type type = element_type(in);
  bool plain = count > 0 && type != PMR_BYTES && !is_logical_arithmetic(in, op) &&
               (in == out || (in->type == out->type && contiguous_count(out) == count));
  return __builtin_expect(plain, 1) ? pmr_allreduce(comm, in->data, out->data, count, type, op)
                                    : allreduce_general(comm, in, out, op);
}

int pmr_fortran_allreduce(pmr_comm *const *comm, const descriptor *in, const descriptor *out,
                          const int *op) {
  return allreduce(*comm, in, out, (pmr_op)*op);
}

int pmr_fortran_allreduce_in_place(pmr_comm *const *comm, const descriptor *x, const int *op) {
  return allreduce(*comm, x, x, (pmr_op)*op);
}

int pmr_fortran_allreduce_function(pmr_comm *const *comm, const descriptor *in,
                                   const descriptor *out, pmr_reduce_function *function,
                                   void *const *context) {
  view source, target;
  int code = describe_pair(in, out, &source, &target);
  if (code != PMR_SUCCESS) return code;
  if (FORTRAN_CLASS(in->type) == FORTRAN_CHARACTER && (in->rank == 0 || out->rank == 0))
    return front_fail(PMR_ERR_TYPE, "cannot reduce a scalar string, since gfortran loses the length "
                                    "of a substring; pass an array of one string");
  return pmr_allreduce_function(*comm, &source.array, &target.array, function,
                                context ? *context : NULL);
}

int pmr_fortran_allreduce_function_in_place(pmr_comm *const *comm, const descriptor *x,
                                            pmr_reduce_function *function, void *const *context) {
  return pmr_fortran_allreduce_function(comm, x, x, function, context);
}

/* Strings travel as plain bytes, so that their lengths need not agree on the two sides. */
static void split_into_bytes(view *elements) {
  size_t axis = elements->array.dimensions++;
  elements->shape[axis] = (int64_t)elements->array.element_bytes;
  elements->strides[axis] = 1;
  elements->array.element_bytes = 1;
}

typedef int window_maker(pmr_connection *, const pmr_array *, pmr_window **);

static int make_window(window_maker *make, pmr_connection *connection, const descriptor *buffer,
                       pmr_window **window) {
  view elements;
  *window = NULL;
  int code = describe(buffer, &elements);
  if (code != PMR_SUCCESS) return code;
  if (FORTRAN_CLASS(buffer->type) == FORTRAN_CHARACTER) split_into_bytes(&elements);
  return make(connection, &elements.array, window);
}

void pmr_fortran_send_window(pmr_connection *const *connection, const descriptor *buffer,
                             pmr_window **window, const descriptor *stat, const descriptor *errmsg) {
  int code = make_window(pmr_send_window_array, *connection, buffer, window);
  pmr_fortran_report(code, "pmr_send_window", stat, errmsg);
}

void pmr_fortran_recv_window(pmr_connection *const *connection, const descriptor *buffer,
                             pmr_window **window, const descriptor *stat, const descriptor *errmsg) {
  int code = make_window(pmr_recv_window_array, *connection, buffer, window);
  pmr_fortran_report(code, "pmr_recv_window", stat, errmsg);
}
