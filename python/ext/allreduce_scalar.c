/* Comm.allreduce for scalars. The usual ones never become arrays. */
#include "native.h"

#include <math.h>

bool is_scalar(PyObject *object) {
  return PyFloat_Check(object) || PyLong_Check(object) || PyArray_IsScalar(object, Generic) ||
         PyComplex_Check(object);
}

static PyObject *reduce_double(pmr_comm *comm, PyObject *x, pmr_op op) {
  double value = PyFloat_AS_DOUBLE(x); /* numpy.float64 is a float too */
  int status = pmr_allreduce(comm, &value, &value, 1, PMR_FLOAT64, op);
  if (status != PMR_SUCCESS) return raise_status(status);
  if (PyFloat_CheckExact(x)) return PyFloat_FromDouble(value);
  PyObject *result = PyArrayScalar_New(Double);
  if (result) PyArrayScalar_ASSIGN(result, Double, value);
  return result;
}

/* The low 64 bits of a result, as a NumPy scalar of the type of x. */
static PyObject *wrapped(PyObject *x, int64_t value) {
  PyArray_Descr *dtype = PyArray_DescrFromScalar(x);
  if (!dtype) return NULL;
  PyObject *result = PyArray_Scalar(&value, dtype, NULL);
  Py_DECREF(dtype);
  return result;
}

/* The two halves are summed apart, in one message, and neither can overflow. */
static PyObject *sum_integer(pmr_comm *comm, PyObject *x, int64_t value) {
  int64_t halves[2] = {value >> 32, value & UINT32_MAX};
  int status = pmr_allreduce(comm, halves, halves, 2, PMR_INT64, PMR_SUM);
  if (status != PMR_SUCCESS) return raise_status(status);
  __int128 sum = (__int128)halves[0] * ((int64_t)1 << 32) + halves[1];
  if (!PyLong_Check(x)) return wrapped(x, (int64_t)sum);
  if (sum == (int64_t)sum) return PyLong_FromLongLong((int64_t)sum);
  unsigned __int128 magnitude = (unsigned __int128)(sum < 0 ? -sum : sum);
  char digits[40];
  snprintf(digits, sizeof digits, "%s%lx%016lx", sum < 0 ? "-" : "", (uint64_t)(magnitude >> 64),
           (uint64_t)magnitude);
  return PyLong_FromString(digits, NULL, 16);
}

/* A second product, in floating point, shows whether the first wrapped: that changes it by 2^64 or more. */
static PyObject *multiply_integer(pmr_comm *comm, PyObject *x, int64_t value) {
  double estimate = (double)value;
  int status = pmr_allreduce(comm, &value, &value, 1, PMR_INT64, PMR_PROD);
  if (status == PMR_SUCCESS) status = pmr_allreduce(comm, &estimate, &estimate, 1, PMR_FLOAT64, PMR_PROD);
  if (status != PMR_SUCCESS) return raise_status(status);
  if (!PyLong_Check(x)) return wrapped(x, value);
  /* The estimate is NaN when a zero met an overflow, and then the product is rightly 0. */
  if (fabs(estimate - (double)value) > 0x1p63) {
    PyErr_SetString(PyExc_OverflowError,
                    "the product of the ranks' integers does not fit in 64 bits; multiply floats");
    return NULL;
  }
  return PyLong_FromLongLong(value);
}

/* A numpy.int64 travels as a Python int does, because programs often mix the two across ranks. */
static PyObject *reduce_integer(pmr_comm *comm, PyObject *x, int64_t value, pmr_op op) {
  if (op == PMR_SUM) return sum_integer(comm, x, value);
  if (op == PMR_PROD) return multiply_integer(comm, x, value);
  int status = pmr_allreduce(comm, &value, &value, 1, PMR_INT64, op);
  if (status != PMR_SUCCESS) return raise_status(status);
  return PyLong_Check(x) ? PyLong_FromLongLong(value) : wrapped(x, value);
}

static PyObject *reduce_bool(pmr_comm *comm, PyObject *x, pmr_op op) {
  uint8_t value = x == Py_True;
  if (op == PMR_SUM || op == PMR_PROD) return reduce_integer(comm, x, value, op);
  int status = pmr_allreduce(comm, &value, &value, 1, PMR_BOOL, op);
  return status == PMR_SUCCESS ? PyBool_FromLong(value) : raise_status(status);
}

/* The long way, through an array of no dimensions. */
static PyObject *reduce_as_array(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out) {
  PyObject *result = allreduce_array(comm, x, operation, out);
  if (!result || out != Py_None) return result;
  if (PyArray_IsScalar(x, Generic)) return PyArray_Return((PyArrayObject *)result);
  Py_SETREF(result, PyArray_GETITEM((PyArrayObject *)result, PyArray_DATA((PyArrayObject *)result)));
  return result;
}

PyObject *allreduce_scalar(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out) {
  bool direct = !operation.function && out == Py_None;
  if (direct && (PyFloat_CheckExact(x) || Py_IS_TYPE(x, &PyDoubleArrType_Type))) {
    return reduce_double(comm, x, operation.kernel);
  }
  if (PyBool_Check(x)) {
    if (direct) return reduce_bool(comm, x, operation.kernel);
  } else if (PyLong_Check(x) || PyArray_IsScalar(x, Long) || PyArray_IsScalar(x, LongLong)) {
    int64_t value;
    if (convert_integer(x, "an integer x", INT64_MIN, INT64_MAX, &value) < 0) return NULL;
    if (direct) return reduce_integer(comm, x, value, operation.kernel);
  }
  return reduce_as_array(comm, x, operation, out);
}
