/* The calls that move arrays: put and get, their non-blocking forms, put_signal and accumulate. */
#include "heap.h"

typedef enum { PUT, GET, IPUT, IGET, PUT_SIGNAL, ACCUMULATE } Kind;

typedef struct {
  Kind kind;
  int rank;
  Place place;
  int op; /* a pmr_signal_op or a pmr_op */
  uint64_t *signal, value;
} Transfer;

static bool gets(const Transfer *call) { return call->kind == GET || call->kind == IGET; }

static inline int move_bytes(Heap *self, const Transfer *call, void *local) {
  pmr_heap *heap = self->handle.pointer;
  void *place = call->place.address;
  size_t count = (size_t)call->place.count, bytes = count * (size_t)PyArray_ITEMSIZE(call->place.array);
  switch (call->kind) {
  case PUT:
    return pmr_put(heap, place, local, bytes, call->rank);
  case GET:
    return pmr_get(heap, local, place, bytes, call->rank);
  case IPUT:
    return pmr_iput(heap, place, local, bytes, call->rank);
  case IGET:
    return pmr_iget(heap, local, place, bytes, call->rank);
  case PUT_SIGNAL:
    return pmr_put_signal(heap, place, local, bytes, call->signal, call->value, call->op, call->rank);
  default:
    return pmr_accumulate(heap, place, local, count, element_type(call->place.array), call->op, call->rank);
  }
}

static int move_elements(Heap *self, const Transfer *call, PyArrayObject *array) {
  pmr_heap *heap = self->handle.pointer;
  Layout place, local;
  describe_array(call->place.array, &place);
  describe_array(array, &local);
  place.array.data = call->place.address;
  switch (call->kind) {
  case PUT:
    return pmr_put_array(heap, &place.array, &local.array, call->rank);
  case GET:
    return pmr_get_array(heap, &local.array, &place.array, call->rank);
  case IPUT:
    return pmr_iput_array(heap, &place.array, &local.array, call->rank);
  case IGET:
    return pmr_iget_array(heap, &local.array, &place.array, call->rank);
  case PUT_SIGNAL:
    return pmr_put_signal_array(heap, &place.array, &local.array, call->signal, call->value, call->op,
                                call->rank);
  default:
    return pmr_accumulate_array(heap, &place.array, &local.array, call->op, call->rank);
  }
}

static bool is_plain(PyArrayObject *array) {
  return PyArray_IS_C_CONTIGUOUS(array) && PyArray_ISNOTSWAPPED(array);
}

/* Returns a PMR_ERR_* code. */
static inline int move(Heap *self, const Transfer *call, PyArrayObject *array) {
  return is_plain(call->place.array) && is_plain(array) ? move_bytes(self, call, PyArray_DATA(array))
                                                        : move_elements(self, call, array);
}

static void make_blocking(Transfer *call) {
  if (call->kind == IPUT) call->kind = PUT;
  if (call->kind == IGET) call->kind = GET;
}

/* As in NumPy, all is read before anything is written. The library cannot see the overlap, since an
 * array's addresses are not those of its place. */
static int move_through_copy(Heap *self, Transfer *call, PyArrayObject *array) {
  PyArrayObject *copy = (PyArrayObject *)PyArray_NewCopy(array, NPY_CORDER);
  if (!copy) return -1;
  make_blocking(call);
  int status = check_status(move(self, call, copy));
  if (status == 0 && gets(call)) status = PyArray_CopyInto(array, copy);
  Py_DECREF(copy);
  return status;
}

/* The library's copy on one host does not look for signals. The end goes first, so that nothing moves if
 * that lies outside the target's region. */
enum { PIECE_BYTES = 64 << 20 };

static int move_in_pieces(Heap *self, const Transfer *call, PyArrayObject *array) {
  Transfer piece = *call;
  npy_intp size = PyArray_ITEMSIZE(array);
  for (npy_intp left = call->place.count; left > 0; left -= piece.place.count) {
    piece.place.count = Py_MIN(left, PIECE_BYTES / size + 1);
    npy_intp start = (left - piece.place.count) * size;
    piece.place.address = call->place.address + start;
    if (check_status(move_bytes(self, &piece, PyArray_BYTES(array) + start)) < 0 || PyErr_CheckSignals() < 0)
      return -1;
  }
  return 0;
}

static bool needs_pieces(const Transfer *call, PyArrayObject *array) {
  return call->place.count * PyArray_ITEMSIZE(array) > PIECE_BYTES && call->kind != PUT_SIGNAL &&
         is_plain(call->place.array) && is_plain(array);
}

/* Raises for a failure, unlike move. */
static inline int move_or_raise(Heap *self, const Transfer *call, PyArrayObject *array) {
  return needs_pieces(call, array) ? move_in_pieces(self, call, array) : check_status(move(self, call, array));
}

static int start_move(Heap *self, const Transfer *call, PyArrayObject *array) {
  PyObject *needs = new_pair(Py_NewRef(array), pin_array(array));
  if (!needs) return -1;
  int status = move_or_raise(self, call, array);
  lend_until_quiet(self, needs); /* also after a failure, which may have come part of the way */
  return status;
}

static inline int move_object(Heap *self, Transfer *call, PyObject *object) {
  Element element;
  if (!gets(call) && call->place.count == 1 && !PyArray_CheckExact(object) &&
      store_plain_number(object, &call->place, &element)) {
    make_blocking(call);
    return check_status(move_bytes(self, call, &element));
  }
  PyArrayObject *array = gets(call) ? convert_counterpart(object, &call->place, WRITE, "buffer")
                                    : convert_counterpart(object, &call->place, READ, "data");
  if (!array) return -1;
  int status;
  if (call->place.count > 1 && overlaps_place(self, &call->place, call->rank, array)) {
    status = move_through_copy(self, call, array);
  } else if ((call->kind == IPUT || call->kind == IGET) && call->rank != PMR_NULL_RANK) {
    status = start_move(self, call, array);
  } else {
    PyObject *pin = NULL;
    bool refused = call->place.count > 1 && pin_heap_memory(PyArray_DATA(array), &pin) && !pin;
    status = refused ? -1 : move_or_raise(self, call, array);
    Py_XDECREF(pin);
  }
  Py_DECREF(array);
  return status;
}

static inline PyObject *transfer(Heap *self, Transfer *call, PyObject *place, PyObject *local) {
  if (find_place(self, place, call->rank, gets(call) ? READ : WRITE, "place", &call->place) < 0) return NULL;
  bool indexes_nothing = call->rank == PMR_NULL_RANK && !PyArray_Check(place) && !is_tensor(place);
  int status = indexes_nothing ? 0 : move_object(self, call, local);
  release_place(&call->place);
  return status < 0 ? NULL : Py_NewRef(Py_None);
}

static inline PyObject *put_or_get(Heap *self, Kind kind, Signature *signature, PyObject *const *args,
                                   Py_ssize_t nargs, PyObject *keywords) {
  PyObject *values[3] = {0};
  Transfer call = {.kind = kind};
  if (bind_arguments(signature, args, nargs, keywords, values) < 0 ||
      convert_target(self, values[2], &call.rank) < 0)
    return NULL;
  return transfer(self, &call, values[gets(&call)], values[!gets(&call)]);
}

static PyObject *heap_put(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"put", 3, 3, {"place", "data", "rank"}, {0}};
  return put_or_get(self, PUT, &signature, args, nargs, keywords);
}

static PyObject *heap_get(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"get", 3, 3, {"buffer", "place", "rank"}, {0}};
  return put_or_get(self, GET, &signature, args, nargs, keywords);
}

static PyObject *heap_iput(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"iput", 3, 3, {"place", "data", "rank"}, {0}};
  return put_or_get(self, IPUT, &signature, args, nargs, keywords);
}

static PyObject *heap_iget(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"iget", 3, 3, {"buffer", "place", "rank"}, {0}};
  return put_or_get(self, IGET, &signature, args, nargs, keywords);
}

static int convert_signal_op(PyObject *object, int *op) {
  if (!object) return 0;
  if (!PyUnicode_Check(object)) {
    PyErr_Format(PyExc_TypeError, "op must be 'set' or 'add', not %s", Py_TYPE(object)->tp_name);
    return -1;
  }
  *op = PyUnicode_CompareWithASCIIString(object, "add") == 0 ? PMR_SIGNAL_ADD : PMR_SIGNAL_SET;
  if (*op == PMR_SIGNAL_ADD || PyUnicode_CompareWithASCIIString(object, "set") == 0) return 0;
  PyErr_Format(PyExc_ValueError, "op must be 'set' or 'add', not %.80R", object);
  return -1;
}

static PyObject *heap_put_signal(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"put_signal", 5, 6, {"place", "data", "signal", "value", "rank", "op"}, {0}};
  PyObject *values[6] = {0}, *result = NULL;
  Transfer call = {.kind = PUT_SIGNAL, .op = PMR_SIGNAL_SET};
  Place signal;
  Element value;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_target(self, values[4], &call.rank) < 0 || convert_signal_op(values[5], &call.op) < 0 ||
      find_word(self, values[2], call.rank, "signal", &signal) < 0) {
    return NULL;
  }
  if (convert_element(values[3], &signal, "value", &value) == 0) {
    call.signal = (uint64_t *)signal.address;
    call.value = value.bits;
    result = transfer(self, &call, values[0], values[1]);
  }
  release_place(&signal);
  return result;
}

static PyObject *heap_accumulate(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"accumulate", 3, 4, {"place", "data", "rank", "op"}, {0}};
  PyObject *values[4] = {0};
  Transfer call = {.kind = ACCUMULATE};
  Operation operation = {.kernel = PMR_SUM};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_target(self, values[2], &call.rank) < 0 ||
      (values[3] && convert_operation(values[3], &operation) < 0)) {
    return NULL;
  }
  if (operation.function) {
    return PyErr_Format(PyExc_TypeError, "op must be a built-in one such as 'sum', since the target runs no "
                                         "Python; for a function, get and put under a lock");
  }
  call.op = operation.kernel;
  return transfer(self, &call, values[0], values[1]);
}

PyMethodDef put_methods[] = {
    {"put", METHOD(heap_put), WITH_KEYWORDS,
     "put($self, /, place, data, rank)\n--\n\n"
     "Write data to the place on a rank, and return once data may be overwritten.\n\n"
     "data is an array or a buffer with the place's element type and count, or a scalar or a\n"
     "list whose values fit that type. It has arrived after the next quiet()."},
    {"get", METHOD(heap_get), WITH_KEYWORDS,
     "get($self, /, buffer, place, rank)\n--\n\n"
     "Fill buffer, an array of the same element type and count, from the place on a rank."},
    {"iput", METHOD(heap_iput), WITH_KEYWORDS,
     "iput($self, /, place, data, rank)\n--\n\n"
     "Start a put(). data is kept alive, and must not change, until a quiet() succeeds."},
    {"iget", METHOD(heap_iget), WITH_KEYWORDS,
     "iget($self, /, buffer, place, rank)\n--\n\n"
     "Start a get(). buffer is kept alive, and is filled once a quiet() succeeds."},
    {"put_signal", METHOD(heap_put_signal), WITH_KEYWORDS,
     "put_signal($self, /, place, data, signal, value, rank, op='set')\n--\n\n"
     "put(), and then atomically 'set' the place signal to value, or 'add' that to it.\n\n"
     "signal is one uint64 or int64. A rank that sees its update also sees the data."},
    {"accumulate", METHOD(heap_accumulate), WITH_KEYWORDS,
     "accumulate($self, /, place, data, rank, op='sum')\n--\n\n"
     "Combine data into the place on a rank, each element atomically. It completes as a put().\n\n"
     "op is one of the built-in operations of allreduce()."},
    {0},
};
