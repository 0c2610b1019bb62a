/* Comm.send_object and recv_object.
 *
 * An object travels as its large buffers and then its pickle, a message each, all with the program's
 * tag. The element id of each is OBJECT_ID plus the number of parts that follow. A pickle that comes
 * alone is received here. An Arrival of pmr._arrivals takes several parts, and what is cut short. */
#include "message.h"

/* A pickle this short is received on the spot, though other threads may be waiting for their turn. */
enum { SHORT_BYTES = 1 << 14 };

/* They keep the parts of an object together. Neither is held while a call waits for another rank's program. */
static PyThread_type_lock sending, claiming;
/* Grows with each use of claiming. While it stands still, no other thread has taken a message. */
static uint64_t claims;
/* The list of Arrivals that were cut short. */
static PyObject *unfinished;

int object_messages_setup(void) {
  if (!(sending = PyThread_allocate_lock()) || !(claiming = PyThread_allocate_lock())) {
    PyErr_NoMemory();
    return -1;
  }
  return (unfinished = import_from("pmr._arrivals", "unfinished")) ? 0 : -1;
}

/* part is bytes, or a flat memoryview. Returns its Request. */
static PyObject *post_part(Comm *self, PyObject *part, Py_ssize_t following, bool sends, Address address) {
  bool bytes = PyBytes_Check(part);
  int64_t length = bytes ? PyBytes_GET_SIZE(part) : PyMemoryView_GET_BUFFER(part)->len;
  pmr_array array =
      describe_records(bytes ? PyBytes_AS_STRING(part) : PyMemoryView_GET_BUFFER(part)->buf, 1, &length);
  array.element_id = OBJECT_ID + (uint32_t)following;
  PyObject *needs = PyTuple_Pack(2, part, self);
  PyObject *request = needs ? post_message(self, &array, sends, address, needs) : NULL;
  Py_XDECREF(needs);
  return request;
}

/* Replaces each part in the list by its Request. */
static int post_parts(Comm *self, PyObject *parts, Address address) {
  if (acquire_lock(sending) < 0) return -1;
  int status = 0;
  for (Py_ssize_t i = 0, count = PyList_GET_SIZE(parts); status == 0 && i < count; i++) {
    PyObject *request = post_part(self, PyList_GET_ITEM(parts, i), count - 1 - i, true, address);
    status = request ? PyList_SetItem(parts, i, request) : -1;
  }
  PyThread_release_lock(sending);
  return status;
}

static int send_parts(Comm *self, PyObject *parts, Address address) {
  reap_dropped_sends(); /* before the lock, since that may run any code */
  if (post_parts(self, parts, address) < 0) return -1;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(parts); i++) {
    PyObject *status = request_wait((Handle *)PyList_GET_ITEM(parts, i), NULL);
    if (!status) return -1;
    Py_DECREF(status);
  }
  return 0;
}

static PyObject *comm_send_object(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"send_object", 2, 3, {"obj", "dest", "tag"}, {0}};
  PyObject *values[3] = {0};
  Address address;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_destination(self, values[1], values[2], &address) < 0) {
    return NULL;
  }
  PyObject *parts = PyList_New(0), *stream = parts ? dump_object(values[0], parts) : NULL;
  bool sent = stream && PyList_Append(parts, stream) == 0 && send_parts(self, parts, address) == 0;
  Py_XDECREF(stream);
  Py_XDECREF(parts);
  return sent ? Py_NewRef(Py_None) : NULL;
}

/* Returns None, or what a function of pmr._arrivals makes of the oldest unfinished Arrival that matches. */
static PyObject *with_unfinished(const char *function, Comm *self, Address from) {
  if (PyList_GET_SIZE(unfinished) == 0) Py_RETURN_NONE;
  return call_python("pmr._arrivals", function, "(Oii)", self, from.peer, from.tag);
}

/* Waits until there is something to claim. Returns 1 if status describes that, and 0 for an unfinished one. */
static int await_object(Comm *self, Address from, pmr_status *status) {
  PyObject *arrival = with_unfinished("find", self, from);
  if (!arrival) return -1;
  bool probes = arrival == Py_None;
  Py_DECREF(arrival);
  if (probes && check_status(pmr_probe(self->handle.pointer, from.peer, from.tag, status)) < 0) return -1;
  /* A handler that is due would otherwise raise just after the call, and the object be lost. */
  return PyErr_Occurred() || PyErr_CheckSignals() < 0 ? -1 : probes;
}

/* Returns a short pickle, or for a longer one the pair of its Request and the bytes that it fills. */
static PyObject *claim_pickle(Comm *self, const pmr_status *status) {
  Address from = {status->source, status->tag};
  PyObject *stream = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)status->bytes);
  if (!stream) return NULL;
  if (status->bytes > SHORT_BYTES) return new_pair(post_part(self, stream, 0, false, from), stream);
  int code = pmr_recv(self->handle.pointer, PyBytes_AS_STRING(stream), status->bytes, from.peer, from.tag, NULL);
  if (check_status(code) < 0 || PyErr_Occurred()) Py_CLEAR(stream);
  return stream;
}

/* Returns the pickle of such a pair, once it has come. */
static PyObject *await_pickle(Comm *self, PyObject *pair, const pmr_status *status) {
  PyObject *request = PyTuple_GET_ITEM(pair, 0), *stream = PyTuple_GET_ITEM(pair, 1);
  PyObject *ended = request_wait((Handle *)request, NULL);
  Py_XDECREF(ended);
  if (ended && PyErr_CheckSignals() == 0) return Py_NewRef(stream);
  PyObject *error = take_exception();
  PyObject *kept = call_python("pmr._arrivals", "keep", "(ONOOO)", self, new_status(status), request, stream, error);
  if (kept) raise_object(error);
  Py_XDECREF(kept);
  Py_DECREF(error);
  return NULL;
}

/* Needs the lock. Returns what claim_pickle does, an Arrival whose receives are posted, or None if another
 * thread was quicker. */
static PyObject *claim(Comm *self, Address from, int known, pmr_status *status) {
  PyObject *resumed = with_unfinished("resume", self, from);
  if (resumed != Py_None) return resumed;
  Py_DECREF(resumed);
  if (!known && check_status(pmr_iprobe(self->handle.pointer, from.peer, from.tag, &known, status)) < 0) return NULL;
  if (!known) Py_RETURN_NONE;
  if (status->element_id == OBJECT_ID) return claim_pickle(self, status);
  return call_python("pmr._arrivals", "begin", "(ON)", self, new_status(status));
}

static PyObject *claim_next(Comm *self, Address from, pmr_status *status) {
  for (;;) {
    uint64_t seen = claims;
    int known = await_object(self, from, status);
    if (known < 0 || acquire_lock(claiming) < 0) return NULL;
    PyObject *claimed = claim(self, from, known && seen == claims, status);
    claims++;
    PyThread_release_lock(claiming);
    if (claimed != Py_None) return claimed;
    Py_DECREF(claimed);
  }
}

static PyObject *comm_recv_object(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"recv_object", 0, 3, {"source", "tag", "with_status"}, {0}};
  PyObject *values[3] = {NULL, NULL, Py_False};
  Address from;
  int with_status;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_origin(self, values[0], values[1], &from) < 0 || (with_status = PyObject_IsTrue(values[2])) < 0) {
    return NULL;
  }
  reap_dropped_sends();
  pmr_status status = {.size = sizeof status};
  PyObject *claimed = claim_next(self, from, &status), *result;
  if (claimed && PyTuple_Check(claimed)) Py_SETREF(claimed, await_pickle(self, claimed, &status));
  if (!claimed) return NULL;
  if (PyBytes_Check(claimed)) {
    result = load_object(claimed);
    if (result && with_status) result = new_pair(result, new_status(&status));
  } else {
    result = call_python("pmr._arrivals", "finish", "(Oi)", claimed, with_status);
  }
  Py_DECREF(claimed);
  return result;
}

PyMethodDef object_message_methods[] = {
    {"send_object", METHOD(comm_send_object), WITH_KEYWORDS,
     "send_object($self, /, obj, dest, tag=0)\n--\n\n"
     "Send a copy of any object that pickles, for recv_object().\n\n"
     "It may be of any size, and its large arrays travel from where they lie. As send(), the\n"
     "call may need the matching receive. After Timeout or KeyboardInterrupt the object is still\n"
     "delivered, so leave its arrays alone."},
    {"recv_object", METHOD(comm_recv_object), WITH_KEYWORDS,
     "recv_object($self, /, source=None, tag=None, with_status=False)\n--\n\n"
     "Return an object from send_object(). None matches any source or tag.\n\n"
     "With with_status, return (object, Status), for the source and the tag. Threads may call\n"
     "this at once. If the next message that matches is no object, raise pmr.Error and leave it.\n"
     "After Timeout or KeyboardInterrupt, the next call carries on."},
    {0},
};
