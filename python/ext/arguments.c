/* Keywords, integers and times, as the methods take them. */
#include "native.h"

#include <math.h>

/* Returns count for a name that is not there. */
static Py_ssize_t find_keyword(Signature *signature, PyObject *keyword) {
  for (Py_ssize_t i = 0; i < signature->count; i++) {
    if (signature->interned[i] == keyword) return i;
  }
  for (Py_ssize_t i = 0; i < signature->count; i++) {
    if (PyUnicode_CompareWithASCIIString(keyword, signature->names[i]) != 0) continue;
    /* Python interns the keywords in source code, so from now on the first loop finds them. */
    if (!signature->interned[i] &&
        !(signature->interned[i] = PyUnicode_InternFromString(signature->names[i]))) {
      return -1;
    }
    return i;
  }
  return signature->count;
}

int bind_arguments(Signature *signature, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords,
                   PyObject **values) {
  if (nargs > signature->count) {
    PyErr_Format(PyExc_TypeError, "%s() takes at most %zd arguments (%zd given)", signature->function,
                 signature->count, nargs);
    return -1;
  }
  for (Py_ssize_t i = 0; i < nargs; i++) values[i] = args[i];
  for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); k++) {
    PyObject *keyword = PyTuple_GET_ITEM(keywords, k);
    Py_ssize_t i = find_keyword(signature, keyword);
    if (i < 0) return -1;
    if (i == signature->count || i < nargs) {
      PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", signature->function,
                   i < nargs ? "multiple values for" : "an unexpected keyword", keyword);
      return -1;
    }
    values[i] = args[nargs + k];
  }
  for (Py_ssize_t i = nargs; i < signature->required; i++) {
    if (values[i]) continue;
    PyErr_Format(PyExc_TypeError, "%s() is missing its argument '%s'", signature->function,
                 signature->names[i]);
    return -1;
  }
  return 0;
}

int convert_integer(PyObject *object, const char *what, int64_t lowest, int64_t highest, int64_t *value) {
  if (!PyLong_CheckExact(object) && (!PyIndex_Check(object) || is_bool(object))) {
    PyErr_Format(PyExc_TypeError, "%s must be an integer, not %s", what, Py_TYPE(object)->tp_name);
    return -1;
  }
  int overflow;
  *value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (*value == -1 && PyErr_Occurred()) return -1;
  if (overflow) {
    PyErr_Format(PyExc_ValueError, "%s must be from %lld to %lld, and does not even fit in 64 bits", what,
                 (long long)lowest, (long long)highest);
    return -1;
  }
  if (*value < lowest || *value > highest) {
    PyErr_Format(PyExc_ValueError, "%s must be from %lld to %lld, not %lld", what, (long long)lowest,
                 (long long)highest, (long long)*value);
    return -1;
  }
  return 0;
}

int convert_integers(PyObject *object, const char *what, const char *each, Py_ssize_t count, int64_t lowest,
                     int64_t highest, int64_t *values) {
  if (is_tensor(object)) {
    PyObject *array = view_tensor(object, what);
    int status = array ? convert_integers(array, what, each, count, lowest, highest, values) : -1;
    Py_XDECREF(array);
    return status;
  }
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object)) {
    PyErr_Format(PyExc_TypeError, "%s must be a sequence with an integer for each %s, not %s", what, each,
                 Py_TYPE(object)->tp_name);
    return -1;
  }
  Py_ssize_t given = PySequence_Size(object);
  if (given < 0) return -1;
  if (given != count) {
    PyErr_Format(PyExc_ValueError, "%s must have an entry for each %s, which makes %zd, not %zd", what, each,
                 count, given);
    return -1;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *item = PySequence_GetItem(object, i);
    int status = item ? convert_integer(item, "an entry", lowest, highest, &values[i]) : -1;
    Py_XDECREF(item);
    if (status == 0) continue;
    if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_ValueError)) {
      PyObject *kind = PyErr_ExceptionMatches(PyExc_TypeError) ? PyExc_TypeError : PyExc_ValueError;
      PyObject *cause = take_exception();
      PyErr_Format(kind, "%s[%zd]: %S", what, i, cause);
      Py_DECREF(cause);
    }
    return -1;
  }
  return 0;
}

int convert_seconds(PyObject *object, const char *what, double *seconds) {
  if (object == Py_None) {
    *seconds = INFINITY;
    return 0;
  }
  /* A timedelta64 counts as an integer, but its unit would be lost. */
  bool real = PyFloat_Check(object) || PyLong_Check(object) || PyArray_IsScalar(object, Floating) ||
              (PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta));
  if (!real || is_bool(object)) {
    PyErr_Format(PyExc_TypeError, "%s must be a number of seconds or None, not %s", what,
                 Py_TYPE(object)->tp_name);
    return -1;
  }
  *seconds = PyFloat_AsDouble(object);
  if (*seconds == -1 && PyErr_Occurred()) {
    if (PyErr_ExceptionMatches(PyExc_OverflowError)) {
      PyErr_Format(PyExc_ValueError, "%s does not fit in a float; use None for no limit", what);
    }
    return -1;
  }
  if (!(*seconds >= 0)) {
    PyErr_Format(PyExc_ValueError, "%s must be 0 or more seconds, or None for no limit, not %R", what,
                 object);
    return -1;
  }
  return 0;
}
