/* Turns the library's error codes into exceptions. */
#include "native.h"

static PyObject *error, *peer_failed, *revoked, *timeout, *explain_mismatch;

int errors_setup(void) {
  bool found = (error = import_from("pmr._errors", "Error")) &&
               (peer_failed = import_from("pmr._errors", "PeerFailed")) &&
               (revoked = import_from("pmr._errors", "Revoked")) &&
               (timeout = import_from("pmr._errors", "Timeout")) &&
               (explain_mismatch = import_from("pmr._mismatches", "explain"));
  return found ? 0 : -1;
}

static PyObject *exception_class(int status) {
  switch (status) {
  case PMR_ERR_ARGUMENT:
    return PyExc_ValueError;
  case PMR_ERR_TYPE:
    return PyExc_TypeError;
  case PMR_ERR_PEER_FAILED:
    return peer_failed;
  case PMR_ERR_REVOKED:
    return revoked;
  case PMR_ERR_TIMEOUT:
    return timeout;
  default:
    return error;
  }
}

static PyObject *error_ranks(void) {
  size_t count = pmr_error_ranks(NULL, 0);
  int *ranks = PyMem_Calloc(count, sizeof *ranks);
  if (!ranks) return PyErr_NoMemory();
  pmr_error_ranks(ranks, count);
  PyObject *tuple = new_int_tuple(ranks, count);
  PyMem_Free(ranks);
  return tuple;
}

/* Takes over ranks, which is NULL for a class without them. */
static void raise_class(PyObject *class, PyObject *message, PyObject *ranks, bool pending) {
  PyObject *exception = PyObject_CallFunctionObjArgs(class, message, ranks, NULL);
  Py_XDECREF(ranks);
  if (exception && (!pending || PyObject_SetAttrString(exception, "pending", Py_True) == 0))
    PyErr_SetObject(class, exception);
  Py_XDECREF(exception);
}

PyObject *raise_status(int status) {
  /* A signal handler or a user's function raised, and that is what ended the call. */
  if (PyErr_Occurred()) return NULL;
  /* A daemon thread has lost its handles to the exit handler. SystemExit ends it without a traceback. */
  if (job_ended_with_interpreter() && !on_main_thread()) {
    PyErr_SetNone(PyExc_SystemExit);
    return NULL;
  }
  PyObject *message = PyUnicode_FromFormat("%s", pmr_error_message());
  if (message && status == PMR_ERR_MISMATCH) Py_SETREF(message, PyObject_CallOneArg(explain_mismatch, message));
  if (!message) return NULL;
  bool pending = pmr_error_pending();
  PyObject *ranks = status == PMR_ERR_PEER_FAILED || status == PMR_ERR_TIMEOUT ? error_ranks() : NULL;
  if (!PyErr_Occurred()) raise_class(exception_class(status), message, ranks, pending);
  Py_DECREF(message);
  return NULL;
}

PyObject *take_exception(void) {
  PyObject *kind, *value, *traceback;
  PyErr_Fetch(&kind, &value, &traceback);
  PyErr_NormalizeException(&kind, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(kind);
  Py_XDECREF(traceback);
  return value;
}

PyObject *raise_error(const char *format, ...) {
  va_list values;
  va_start(values, format);
  PyErr_FormatV(error, format, values);
  va_end(values);
  return NULL;
}
