/* The type Request, and pmr.wait_any. A request needs its array, the pin and the communicator.
 * Once it has ended it keeps its Status, or the exception that it ended with. */
#include "native.h"

typedef struct {
  Handle handle;
  bool sends;
} Request;

static PyTypeObject *request_type;

static int free_request(void *request) { return pmr_request_free(request); }

PyObject *new_request(pmr_request *request, bool sends, PyObject *needs) {
  Request *self = (Request *)new_handle(request_type, request, free_request, needs);
  if (self) self->sends = sends;
  return (PyObject *)self;
}

/* With a stale handle, whoever freed it may not be done with the array yet. */
static bool leaves_pending(int code) {
  return code == PMR_ERR_TIMEOUT || code == PMR_ERR_INTERRUPTED || code == PMR_ERR_SYSTEM ||
         code == PMR_ERR_STATE || code == PMR_ERR_HANDLE || code == PMR_ERR_FORKED || pmr_error_pending();
}

static PyObject *repeat_outcome(Handle *self) {
  self->unreported = false;
  if (!PyExceptionInstance_Check(self->kept)) return Py_NewRef(self->kept);
  /* A copy, since the traceback of the one that is raised refers to the request. */
  PyObject *copy = call_python("copy", "copy", "(O)", self->kept);
  if (copy) raise_object(copy);
  Py_XDECREF(copy);
  return NULL;
}

/* Not every failure frees a request, so this makes sure that nobody can touch its array. */
static PyObject *fail_for_good(Handle *self, int code) {
  raise_status(code);
  PyObject *error = take_exception(), *closed = close_handle(self, NULL);
  if (!closed) {
    Py_DECREF(error);
    return NULL;
  }
  Py_DECREF(closed);
  Py_XSETREF(self->kept, error);
  return repeat_outcome(self);
}

/* Returns the Status, after a wait, or a test that has failed or found the request done. */
static PyObject *conclude(Handle *self, int code, const pmr_status *status) {
  if (!self->kept) {
    if (code != PMR_SUCCESS) return leaves_pending(code) ? raise_status(code) : fail_for_good(self, code);
    self->closed = true;
    self->kept = new_status(status);
    Py_CLEAR(self->needs);
  }
  return PyErr_Occurred() ? NULL : repeat_outcome(self); /* a signal handler may have raised too late */
}

PyObject *request_wait(Handle *self, PyObject *Py_UNUSED(unused)) {
  if (self->kept) return repeat_outcome(self);
  pmr_status status = {.size = sizeof status};
  return conclude(self, pmr_request_wait(self->pointer, &status), &status);
}

static PyObject *request_test(Handle *self, PyObject *Py_UNUSED(unused)) {
  pmr_status status = {.size = sizeof status};
  int done = 1, code = self->kept ? PMR_SUCCESS : pmr_request_test(self->pointer, &done, &status);
  if (code == PMR_SUCCESS && !done) Py_RETURN_FALSE;
  PyObject *outcome = conclude(self, code, &status);
  if (!outcome) return NULL;
  Py_DECREF(outcome);
  Py_RETURN_TRUE;
}

/* To free a send may take until its receiver has room, and a program does not expect a drop to block. */
static void dealloc_request(Request *self) {
  Handle *handle = &self->handle;
  if (self->sends && !handle->closed && adopt_dropped_send(handle->pointer, handle->needs)) {
    handle->closed = true;
    handle->needs = NULL;
  }
  dealloc_handle(handle);
}

/* A signal handler that is due raises here, and the next wait_any tells of the request instead. */
static PyObject *report(Handle *request, size_t index, PyObject *status) {
  request->unreported = PyErr_CheckSignals() < 0;
  return new_pair(request->unreported ? NULL : PyLong_FromSize_t(index), status);
}

static PyObject *wait_for_one(PyObject *requests, pmr_request **pointers) {
  size_t count = (size_t)PyTuple_GET_SIZE(requests), index = count;
  pmr_status status = {.size = sizeof status};
  int code = pmr_wait_any(pointers, count, &index, &status);
  if (index >= count) return raise_status(code);
  Handle *request = (Handle *)PyTuple_GET_ITEM(requests, index);
  PyObject *outcome = conclude(request, code, &status);
  if (outcome) return report(request, index, outcome);
  if (code == PMR_SUCCESS && request->kept) {
    request->unreported = true; /* a handler has raised already */
    return NULL;
  }
  PyObject *error = take_exception(), *number = PyLong_FromSize_t(index);
  if (number && PyObject_SetAttrString(error, "index", number) == 0)
    raise_object(error);
  Py_XDECREF(number);
  Py_DECREF(error);
  return NULL;
}

static PyObject *wait_among(PyObject *requests, pmr_request **pointers) {
  bool pending = false;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(requests); i++) {
    Handle *item = (Handle *)PyTuple_GET_ITEM(requests, i);
    if (!Py_IS_TYPE((PyObject *)item, request_type)) {
      return PyErr_Format(PyExc_TypeError, "wait_any takes requests, but item %zd is %s; use isend() or irecv()", i,
                          Py_TYPE(item)->tp_name);
    }
    if (item->unreported) return report(item, (size_t)i, Py_NewRef(item->kept));
    pointers[i] = item->closed ? NULL : item->pointer;
    pending |= !item->closed;
  }
  if (pending) return wait_for_one(requests, pointers);
  PyErr_SetString(PyExc_ValueError, "none of the requests is pending; call wait_any once for each that is");
  return NULL;
}

PyObject *wait_any(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"wait_any", 1, 1, {"requests"}, {0}};
  PyObject *iterable = NULL;
  if (bind_arguments(&signature, args, nargs, keywords, &iterable) < 0) return NULL;
  PyObject *requests = PySequence_Tuple(iterable);
  if (!requests) return NULL;
  pmr_request **pointers = PyMem_Calloc((size_t)PyTuple_GET_SIZE(requests), sizeof *pointers);
  PyObject *result = pointers ? wait_among(requests, pointers) : PyErr_NoMemory();
  PyMem_Free(pointers);
  Py_DECREF(requests);
  return result;
}

static PyMethodDef methods[] = {
    {"wait", METHOD(request_wait), METH_NOARGS,
     "wait($self, /)\n--\n\n"
     "Block until the array is the caller's again, and return the Status.\n\n"
     "A further call gives the same outcome. After Timeout or KeyboardInterrupt the request\n"
     "stays pending, and can be waited on again."},
    {"test", METHOD(request_test), METH_NOARGS,
     "test($self, /)\n--\n\n"
     "Return whether the request has ended, without blocking. After True, wait() gives the Status."},
    {"close", METHOD(close_handle), METH_NOARGS,
     "close($self, /)\n--\n\n"
     "Return once the array is the caller's again.\n\n"
     "A pending send is still delivered; a pending receive is withdrawn."},
    {0},
};

int request_setup(PyObject *module) {
  static const PyType_Slot slots[] = {
      {Py_tp_doc, "A send or a receive under way, from Comm.isend() or irecv().\n\n"
                  "Until it ends, it keeps its array alive and stops it from being resized. A send whose\n"
                  "request is dropped is still delivered; a receive is withdrawn."},
      {Py_tp_dealloc, dealloc_request},
      {Py_tp_methods, methods},
      {0},
  };
  request_type = add_handle_type(module, "pmr.Request", "Handle", sizeof(Request), slots);
  return request_type ? 0 : -1;
}
