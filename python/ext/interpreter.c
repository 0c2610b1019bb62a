/* Python's own objects: finding, calling and building them. */
#include "native.h"

PyObject *import_from(const char *module, const char *name) {
  PyObject *imported = PyImport_ImportModule(module);
  if (!imported) return NULL;
  PyObject *interned = PyUnicode_InternFromString(name); /* Python's cache would keep each new copy */
  PyObject *value = interned ? PyObject_GetAttr(imported, interned) : NULL;
  Py_XDECREF(interned);
  Py_DECREF(imported);
  return value;
}

PyObject *call_python(const char *module, const char *name, const char *format, ...) {
  PyObject *function = import_from(module, name);
  if (!function) return NULL;
  va_list values;
  va_start(values, format);
  PyObject *arguments = Py_VaBuildValue(format, values);
  va_end(values);
  PyObject *result = arguments ? PyObject_CallObject(function, arguments) : NULL;
  Py_XDECREF(arguments);
  Py_DECREF(function);
  return result;
}

PyObject *new_pair(PyObject *first, PyObject *second) {
  PyObject *pair = first && second ? PyTuple_Pack(2, first, second) : NULL;
  Py_XDECREF(first);
  Py_XDECREF(second);
  return pair;
}

PyObject *new_int_tuple(const int *numbers, size_t count) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, (Py_ssize_t)i, number) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}
