/* Comm.scatter and scatterv. Only the root knows what is coming, so it first scatters a Form to each rank. */
#include "native.h"

enum { FORM_AXES = 4 };

/* It fits the cache line of a short message. With a type of PMR_BYTES only the rows hold, and
 * pmr._agreement spreads the rest: an unusual dtype, a longer shape, or the root's exception. */
typedef struct {
  int64_t extents[FORM_AXES]; /* the rank's rows, then the shape of a row */
  int32_t type, axes;
} Form;

/* What a call holds until it ends. */
typedef struct {
  Comm *comm;
  int root;
  bool unequal;
  PyArrayObject *in; /* these three on the root alone */
  Form *forms;
  int64_t *counts;
  PyArrayObject *part;
  PyObject *error; /* this rank's, put off so that the others need not wait for it */
} Scatter;

static int check_input(Scatter *call, PyObject *x, PyObject *counts, PyObject *out) {
  call->in = call->unequal ? convert_rows(x) : convert_row_per_rank(call->comm, x);
  if (!call->in) return -1;
  if (call->unequal && convert_counts(call->comm, counts, call->in, call->counts) < 0) return -1;
  Shape shape;
  derive_shape(call->in, 1, call->unequal ? call->counts[call->root] : NO_AXIS, &shape);
  call->part = result_array(out, PyArray_DESCR(call->in), &shape, "the result");
  return call->part ? 0 : -1;
}

static int prepare_root(Scatter *call, PyObject *x, PyObject *counts, PyObject *out) {
  int size = call->comm->size;
  if (!(call->forms = PyMem_Malloc((size_t)size * (sizeof(Form) + sizeof(int64_t))))) {
    PyErr_NoMemory();
    return -1;
  }
  call->counts = (int64_t *)(call->forms + size);
  Form form = {.type = PMR_BYTES};
  if (check_input(call, x, counts, out) < 0) {
    call->error = take_exception();
  } else if (PyArray_NDIM(call->in) <= FORM_AXES) {
    form.type = element_type(call->in);
    form.axes = PyArray_NDIM(call->in);
    for (int axis = 1; axis < form.axes; axis++) form.extents[axis] = PyArray_DIM(call->in, axis);
  }
  for (int rank = 0; rank < size; rank++) {
    form.extents[0] = call->unequal && !call->error ? call->counts[rank] : 1;
    call->forms[rank] = form;
  }
  return 0;
}

/* Returns the dtype, and stores the shape of this rank's part. */
static PyArray_Descr *learn_form(Scatter *call, Shape *shape) {
  Form form;
  int64_t one = 1, size = call->comm->size;
  pmr_array all = describe_records(call->forms, sizeof form, &size),
            own = describe_records(&form, sizeof form, &one);
  if (check_status(
          pmr_scatter_array(call->comm->handle.pointer, call->forms ? &all : NULL, &own, call->root)) < 0)
    return NULL;
  if (has_dtype(form.type) && form.axes <= FORM_AXES) {
    shape->axes = 0;
    for (int axis = call->unequal ? 0 : 1; axis < form.axes; axis++)
      shape->extents[shape->axes++] = form.extents[axis];
    return dtype_of(form.type);
  }
  PyArrayObject *model = (PyArrayObject *)call_python("pmr._agreement", "spread_model", "(OiOO)", call->comm,
                                                      call->root, call->in ? (PyObject *)call->in : Py_None,
                                                      call->error ? call->error : Py_None);
  if (!model) return NULL;
  derive_shape(model, 1, call->unequal ? form.extents[0] : NO_AXIS, shape);
  PyArray_Descr *dtype = (PyArray_Descr *)Py_NewRef(PyArray_DESCR(model));
  Py_DECREF(model);
  return dtype;
}

/* A rank whose out does not fit still takes its part, and raises afterwards. */
static int prepare_part(Scatter *call, PyObject *out) {
  Shape shape;
  PyArray_Descr *dtype = learn_form(call, &shape);
  if (!dtype) return -1;
  if (!call->part) call->part = result_array(out, dtype, &shape, "the result");
  if (!call->part && out != Py_None) {
    call->error = take_exception();
    call->part = new_array(dtype, &shape);
  }
  Py_DECREF(dtype);
  return call->part ? 0 : -1;
}

static int move_parts(Scatter *call) {
  pmr_comm *comm = call->comm->handle.pointer;
  Layout source, destination;
  if (describe_elements(call->part, &destination) < 0) return -1;
  if (call->in) {
    describe_array(call->in, &source);
    source.array.element_id = destination.array.element_id;
  }
  const pmr_array *in = call->in ? &source.array : NULL;
  if (!call->unequal) return check_status(pmr_scatter_array(comm, in, &destination.array, call->root));
  for (int rank = 0; in && rank < call->comm->size; rank++)
    call->counts[rank] *= (int64_t)elements_per_row(call->in);
  return check_status(pmr_scatterv_array(comm, in, (size_t *)call->counts, &destination.array, call->root));
}

/* counts is NULL for equal parts. */
static PyObject *scatter(Comm *self, PyObject *x, PyObject *counts, PyObject *root, PyObject *out) {
  Scatter call = {.comm = self, .unequal = counts != NULL};
  if (convert_rank(self, root, "root", &call.root) < 0) return NULL;
  PyObject *result = NULL;
  if ((call.root != self->rank || prepare_root(&call, x, counts, out) == 0) &&
      prepare_part(&call, out) == 0 && move_parts(&call) == 0) {
    if (call.error) {
      raise_object(call.error);
    } else {
      result = out == Py_None ? PyArray_Return((PyArrayObject *)Py_NewRef(call.part)) : Py_NewRef(out);
    }
  }
  Py_XDECREF(call.error);
  Py_XDECREF(call.part);
  Py_XDECREF(call.in);
  PyMem_Free(call.forms);
  return result;
}

static PyObject *comm_scatter(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"scatter", 0, 3, {"x", "root", "out"}, {0}};
  PyObject *values[3] = {Py_None, NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return scatter(self, values[0], NULL, values[1], values[2]);
}

static PyObject *comm_scatterv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"scatterv", 0, 4, {"x", "counts", "root", "out"}, {0}};
  PyObject *values[4] = {Py_None, Py_None, NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return scatter(self, values[0], values[1], values[2], values[3]);
}

PyMethodDef scatter_methods[] = {
    {"scatter", METHOD(comm_scatter), WITH_KEYWORDS,
     "scatter($self, /, x=None, root=0, out=None)\n--\n\n"
     "Return x[rank] of root's x, whose length is the number of ranks.\n\n"
     "The others' x is ignored, and may be None. A 1-D x gives each rank a scalar. The result\n"
     "goes into out, if that is given. If root's arguments are wrong, every rank raises."},
    {"scatterv", METHOD(comm_scatterv), WITH_KEYWORDS,
     "scatterv($self, /, x=None, counts=None, root=0, out=None)\n--\n\n"
     "Cut root's x along its first axis, and return this rank's counts[rank] entries.\n\n"
     "counts add up to len(x), and may be 0. The others' x and counts are ignored, and may be\n"
     "None. The result goes into out, if that is given. If root's arguments are wrong, every\n"
     "rank raises."},
    {0},
};
