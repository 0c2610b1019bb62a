/* Comm.exact_sum. */
#include "native.h"

/* As for math.fsum, the ints among Python's numbers count as floats. An array is taken as it is. */
static PyArrayObject *convert_floats(PyObject *x) {
  PyArrayObject *array = convert_array(x, "x");
  if (!array || PyArray_TYPE(array) == NPY_DOUBLE || PyArray_TYPE(array) == NPY_FLOAT) return array;
  bool numbers = is_scalar(x) || !(PyObject_CheckBuffer(x) || is_tensor(x));
  PyObject *floats = NULL;
  if (numbers && (PyArray_ISINTEGER(array) || PyArray_ISBOOL(array))) {
    floats = PyArray_Cast(array, NPY_DOUBLE);
  } else {
    PyErr_Format(PyExc_TypeError,
                 "exact_sum adds float32 or float64, but x holds %S; convert it with astype(float), "
                 "or sum the real and imaginary parts of complex numbers apart",
                 PyArray_DESCR(array));
  }
  Py_DECREF(array);
  return (PyArrayObject *)floats;
}

static PyObject *comm_exact_sum(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"exact_sum", 1, 1, {"x"}, {0}};
  PyObject *x = NULL;
  if (bind_arguments(&signature, args, nargs, keywords, &x) < 0) return NULL;
  double sum;
  int status;
  if (PyFloat_Check(x) || PyLong_Check(x)) {
    double value = PyFloat_AsDouble(x);
    if (value == -1 && PyErr_Occurred()) return NULL;
    status = pmr_exact_sum(self->pointer, &value, 1, PMR_FLOAT64, &sum);
  } else {
    PyArrayObject *array = convert_floats(x);
    if (!array) return NULL;
    Layout layout;
    describe_array(array, &layout);
    status = pmr_exact_sum_array(self->pointer, &layout.array, &sum);
    Py_DECREF(array);
  }
  return status == PMR_SUCCESS ? PyFloat_FromDouble(sum) : raise_status(status);
}

PyMethodDef exact_sum_methods[] = {
    {"exact_sum", METHOD(comm_exact_sum), WITH_KEYWORDS,
     "exact_sum($self, /, x)\n--\n\n"
     "Return the correctly rounded sum of all elements of all ranks' x, as a float.\n\n"
     "It equals math.fsum of them all, however they are split between the ranks. x is an array\n"
     "of float32 or float64 of any size and layout, a number, or a list of numbers. Infinities\n"
     "and NaN behave as in IEEE arithmetic, and raise nothing."},
    {0},
};
