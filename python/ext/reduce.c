/* Comm.allreduce, reduce, scan and exscan, and their work for arrays. */
#include "native.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

static int reduce_described(pmr_comm *comm, const pmr_array *in, const pmr_array *out, Operation operation) {
  switch ((Reduction)operation.reduction) {
  case REDUCE:
    return pmr_reduce_array(comm, in, operation.no_result ? NULL : out, operation.kernel, operation.root);
  case SCAN:
    return pmr_scan_array(comm, in, out, operation.kernel);
  case EXSCAN:
    return pmr_exscan_array(comm, in, out, operation.kernel);
  default:
    return pmr_allreduce_array(comm, in, out, operation.kernel);
  }
}

/* Returns a PMR_ERR_* code. It is out of line so that the usual call does without its large frame. */
__attribute__((noinline)) static int reduce_any_layout(pmr_comm *comm, PyArrayObject *in, PyArrayObject *out,
                                                       Operation operation) {
  Layout source, destination;
  describe_array(in, &source);
  describe_array(out, &destination);
  if (!operation.function) return reduce_described(comm, &source.array, &destination.array, operation);
  if (identify_elements(in, &source) < 0) return PMR_ERR_CALLBACK;
  destination.array.element_id = source.array.element_id;
  PyArray_Descr *dtype = source.array.type == PMR_BYTES ? (PyArray_Descr *)Py_NewRef(PyArray_DESCR(in))
                                                        : PyArray_DescrFromType(PyArray_TYPE(in));
  int status = reduce_with_python(comm, &source.array, &destination.array, operation, dtype);
  Py_DECREF(dtype);
  return status;
}

int check_has_kernels(PyArrayObject *array, const char *remedy) {
  if (element_type(array) != PMR_BYTES) return 0;
  PyErr_Format(PyExc_TypeError, "no built-in op reduces %S; convert x to a numeric type%s",
               PyArray_DESCR(array), remedy);
  return -1;
}

/* Returns a PMR_ERR_* code. */
static int reduce(pmr_comm *comm, PyArrayObject *in, PyArrayObject *out, Operation operation) {
  if (operation.function) return reduce_any_layout(comm, in, out, operation);
  if (check_has_kernels(in, ", or pass a function as op") < 0) return PMR_ERR_TYPE;
  if (!PyArray_ISCARRAY_RO(in) || !PyArray_ISCARRAY_RO(out))
    return reduce_any_layout(comm, in, out, operation);
  return reduce_plain(comm, PyArray_DATA(in), PyArray_DATA(out), (size_t)count_elements(in),
                      element_type(in), operation);
}

PyObject *reduce_array(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out) {
  PyArrayObject *in = convert_array(x, "x");
  if (!in) return NULL;
  PyObject *result = NULL;
  if (operation.no_result && operation.reduction == REDUCE) {
    result = none_or_raise(reduce(comm, in, in, operation)); /* the library is given no output */
  } else {
    PyArrayObject *destination = result_like(out, in);
    if (destination) result = finish_result(reduce(comm, in, destination, operation), destination, out);
    if (result && operation.no_result) Py_SETREF(result, Py_NewRef(Py_None));
  }
  Py_DECREF(in);
  return result;
}

/* op may be NULL. */
ALWAYS_INLINE PyObject *reduce_anything(Comm *self, PyObject *x, PyObject *op, Operation operation,
                                        PyObject *out) {
  if (op) {
    Operation chosen = {0}; /* apart, so that the other stays in registers */
    if (convert_operation(op, &chosen) < 0) return NULL;
    operation.kernel = chosen.kernel;
    operation.function = chosen.function;
  }
  /* A function has no identity to give. */
  if (operation.reduction == EXSCAN && operation.function && self->rank == 0) operation.no_result = true;
  if (operation.no_result) out = Py_None;
  if (!PyArray_CheckExact(x) && is_scalar(x)) return reduce_scalar(self->handle.pointer, x, operation, out);
  if ((PyTuple_Check(x) || PyList_Check(x)) && refuse_builtin_comparison(op) < 0) return NULL;
  return reduce_array(self->handle.pointer, x, operation, out);
}

ALWAYS_INLINE PyObject *reduce_without_root(Comm *self, Reduction reduction, Signature *signature,
                                            PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  PyObject *values[3] = {NULL, NULL, Py_None};
  if (nargs == 1 && !keywords) {
    values[0] = args[0];
  } else if (bind_arguments(signature, args, nargs, keywords, values) < 0) {
    return NULL;
  }
  return reduce_anything(self, values[0], values[1], (Operation){.kernel = PMR_SUM, .reduction = reduction},
                         values[2]);
}

static PyObject *comm_allreduce(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"allreduce", 1, 3, {"x", "op", "out"}, {0}};
  return reduce_without_root(self, ALLREDUCE, &signature, args, nargs, keywords);
}

static PyObject *comm_scan(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"scan", 1, 3, {"x", "op", "out"}, {0}};
  return reduce_without_root(self, SCAN, &signature, args, nargs, keywords);
}

static PyObject *comm_exscan(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"exscan", 1, 3, {"x", "op", "out"}, {0}};
  return reduce_without_root(self, EXSCAN, &signature, args, nargs, keywords);
}

static PyObject *comm_reduce(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"reduce", 1, 4, {"x", "op", "root", "out"}, {0}};
  PyObject *values[4] = {NULL, NULL, NULL, Py_None};
  int root = 0;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_rank(self, values[2], "root", &root) < 0) {
    return NULL;
  }
  Operation operation = {
      .kernel = PMR_SUM, .reduction = REDUCE, .no_result = root != self->rank, .root = root};
  return reduce_anything(self, values[0], values[1], operation, values[3]);
}

PyMethodDef reduce_methods[] = {
    {"allreduce", METHOD(comm_allreduce), WITH_KEYWORDS,
     "allreduce($self, /, x, op='sum', out=None)\n--\n\n"
     "Combine every rank's x, element by element. All ranks get the same bits.\n\n"
     "A scalar gives a scalar of its own type; an array, a buffer or a list gives a new array.\n"
     "With out, which has the shape and element type of x and may be x itself, the result\n"
     "goes there and out is returned.\n\n"
     "op is 'sum', 'prod', 'min', 'max', 'land', 'lor', 'lxor', 'band', 'bor' or 'bxor', the\n"
     "matching NumPy ufunc or its name, or an associative function f(a, b). That gets pieces\n"
     "of the data as 1-D arrays, a from lower ranks than b, and returns their combination.\n\n"
     "A sum of bool scalars counts. A sum or product of Python ints raises OverflowError\n"
     "where it could pass int64; the integers of NumPy wrap around. A timeout, an interrupt,\n"
     "an exception in f or a disagreement between ranks revokes the communicator."},
    {"reduce", METHOD(comm_reduce), WITH_KEYWORDS,
     "reduce($self, /, x, op='sum', root=0, out=None)\n--\n\n"
     "As allreduce(), but only root gets the result. The others get None, and ignore out."},
    {"scan", METHOD(comm_scan), WITH_KEYWORDS,
     "scan($self, /, x, op='sum', out=None)\n--\n\n"
     "As allreduce(), but over the ranks from 0 up to this one."},
    {"exscan", METHOD(comm_exscan), WITH_KEYWORDS,
     "exscan($self, /, x, op='sum', out=None)\n--\n\n"
     "As allreduce(), but over the ranks before this one.\n\n"
     "Rank 0 gets the identity of op, such as 0 for a sum. With a function of your own it\n"
     "gets None, and ignores out."},
    {0},
};
