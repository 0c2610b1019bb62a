/* Pickles objects so that their large arrays can travel from where they lie. */
#include "native.h"

/* Below this, to copy an array into the pickle costs less than a transfer of its own. */
enum { LARGE_BYTES = 1 << 17 };

static PyObject *dumps, *loads, *protocol, *callback_keyword;

int pickles_setup(void) {
  bool made = (dumps = import_from("pickle", "dumps")) && (loads = import_from("pickle", "loads")) &&
              (protocol = PyLong_FromLong(5)) &&
              (callback_keyword = Py_BuildValue("(N)", PyUnicode_InternFromString("buffer_callback")));
  return made ? 0 : -1;
}

static PyObject *stays_inside(PyObject *large, PyObject *buffer) {
  const Py_buffer *view = PyPickleBuffer_GetBuffer(buffer);
  if (!view) return NULL;
  if (view->len < LARGE_BYTES || PyList_GET_SIZE(large) == OBJECT_PARTS - 1) Py_RETURN_TRUE;
  PyObject *raw = PyObject_CallMethod(buffer, "raw", NULL);
  int status = raw ? PyList_Append(large, raw) : -1;
  Py_XDECREF(raw);
  return status == 0 ? Py_NewRef(Py_False) : NULL;
}

/* pickle raises several kinds, and a __reduce__ any. */
static void explain_failure(PyObject *object) {
  if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) return;
  PyObject *cause = take_exception();
  PyErr_Format(PyExc_TypeError, "the %s cannot be pickled: %S", Py_TYPE(object)->tp_name, cause);
  PyObject *error = take_exception();
  PyException_SetCause(error, cause);
  raise_object(error);
  Py_DECREF(error);
}

PyObject *dump_object(PyObject *object, PyObject *large) {
  static PyMethodDef definition = {"stays_inside", stays_inside, METH_O, NULL};
  PyObject *callback = PyCFunction_New(&definition, large);
  if (!callback) return NULL;
  PyObject *stream = PyObject_Vectorcall(dumps, (PyObject *[]){object, protocol, callback}, 2, callback_keyword);
  Py_DECREF(callback);
  if (!stream) explain_failure(object);
  return stream;
}

PyObject *dump(PyObject *Py_UNUSED(module), PyObject *object) {
  PyObject *large = PyList_New(0);
  return large ? new_pair(dump_object(object, large), large) : NULL;
}

PyObject *load_object(PyObject *stream) { return PyObject_CallOneArg(loads, stream); }
