/* The type Exchange. What it needs is the tuple of its windows. */
#include "native.h"

static int free_exchange(void *exchange) { return pmr_exchange_free(exchange); }

static int window_pointers(PyObject *windows, pmr_window **pointers) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(windows); i++) {
    PyObject *item = PyTuple_GET_ITEM(windows, i);
    if (!Py_IS_TYPE(item, window_type)) {
      PyErr_Format(PyExc_TypeError,
                   "an exchange is made of windows, but item %zd is %s; use send_window() or recv_window()",
                   i, Py_TYPE(item)->tp_name);
      return -1;
    }
    pointers[i] = ((Handle *)item)->pointer;
  }
  return 0;
}

static PyObject *new_exchange(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  PyObject *iterable;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:Exchange", (char *[]){"windows", NULL}, &iterable))
    return NULL;
  PyObject *windows = PySequence_Tuple(iterable);
  if (!windows) return NULL;
  size_t count = (size_t)PyTuple_GET_SIZE(windows);
  pmr_window **pointers = PyMem_Calloc(count, sizeof *pointers);
  PyObject *self = NULL;
  if (!pointers) {
    PyErr_NoMemory();
  } else if (window_pointers(windows, pointers) == 0) {
    pmr_exchange *exchange;
    int status = pmr_exchange_create(pointers, count, &exchange);
    self = status == PMR_SUCCESS ? new_handle(type, exchange, free_exchange, windows) : raise_status(status);
  }
  PyMem_Free(pointers);
  Py_DECREF(windows);
  return self;
}

static PyObject *exchange_start(Handle *self, PyObject *Py_UNUSED(unused)) {
  return none_or_raise(pmr_exchange_start(self->pointer));
}

static PyObject *exchange_test(Handle *self, PyObject *Py_UNUSED(unused)) {
  int done;
  int status = pmr_exchange_test(self->pointer, &done);
  return status == PMR_SUCCESS ? PyBool_FromLong(done) : raise_status(status);
}

static PyObject *exchange_wait(Handle *self, PyObject *Py_UNUSED(unused)) {
  return none_or_raise(pmr_exchange_wait(self->pointer));
}

static PyObject *exchange_run(Handle *self, PyObject *Py_UNUSED(unused)) {
  return none_or_raise(pmr_exchange_run(self->pointer));
}

static PyObject *get_windows(Handle *self, void *Py_UNUSED(closure)) {
  return self->needs ? Py_NewRef(self->needs) : PyTuple_New(0);
}

static PyMethodDef methods[] = {
    {"start", METHOD(exchange_start), METH_NOARGS,
     "start($self, /)\n--\n\nPost every window, without blocking."},
    {"test", METHOD(exchange_test), METH_NOARGS,
     "test($self, /)\n--\n\n"
     "Return whether every window is done, without blocking. After True, wait() is not needed."},
    {"wait", METHOD(exchange_wait), METH_NOARGS,
     "wait($self, /)\n--\n\n"
     "Wait for every window. After Timeout or KeyboardInterrupt it can be called again."},
    {"run", METHOD(exchange_run), METH_NOARGS, "run($self, /)\n--\n\nstart(), then wait()."},
    {"close", METHOD(close_handle), METH_NOARGS,
     "close($self, /)\n--\n\nFree the exchange. Windows that are referred to elsewhere stay usable."},
    {0},
};

static PyGetSetDef properties[] = {
    {"windows", (getter)get_windows, NULL, "The windows, in order; none once the exchange is closed.", NULL},
    {0},
};

int exchange_setup(PyObject *module) {
  static const PyType_Slot slots[] = {
      {Py_tp_doc, "Exchange(windows)\n--\n\n"
                  "Windows that one call drives, in the order given. The exchange keeps them alive."},
      {Py_tp_new, new_exchange},
      {Py_tp_methods, methods},
      {Py_tp_getset, properties},
      {0},
  };
  PyTypeObject *type = add_handle_type(module, "pmr.Exchange", "Handle", slots);
  Py_XDECREF(type);
  return type ? 0 : -1;
}
