/* Comm.broadcast, gather, allgather and alltoall: the collectives in which every rank knows every size. */
#include "native.h"

typedef enum { GATHER, ALLGATHER, ALLTOALL } Movement;

static PyObject *comm_broadcast(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"broadcast", 1, 2, {"x", "root"}, {0}};
  PyObject *values[2] = {0};
  int root = 0;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_rank(self, values[1], "root", &root) < 0) {
    return NULL;
  }
  PyObject *x = values[0];
  if (!PyArray_Check(x) && (is_scalar(x) || !PyObject_CheckBuffer(x)) && !is_tensor(x)) {
    PyErr_Format(PyExc_TypeError,
                 "broadcast works in place, so x must be a CPU tensor, a NumPy array or a buffer on every rank, "
                 "not %s; for anything else use x = comm.broadcast_object(x)",
                 Py_TYPE(x)->tp_name);
    return NULL;
  }
  PyArrayObject *array = view_array(x, root == self->rank ? READ : WRITE, "x");
  if (!array) return NULL;
  Layout layout;
  if (describe_elements(array, &layout) == 0)
    return finish_result(pmr_broadcast_array(self->handle.pointer, &layout.array, root), array, x);
  Py_DECREF(array);
  return NULL;
}

/* Returns a PMR_ERR_* code. out is NULL off the root of a gather. */
static int move(pmr_comm *comm, Movement movement, PyArrayObject *in, PyArrayObject *out, int root) {
  Layout source, destination;
  if (describe_elements(in, &source) < 0) return PMR_ERR_CALLBACK;
  if (!out) return pmr_gather_array(comm, &source.array, NULL, root);
  describe_array(out, &destination);
  destination.array.element_id = source.array.element_id;
  if (movement == GATHER) return pmr_gather_array(comm, &source.array, &destination.array, root);
  if (movement == ALLGATHER) return pmr_allgather_array(comm, &source.array, &destination.array);
  return pmr_alltoall_array(comm, &source.array, &destination.array);
}

static PyObject *stack(Comm *self, Movement movement, PyObject *x, PyObject *out, int root) {
  PyArrayObject *in = movement == ALLTOALL ? convert_row_per_rank(self, x) : convert_array(x, "x");
  if (!in) return NULL;
  PyObject *result = NULL;
  if (movement == GATHER && root != self->rank) {
    result = none_or_raise(move(self->handle.pointer, GATHER, in, NULL, root));
  } else {
    Shape shape;
    derive_shape(in, movement == ALLTOALL ? 1 : 0, self->size, &shape);
    PyArrayObject *destination = result_array(out, PyArray_DESCR(in), &shape, "the result");
    if (destination)
      result = finish_result(move(self->handle.pointer, movement, in, destination, root), destination, out);
  }
  Py_DECREF(in);
  return result;
}

static PyObject *comm_gather(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"gather", 1, 3, {"x", "root", "out"}, {0}};
  PyObject *values[3] = {NULL, NULL, Py_None};
  int root = 0;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_rank(self, values[1], "root", &root) < 0) {
    return NULL;
  }
  return stack(self, GATHER, values[0], values[2], root);
}

static PyObject *comm_allgather(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"allgather", 1, 2, {"x", "out"}, {0}};
  PyObject *values[2] = {NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return stack(self, ALLGATHER, values[0], values[1], 0);
}

static PyObject *comm_alltoall(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"alltoall", 1, 2, {"x", "out"}, {0}};
  PyObject *values[2] = {NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return stack(self, ALLTOALL, values[0], values[1], 0);
}

PyMethodDef stacked_methods[] = {
    {"broadcast", METHOD(comm_broadcast), WITH_KEYWORDS,
     "broadcast($self, /, x, root=0)\n--\n\n"
     "Overwrite the array x with root's, in place, and return x.\n\n"
     "Every rank passes the same element type and size. If the others do not know those,\n"
     "use broadcast_object()."},
    {"gather", METHOD(comm_gather), WITH_KEYWORDS,
     "gather($self, /, x, root=0, out=None)\n--\n\n"
     "Return every rank's x, stacked on a new first axis, on root. The others get None.\n\n"
     "x is a scalar or an array, of the same element type and shape on every rank. On root\n"
     "the result goes into out, if that is given; the others ignore it."},
    {"allgather", METHOD(comm_allgather), WITH_KEYWORDS,
     "allgather($self, /, x, out=None)\n--\n\nAs gather(), but every rank gets the result."},
    {"alltoall", METHOD(comm_alltoall), WITH_KEYWORDS,
     "alltoall($self, /, x, out=None)\n--\n\n"
     "Send x[r] to each rank r, and return an array whose entry r came from rank r.\n\n"
     "x has the same element type and shape on every rank, and len(x) is the number of ranks.\n"
     "The result goes into out, if that is given, which may be x."},
    {0},
};
