/* Keeps a sum or a product of Python ints from wrapping around. */
#include "native.h"

int check_sum_fits(pmr_comm *comm, int64_t value) {
  int ranks = pmr_size(comm); /* -1 for a closed one, which the reduction reports */
  int64_t bound;
  if (ranks < 0 || !__builtin_mul_overflow(value, ranks, &bound)) return 0;
  PyErr_Format(PyExc_OverflowError,
               "a sum of %d ints as large as %lld would not fit in int64, so nothing was sent; "
               "on every rank, pass float(x), or numpy.int64(x) for a sum that may wrap around",
               ranks, (long long)value);
  return -1;
}

/* The magnitude sticks at UINT64_MAX until it meets a zero, so any grouping gives the same result. */
typedef struct {
  uint64_t magnitude, negative;
} Product;

static int multiply(const void *in, void *inout, size_t count, void *Py_UNUSED(context)) {
  const Product *a = in;
  Product *b = inout;
  for (size_t i = 0; i < count; i++) {
    if (__builtin_mul_overflow(a[i].magnitude, b[i].magnitude, &b[i].magnitude)) b[i].magnitude = UINT64_MAX;
    b[i].negative ^= a[i].negative;
  }
  return 0;
}

static PyObject *checked_product(pmr_comm *comm, int64_t value, Operation operation) {
  Product product = {value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0};
  pmr_array array = {.size = sizeof array,
                     .data = &product,
                     .type = PMR_BYTES,
                     .element_bytes = sizeof product,
                     .element_id = PRODUCT_ID};
  int status = reduce_with(comm, &array, &array, operation, multiply, NULL);
  if (status != PMR_SUCCESS) return raise_status(status);
  if (operation.no_result) Py_RETURN_NONE;
  if (operation.reduction == EXSCAN && pmr_rank(comm) == 0) return PyLong_FromLong(1);
  if (product.magnitude > (uint64_t)INT64_MAX + product.negative) {
    PyErr_SetString(PyExc_OverflowError, "the product of the ranks' ints does not fit in int64; pass "
                                         "float(x), or numpy.int64(x) for a product that may wrap around");
    return NULL;
  }
  return PyLong_FromLongLong((int64_t)(product.negative ? -product.magnitude : product.magnitude));
}

PyObject *multiply_ints(pmr_comm *comm, PyObject *x, int64_t value, Operation operation, PyObject *out) {
  if (out == Py_None) return checked_product(comm, value, operation);
  PyArrayObject *in = convert_array(x, "x");
  PyArrayObject *cell = in ? result_like(out, in) : NULL;
  PyObject *product = cell ? checked_product(comm, value, operation) : NULL;
  bool stored = product && PyArray_SETITEM(cell, PyArray_DATA(cell), product) == 0;
  Py_XDECREF(product);
  Py_XDECREF(cell);
  Py_XDECREF(in);
  return stored ? Py_NewRef(out) : NULL;
}
