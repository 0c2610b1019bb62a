/* Comm.allreduce, and its work for arrays. */
#include "native.h"

/* A new array for the result, in C order and native byte order. */
static PyArrayObject *new_result(PyArrayObject *in) {
  PyArray_Descr *dtype = PyArray_ISNOTSWAPPED(in) ? (PyArray_Descr *)Py_NewRef(PyArray_DESCR(in))
                                                  : PyArray_DescrFromType(PyArray_TYPE(in));
  return (PyArrayObject *)PyArray_NewFromDescr(&PyArray_Type, dtype, PyArray_NDIM(in), PyArray_DIMS(in), NULL,
                                               NULL, 0, NULL);
}

static bool same_shape(PyArrayObject *a, PyArrayObject *b) {
  if (PyArray_NDIM(a) != PyArray_NDIM(b)) return false;
  for (int axis = 0; axis < PyArray_NDIM(a); axis++) {
    if (PyArray_DIM(a, axis) != PyArray_DIM(b, axis)) return false;
  }
  return true;
}

int check_result_fits(PyArrayObject *in, PyArrayObject *out) {
  pmr_type type = element_type(in);
  if (type != element_type(out) || (type == PMR_BYTES && !PyArray_EquivArrTypes(in, out))) {
    PyErr_Format(PyExc_TypeError, "x holds %S but out holds %S; convert one of them with astype()",
                 PyArray_DESCR(in), PyArray_DESCR(out));
    return -1;
  }
  if (same_shape(in, out)) return 0;
  PyObject *wanted = PyArray_IntTupleFromIntp(PyArray_NDIM(in), PyArray_DIMS(in));
  PyObject *given = wanted ? PyArray_IntTupleFromIntp(PyArray_NDIM(out), PyArray_DIMS(out)) : NULL;
  if (given)
    PyErr_Format(PyExc_ValueError, "x has the shape %R but out has %R; they must be equal", wanted, given);
  Py_XDECREF(given);
  Py_XDECREF(wanted);
  return -1;
}

static size_t element_count(PyArrayObject *array) {
  size_t count = 1;
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) count *= (size_t)PyArray_DIM(array, axis);
  return count;
}

/* Returns a PMR_ERR_* code. It is out of line so that the usual call does without its large frame. */
__attribute__((noinline)) static int reduce_any_layout(pmr_comm *comm, PyArrayObject *in, PyArrayObject *out,
                                                       Operation operation) {
  Layout source, destination;
  describe_array(in, &source);
  describe_array(out, &destination);
  if (!operation.function)
    return pmr_allreduce_array(comm, &source.array, &destination.array, operation.kernel);
  if (identify_elements(in, &source) < 0) return PMR_ERR_CALLBACK;
  destination.array.element_id = source.array.element_id;
  PyArray_Descr *dtype = source.array.type == PMR_BYTES ? (PyArray_Descr *)Py_NewRef(PyArray_DESCR(in))
                                                        : PyArray_DescrFromType(PyArray_TYPE(in));
  int status = allreduce_function(comm, &source.array, &destination.array, dtype, operation.function);
  Py_DECREF(dtype);
  return status;
}

static int reduce(pmr_comm *comm, PyArrayObject *in, PyArrayObject *out, Operation operation) {
  pmr_type type = element_type(in);
  if (type == PMR_BYTES && !operation.function) {
    PyErr_Format(PyExc_TypeError,
                 "no built-in op reduces %S; convert x to a numeric type, or pass a function as op",
                 PyArray_DESCR(in));
    return -1;
  }
  bool plain = !operation.function && PyArray_ISCARRAY_RO(in) && PyArray_ISCARRAY_RO(out);
  int status = plain ? pmr_allreduce(comm, PyArray_DATA(in), PyArray_DATA(out), element_count(in), type,
                                     operation.kernel)
                     : reduce_any_layout(comm, in, out, operation);
  if (status == PMR_SUCCESS) return 0;
  raise_status(status);
  return -1;
}

PyObject *allreduce_array(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out) {
  PyArrayObject *in = convert_array(x, "x");
  if (!in) return NULL;
  bool fresh = out == Py_None;
  PyArrayObject *destination = fresh ? new_result(in) : view_array(out, WRITE, "out");
  PyObject *result = NULL;
  if (destination && (fresh || check_result_fits(in, destination) == 0) &&
      reduce(comm, in, destination, operation) == 0) {
    result = Py_NewRef(fresh ? (PyObject *)destination : out);
  }
  Py_XDECREF(destination);
  Py_DECREF(in);
  return result;
}

PyObject *comm_allreduce(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"allreduce", 1, 3, {"x", "op", "out"}, {0}};
  PyObject *values[3] = {NULL, NULL, Py_None};
  Operation operation = {.kernel = PMR_SUM};
  if (nargs == 1 && !keywords) {
    values[0] = args[0];
  } else if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
             (values[1] && convert_operation(values[1], &operation) < 0)) {
    return NULL;
  }
  PyObject *x = values[0], *out = values[2];
  if (!PyArray_CheckExact(x) && is_scalar(x)) return allreduce_scalar(self->pointer, x, operation, out);
  if ((PyTuple_Check(x) || PyList_Check(x)) && refuse_builtin_comparison(values[1]) < 0) return NULL;
  return allreduce_array(self->pointer, x, operation, out);
}
