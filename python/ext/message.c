/* Tagged messages: Comm.send, recv, isend, irecv, probe and iprobe. */
#include "message.h"

/* Numbers and lists of them are converted as NumPy would. */
static PyArrayObject *convert_payload(PyObject *x) {
  if (PyArray_Check(x) || PyObject_CheckBuffer(x) || is_tensor(x)) return convert_array(x, "x");
  bool convertible = is_scalar(x) || PyList_Check(x) || PyTuple_Check(x);
  PyArrayObject *array = convertible ? (PyArrayObject *)PyArray_FROM_O(x) : NULL;
  if (array && element_type(array) != PMR_BYTES) return array;
  if (convertible && !array) return NULL;
  Py_XDECREF(array);
  PyErr_Format(PyExc_TypeError,
               "x must be a CPU tensor, a NumPy array, a buffer or numbers; use send_object() for this %s",
               Py_TYPE(x)->tp_name);
  return NULL;
}

/* Returns the array that the layout describes. */
static inline PyArrayObject *take_message(PyObject *x, bool sends, Layout *layout) {
  PyArrayObject *array = sends ? convert_payload(x) : view_array(x, WRITE, "x");
  if (array && describe_message(x, array, layout) < 0) Py_CLEAR(array);
  return array;
}

/* These two are common, and would take longer to become arrays than to travel. */
static bool is_byte_string(PyObject *x, bool sends) {
  return PyByteArray_CheckExact(x) || (sends && PyBytes_CheckExact(x));
}

/* Both return a PMR_ERR_* code. Without a status they send. */
static int transfer_bytes(pmr_comm *comm, PyObject *x, Address address, pmr_status *status) {
  Py_buffer view;
  if (PyObject_GetBuffer(x, &view, PyBUF_SIMPLE) < 0) return PMR_ERR_CALLBACK;
  int code = status ? pmr_recv(comm, view.buf, (size_t)view.len, address.peer, address.tag, status)
                    : pmr_send(comm, view.buf, (size_t)view.len, address.peer, address.tag);
  PyBuffer_Release(&view);
  return code;
}

static inline int transfer(pmr_comm *comm, PyObject *x, Address address, pmr_status *status) {
  reap_dropped_sends();
  if (is_byte_string(x, !status)) return transfer_bytes(comm, x, address, status);
  Layout layout;
  PyArrayObject *array = take_message(x, !status, &layout);
  if (!array) return PMR_ERR_CALLBACK;
  PyObject *pin = NULL;
  int code = PMR_ERR_CALLBACK;
  if (!pin_heap_memory(layout.array.data, &pin) || pin) {
    code = status ? pmr_recv_array(comm, &layout.array, address.peer, address.tag, status)
                  : pmr_send_array(comm, &layout.array, address.peer, address.tag);
  }
  Py_XDECREF(pin);
  Py_DECREF(array);
  return code;
}

/* A message that completes as a signal handler raises counts as done, but the exception must come out. */
static inline PyObject *outcome(int code, const pmr_status *status) {
  if (code != PMR_SUCCESS || PyErr_Occurred()) return raise_status(code);
  return status ? new_status(status) : Py_NewRef(Py_None);
}

PyObject *post_message(Comm *self, const pmr_array *array, bool sends, Address address, PyObject *needs) {
  pmr_request *request;
  int status = (sends ? pmr_isend_array : pmr_irecv_array)(self->handle.pointer, array, address.peer,
                                                           address.tag, &request);
  return status == PMR_SUCCESS ? new_request(request, sends, needs) : raise_status(status);
}

static PyObject *post_array(Comm *self, PyObject *x, bool sends, Address address) {
  reap_dropped_sends();
  Layout layout;
  PyArrayObject *array = take_message(x, sends, &layout);
  if (!array) return NULL;
  PyObject *pin = pin_array(array);
  PyObject *needs = pin ? PyTuple_Pack(3, array, pin, self) : NULL;
  PyObject *request = needs ? post_message(self, &layout.array, sends, address, needs) : NULL;
  Py_XDECREF(needs);
  Py_XDECREF(pin);
  Py_DECREF(array);
  return request;
}

static PyObject *comm_send(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"send", 2, 3, {"x", "dest", "tag"}, {0}};
  PyObject *values[3] = {0};
  Address address;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_destination(self, values[1], values[2], &address) < 0) {
    return NULL;
  }
  return outcome(transfer(self->handle.pointer, values[0], address, NULL), NULL);
}

static PyObject *comm_recv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"recv", 1, 3, {"x", "source", "tag"}, {0}};
  PyObject *values[3] = {0};
  Address address;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_origin(self, values[1], values[2], &address) < 0) {
    return NULL;
  }
  pmr_status status = {.size = sizeof status};
  return outcome(transfer(self->handle.pointer, values[0], address, &status), &status);
}

static PyObject *comm_isend(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"isend", 2, 3, {"x", "dest", "tag"}, {0}};
  PyObject *values[3] = {0};
  Address address;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_destination(self, values[1], values[2], &address) < 0) {
    return NULL;
  }
  return post_array(self, values[0], true, address);
}

static PyObject *comm_irecv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"irecv", 1, 3, {"x", "source", "tag"}, {0}};
  PyObject *values[3] = {0};
  Address address;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_origin(self, values[1], values[2], &address) < 0) {
    return NULL;
  }
  return post_array(self, values[0], false, address);
}

static PyObject *look(Comm *self, bool waits, Signature *signature, PyObject *const *args, Py_ssize_t nargs,
                      PyObject *keywords) {
  PyObject *values[2] = {0};
  Address address;
  if (bind_arguments(signature, args, nargs, keywords, values) < 0 ||
      convert_origin(self, values[0], values[1], &address) < 0) {
    return NULL;
  }
  pmr_status status = {.size = sizeof status};
  int found = 1;
  int code = waits ? pmr_probe(self->handle.pointer, address.peer, address.tag, &status)
                   : pmr_iprobe(self->handle.pointer, address.peer, address.tag, &found, &status);
  return outcome(code, found ? &status : NULL);
}

static PyObject *comm_probe(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"probe", 0, 2, {"source", "tag"}, {0}};
  return look(self, true, &signature, args, nargs, keywords);
}

static PyObject *comm_iprobe(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"iprobe", 0, 2, {"source", "tag"}, {0}};
  return look(self, false, &signature, args, nargs, keywords);
}

static PyObject *comm_pauses(Handle *self, PyObject *Py_UNUSED(unused)) {
  uint64_t suffered, imposed;
  if (check_status(pmr_comm_pauses(self->pointer, &suffered, &imposed)) < 0) return NULL;
  return new_pair(PyLong_FromUnsignedLongLong(suffered), PyLong_FromUnsignedLongLong(imposed));
}

PyMethodDef message_methods[] = {
    {"send", METHOD(comm_send), WITH_KEYWORDS,
     "send($self, /, x, dest, tag=0)\n--\n\n"
     "Send the elements of x to the rank dest, and return once x may be overwritten.\n\n"
     "That may need the matching receive. x is an array of any layout, a buffer, a number or a\n"
     "list of numbers. dest=None is the null rank, which takes everything at once. Messages to\n"
     "one rank never overtake each other. After Timeout or KeyboardInterrupt the message is\n"
     "still delivered."},
    {"recv", METHOD(comm_recv), WITH_KEYWORDS,
     "recv($self, /, x, source=None, tag=None)\n--\n\n"
     "Receive a message into the array or buffer x, in index order, and return its Status.\n\n"
     "None matches any source or tag. A shorter message is fine. A longer one, or one of\n"
     "another element type, is consumed and raises pmr.Error."},
    {"isend", METHOD(comm_isend), WITH_KEYWORDS,
     "isend($self, /, x, dest, tag=0)\n--\n\n"
     "Start a send(), and return its Request. Leave x alone until that has ended."},
    {"irecv", METHOD(comm_irecv), WITH_KEYWORDS,
     "irecv($self, /, x, source=None, tag=None)\n--\n\n"
     "Start a recv(), and return its Request. Dropping that withdraws the receive."},
    {"probe", METHOD(comm_probe), WITH_KEYWORDS,
     "probe($self, /, source=None, tag=None)\n--\n\n"
     "Wait for a message that recv() would get, return its Status, and leave it."},
    {"iprobe", METHOD(comm_iprobe), WITH_KEYWORDS,
     "iprobe($self, /, source=None, tag=None)\n--\n\n"
     "As probe(), but return None at once if there is no such message."},
    {"_pauses", METHOD(comm_pauses), METH_NOARGS,
     "_pauses($self, /)\n--\n\nReturn the pauses suffered and imposed."},
    {0},
};
