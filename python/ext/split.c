/* Comm.split and split_host. */
#include "native.h"

static PyObject *comm_split(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"split", 1, 2, {"color", "key"}, {0}};
  PyObject *values[2] = {0};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  int64_t color = PMR_NO_COLOR, key = 0;
  if (is_bool(values[0])) {
    color = PyObject_IsTrue(values[0]); /* as in split(rank < 2) */
  } else if (values[0] != Py_None &&
             convert_integer(values[0], "color, unless None,", 0, INT_MAX, &color) < 0) {
    return NULL;
  }
  if (values[1] && convert_integer(values[1], "key", INT_MIN, INT_MAX, &key) < 0) return NULL;
  pmr_comm *part;
  if (check_status(pmr_split(self->pointer, (int)color, (int)key, &part)) < 0) return NULL;
  return part ? new_comm(part) : Py_NewRef(Py_None);
}

static PyObject *comm_split_host(Handle *self, PyObject *Py_UNUSED(unused)) {
  pmr_comm *host;
  return check_status(pmr_split_host(self->pointer, &host)) == 0 ? new_comm(host) : NULL;
}

PyMethodDef split_methods[] = {
    {"split", METHOD(comm_split), WITH_KEYWORDS,
     "split($self, /, color, key=0)\n--\n\n"
     "Return a new Comm of the ranks that pass the same color, ordered by key and then by rank.\n\n"
     "The call is collective. color is 0 or more, or a bool; a rank that passes None gets None.\n"
     "The new communicator starts with this one's timeout."},
    {"split_host", METHOD(comm_split_host), METH_NOARGS,
     "split_host($self, /)\n--\n\n"
     "Return a new Comm of the ranks on this host, in their order. The call is collective."},
    {0},
};
