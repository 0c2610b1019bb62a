/* Comm.cart, and what a grid tells about itself. pmr._grids has the properties. */
#include "native.h"

static int convert_per_axis(PyObject *object, const char *what, int axes, int lowest, int *numbers) {
  int64_t values[PMR_MAX_AXES];
  if (convert_integers(object, what, "axis of the grid", axes, lowest, INT_MAX, values) < 0) return -1;
  for (int axis = 0; axis < axes; axis++) numbers[axis] = (int)values[axis];
  return 0;
}

int count_grid_axes(Comm *grid) {
  int axes;
  if (check_status(pmr_cart_axes(grid->handle.pointer, &axes)) < 0) return -1;
  if (axes > 0) return axes;
  PyErr_SetString(PyExc_TypeError, "this communicator is no grid; make one with grid = comm.cart(dims)");
  return -1;
}

static PyObject *tuple_or_raise(int status, int axes, const int *numbers) {
  return status == PMR_SUCCESS ? new_int_tuple(numbers, (size_t)axes) : raise_status(status);
}

static PyObject *rank_or_raise(int status, int rank) {
  return status != PMR_SUCCESS || rank == PMR_NULL_RANK ? none_or_raise(status) : PyLong_FromLong(rank);
}

static PyObject *comm_cart(Handle *self, PyObject *args) {
  PyObject *dims, *periodic;
  if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &dims, &PyTuple_Type, &periodic)) return NULL;
  Py_ssize_t axes = PyTuple_GET_SIZE(dims);
  if (axes < 1 || axes > PMR_MAX_AXES)
    return PyErr_Format(PyExc_ValueError, "a grid has 1 to %d axes, but dims has %zd entries", PMR_MAX_AXES,
                        axes);
  int extents[PMR_MAX_AXES], wraps[PMR_MAX_AXES];
  if (convert_per_axis(dims, "dims", (int)axes, 0, extents) < 0 ||
      convert_per_axis(periodic, "periodic", (int)axes, 0, wraps) < 0) {
    return NULL;
  }
  pmr_comm *grid;
  return check_status(pmr_cart(self->pointer, (int)axes, extents, wraps, &grid)) == 0 ? new_comm(grid) : NULL;
}

static PyObject *grid_dims(Comm *self, PyObject *Py_UNUSED(unused)) {
  int axes = count_grid_axes(self), dims[PMR_MAX_AXES];
  return axes < 0 ? NULL : tuple_or_raise(pmr_cart_dims(self->handle.pointer, dims), axes, dims);
}

static PyObject *grid_periodic(Comm *self, PyObject *Py_UNUSED(unused)) {
  int axes = count_grid_axes(self), wraps[PMR_MAX_AXES];
  return axes < 0 ? NULL : tuple_or_raise(pmr_cart_periodic(self->handle.pointer, wraps), axes, wraps);
}

static PyObject *grid_coords_of(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"coords_of", 1, 1, {"rank"}, {0}};
  PyObject *given = NULL;
  int axes, rank = 0, coords[PMR_MAX_AXES];
  if (bind_arguments(&signature, args, nargs, keywords, &given) < 0 || (axes = count_grid_axes(self)) < 0 ||
      convert_rank(self, given, "rank", &rank) < 0) {
    return NULL;
  }
  return tuple_or_raise(pmr_cart_coords(self->handle.pointer, rank, coords), axes, coords);
}

static PyObject *grid_rank_at(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"rank_at", 1, 1, {"coords"}, {0}};
  PyObject *given = NULL;
  int axes, rank = 0, coords[PMR_MAX_AXES];
  if (bind_arguments(&signature, args, nargs, keywords, &given) < 0 || (axes = count_grid_axes(self)) < 0 ||
      convert_per_axis(given, "coords", axes, INT_MIN, coords) < 0) {
    return NULL;
  }
  int status = pmr_cart_rank(self->handle.pointer, coords, &rank);
  return rank_or_raise(status, rank);
}

static PyObject *grid_neighbor(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"neighbor", 2, 2, {"axis", "shift"}, {0}};
  PyObject *values[2] = {0};
  int axes, rank = 0;
  int64_t axis, shift;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 || (axes = count_grid_axes(self)) < 0 ||
      convert_integer(values[0], "axis", -axes, axes - 1, &axis) < 0 ||
      convert_integer(values[1], "shift", INT_MIN, INT_MAX, &shift) < 0) {
    return NULL;
  }
  int status =
      pmr_cart_neighbor(self->handle.pointer, (int)(axis < 0 ? axis + axes : axis), (int)shift, &rank);
  return rank_or_raise(status, rank);
}

PyMethodDef grid_methods[] = {
    {"coords_of", METHOD(grid_coords_of), WITH_KEYWORDS,
     "coords_of($self, /, rank)\n--\n\nReturn the coordinates of a rank of this grid."},
    {"rank_at", METHOD(grid_rank_at), WITH_KEYWORDS,
     "rank_at($self, /, coords)\n--\n\n"
     "Return the rank at these coordinates. They wrap around a periodic axis, and give None\n"
     "past an open edge."},
    {"neighbor", METHOD(grid_neighbor), WITH_KEYWORDS,
     "neighbor($self, /, axis, shift)\n--\n\n"
     "Return the rank that lies shift steps along an axis of this grid, or None past an open edge.\n\n"
     "None is the null rank to connect() and send(), but to recv() it means any source."},
    {"_cart", METHOD(comm_cart), METH_VARARGS,
     "_cart($self, dims, periodic, /)\n--\n\nMake a grid from two tuples of integers."},
    {"_dims", METHOD(grid_dims), METH_NOARGS, "_dims($self, /)\n--\n\nReturn the ranks along each axis."},
    {"_periodic", METHOD(grid_periodic), METH_NOARGS,
     "_periodic($self, /)\n--\n\nReturn 0 or 1 for each axis."},
    {0},
};
