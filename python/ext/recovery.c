/* Comm.revoke, agree, shrink, failed and acknowledge. */
#include "native.h"

static PyObject *comm_revoke(Handle *self, PyObject *Py_UNUSED(unused)) {
  return none_or_raise(pmr_revoke(self->pointer));
}

static PyObject *comm_revoked(Handle *self, PyObject *Py_UNUSED(unused)) {
  int revoked;
  return check_status(pmr_revoked(self->pointer, &revoked)) == 0 ? PyBool_FromLong(revoked) : NULL;
}

static PyObject *comm_agree(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"agree", 0, 1, {"flag"}, {0}};
  PyObject *flag = Py_True;
  if (bind_arguments(&signature, args, nargs, keywords, &flag) < 0) return NULL;
  bool truth = is_bool(flag);
  int64_t bits = truth ? PyObject_IsTrue(flag) : 0;
  if (!truth && convert_integer(flag, "flag, unless a bool,", INT_MIN, INT_MAX, &bits) < 0) return NULL;
  int flags = (int)bits;
  if (check_status(pmr_agree(self->pointer, &flags)) < 0) return NULL;
  return truth ? PyBool_FromLong(flags) : PyLong_FromLong(flags);
}

static PyObject *comm_shrink(Handle *self, PyObject *Py_UNUSED(unused)) {
  pmr_comm *survivors;
  return check_status(pmr_shrink(self->pointer, &survivors)) == 0 ? new_comm(survivors) : NULL;
}

static PyObject *list_dead(Comm *self, bool acknowledge) {
  size_t capacity = (size_t)self->size, count;
  int *ranks = PyMem_Calloc(capacity, sizeof *ranks);
  if (!ranks) return PyErr_NoMemory();
  pmr_comm *comm = self->handle.pointer;
  int status = acknowledge ? pmr_acknowledge(comm, ranks, capacity, &count) : pmr_failed(comm, ranks, capacity, &count);
  PyObject *dead = check_status(status) == 0 ? new_int_tuple(ranks, count) : NULL;
  PyMem_Free(ranks);
  return dead;
}

static PyObject *comm_failed(Comm *self, PyObject *Py_UNUSED(unused)) { return list_dead(self, false); }

static PyObject *comm_acknowledge(Comm *self, PyObject *Py_UNUSED(unused)) { return list_dead(self, true); }

PyMethodDef recovery_methods[] = {
    {"revoke", METHOD(comm_revoke), METH_NOARGS,
     "revoke($self, /)\n--\n\n"
     "End the pending and later calls on this communicator, on every rank, with Revoked.\n\n"
     "It is not collective, and does not wait. agree(), shrink() and failed() still work."},
    {"_revoked", METHOD(comm_revoked), METH_NOARGS, "_revoked($self, /)\n--\n\nSee revoked."},
    {"agree", METHOD(comm_agree), WITH_KEYWORDS,
     "agree($self, /, flag=True)\n--\n\n"
     "Return whether all the ranks that are left passed True. They all get the same answer.\n\n"
     "An integer of 32 bits gives the bitwise and. A dead rank is no error, even one that dies\n"
     "during the call. After Timeout or KeyboardInterrupt, the same call goes on."},
    {"shrink", METHOD(comm_shrink), METH_NOARGS,
     "shrink($self, /)\n--\n\n"
     "Return a new Comm of the ranks that are left, in their old order. They all call it.\n\n"
     "It is no grid, and starts with this one's timeout. A rank that dies during the call may be\n"
     "in it; shrink again. After Timeout or KeyboardInterrupt, the same call goes on."},
    {"failed", METHOD(comm_failed), METH_NOARGS,
     "failed($self, /)\n--\n\nReturn the ranks that this one knows to be dead, in rising order."},
    {"acknowledge", METHOD(comm_acknowledge), METH_NOARGS,
     "acknowledge($self, /)\n--\n\n"
     "Let waits for any rank go on despite the known deaths, and return those as failed() does.\n\n"
     "Until then a receive or probe from any source, and wait_until(), raise PeerFailed."},
    {0},
};
