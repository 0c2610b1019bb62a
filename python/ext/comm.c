/* The type Comm. Its plain-Python methods are those of pmr._handles.CommBase. */
#include "native.h"

#include <math.h>

static PyTypeObject *comm_type;

static int free_comm(void *comm) { return pmr_comm_free(comm); }

PyObject *new_comm(pmr_comm *comm) {
  int rank = pmr_rank(comm), size = pmr_size(comm);
  Comm *self = (Comm *)new_handle(comm_type, comm, free_comm, NULL);
  if (!self) return NULL;
  self->rank = rank;
  self->size = size;
  PyObject *prepared = size < 2 ? Py_NewRef(Py_None) : call_python("pmr._exit", "prepare_for_failure", "()");
  if (!prepared) Py_CLEAR(self);
  Py_XDECREF(prepared);
  return (PyObject *)self;
}

int convert_rank(Comm *comm, PyObject *object, const char *what, int *rank) {
  int64_t value = *rank;
  if (object && convert_integer(object, what, 0, comm->size - 1, &value) < 0) {
    if (comm->size == 1 && PyErr_ExceptionMatches(PyExc_ValueError)) {
      PyObject *cause = take_exception();
      PyErr_Format(PyExc_ValueError, "%S; there is one rank, as in a program that was started without `pmr run -n N`", cause);
      Py_DECREF(cause);
    }
    return -1;
  }
  *rank = (int)value;
  return 0;
}

static PyObject *number_or_raise(int number) {
  return number < 0 ? raise_status(PMR_ERR_HANDLE) : PyLong_FromLong(number);
}

static PyObject *get_rank(Handle *self, void *Py_UNUSED(closure)) {
  return number_or_raise(pmr_rank(self->pointer));
}

static PyObject *get_size(Handle *self, void *Py_UNUSED(closure)) {
  return number_or_raise(pmr_size(self->pointer));
}

static PyObject *get_timeout(Handle *self, void *Py_UNUSED(closure)) {
  double seconds;
  int status = pmr_comm_get_timeout(self->pointer, &seconds);
  if (status != PMR_SUCCESS) return raise_status(status);
  return isinf(seconds) ? Py_NewRef(Py_None) : PyFloat_FromDouble(seconds);
}

static int set_timeout(Handle *self, PyObject *value, void *Py_UNUSED(closure)) {
  if (!value) {
    PyErr_SetString(PyExc_TypeError, "timeout cannot be deleted; set it to None for no limit");
    return -1;
  }
  double seconds;
  if (convert_seconds(value, "timeout", &seconds) < 0) return -1;
  return check_status(pmr_comm_set_timeout(self->pointer, seconds));
}

static PyObject *get_known_rank(Comm *self, void *Py_UNUSED(closure)) { return PyLong_FromLong(self->rank); }

static PyObject *get_known_size(Comm *self, void *Py_UNUSED(closure)) { return PyLong_FromLong(self->size); }

static PyObject *comm_close(Handle *self, PyObject *Py_UNUSED(unused)) {
  PyObject *result = close_handle(self, NULL);
  if (result) reap_dropped_sends();
  if (result && release_ended_heaps() < 0) Py_CLEAR(result);
  return result;
}

static PyObject *comm_barrier(Handle *self, PyObject *Py_UNUSED(unused)) {
  if (check_status(pmr_barrier(self->pointer)) < 0) return NULL;
  reap_dropped_sends();
  Py_RETURN_NONE;
}

static PyObject *comm_abort(Handle *self, PyObject *args) {
  PyObject *number;
  const char *message;
  int64_t status;
  /* The system keeps 8 bits of a status, and 0 would pass for success. */
  if (!PyArg_ParseTuple(args, "Os:abort", &number, &message) ||
      convert_integer(number, "status", 1, 255, &status) < 0) {
    return NULL;
  }
  return raise_status(pmr_abort(self->pointer, (int)status, message));
}

static PyMethodDef methods[] = {
    {"barrier", METHOD(comm_barrier), METH_NOARGS,
     "barrier($self, /)\n--\n\n"
     "Return once every rank has called it. A timeout or an interrupt revokes the communicator."},
    {"connect", METHOD(comm_connect), WITH_KEYWORDS,
     "connect($self, /, peer, send_id=0, recv_id=0)\n--\n\n"
     "Return a Connection to the rank peer, without waiting for it.\n\n"
     "It pairs with the one that peer makes to this rank with the two ids swapped; equal ids\n"
     "pair in order of creation. peer may be this rank, or None for the null rank, with which\n"
     "every transfer completes at once and moves nothing."},
    {"close", METHOD(comm_close), METH_NOARGS,
     "close($self, /)\n--\n\n"
     "Deliver what was posted, and free the communicator with its connections, exchanges,\n"
     "requests, heaps and regions. Communicators that were made from it live on.\n"
     "Not collective."},
    {"_abort", METHOD(comm_abort), METH_VARARGS,
     "_abort($self, status, message, /)\n--\n\nEnd the job at once."},
    {0},
};

static PyGetSetDef properties[] = {
    {"rank", (getter)get_rank, NULL, "This rank's number, from 0 to size - 1.", NULL},
    {"size", (getter)get_size, NULL, "The number of ranks.", NULL},
    {"timeout", (getter)get_timeout, (setter)set_timeout,
     "The seconds after which any one wait raises Timeout. None, the default, is no limit.", NULL},
    {"_rank", (getter)get_known_rank, NULL, "As rank, but quicker, since it does not notice a close().",
     NULL},
    {"_size", (getter)get_known_size, NULL, "As size, in the same way.", NULL},
    {0},
};

int comm_setup(PyObject *module) {
  static const PyType_Slot slots[] = {
      {Py_tp_doc, "A group of ranks, from pmr.init(), pmr.from_mpi4py(), split() or cart().\n\n"
                  "All its ranks call its collectives in the same order, from one thread at a time."},
      {Py_tp_methods, methods},
      {Py_tp_getset, properties},
      {0},
  };
  comm_type = add_handle_type(module, "pmr.Comm", "CommBase", sizeof(Comm), slots);
  if (!comm_type) return -1;
  PyMethodDef *tables[] = {split_methods,    grid_methods,       halo_methods,      reduce_methods,
                           location_methods, persistent_methods, exact_sum_methods, stacked_methods,
                           scatter_methods,  joined_methods,     frames_methods,    message_methods,
                           memory_methods,   heap_methods,       recovery_methods,  object_message_methods};
  for (size_t i = 0; i < Py_ARRAY_LENGTH(tables); i++) {
    if (add_methods(comm_type, tables[i]) < 0) return -1;
  }
  return 0;
}
