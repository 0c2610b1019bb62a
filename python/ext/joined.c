/* Comm.gatherv, allgatherv and alltoallv. The ranks first exchange Offers, so that each learns what is
 * coming, and all notice together if the parts cannot be joined. */
#include "native.h"

typedef enum { GATHERV, ALLGATHERV, ALLTOALLV } Movement;

typedef struct {
  int64_t rows;  /* -1 from a rank whose arguments are wrong */
  uint64_t form; /* a hash of the element type and of the shape of a row */
} Offer;

/* What a call holds until it ends. The pointers are to one entry for each rank. */
typedef struct {
  Comm *comm;
  Movement movement;
  int root;
  PyArrayObject *in;
  Layout source;
  Offer *made, *got;
  int64_t *sent, *received; /* in rows, and at last in elements */
} Join;

static uint64_t hash_form(const pmr_array *array) {
  uint64_t hash = (uint64_t)array->element_id << 32 | (uint64_t)array->type << 8 | array->dimensions;
  for (size_t axis = 0; axis < array->dimensions; axis++) {
    hash *= 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) + (axis ? (uint64_t)array->shape[axis] : array->element_bytes);
  }
  return hash;
}

static int check_input(Join *call, PyObject *x, PyObject *counts) {
  if (!(call->in = convert_rows(x)) || describe_elements(call->in, &call->source) < 0) return -1;
  if (call->movement == ALLTOALLV) return convert_counts(call->comm, counts, call->in, call->sent);
  call->sent[0] = PyArray_DIM(call->in, 0);
  return 0;
}

/* Returns 1 if all parts fit together, and 0 if not. */
static int exchange_offers(Join *call, bool wrong) {
  int64_t size = call->comm->size, offers = call->movement == ALLTOALLV ? size : 1;
  uint64_t form = wrong ? 0 : hash_form(&call->source.array);
  for (int i = 0; i < offers; i++) call->made[i] = (Offer){wrong ? -1 : call->sent[i], form};
  pmr_array made = describe_records(call->made, sizeof(Offer), &offers);
  pmr_array got = describe_records(call->got, sizeof(Offer), &size);
  int status = (call->movement == ALLTOALLV ? pmr_alltoall_array
                                            : pmr_allgather_array)(call->comm->handle.pointer, &made, &got);
  if (check_status(status) < 0) return -1;
  for (int rank = 0; rank < size; rank++) {
    if (call->got[rank].rows < 0 || call->got[rank].form != form) return 0;
    call->received[rank] = call->got[rank].rows;
  }
  return 1;
}

static int agree(Join *call, PyObject *x, PyObject *counts) {
  PyObject *error = check_input(call, x, counts) < 0 ? take_exception() : NULL;
  int fits = exchange_offers(call, error != NULL);
  if (fits == 0) {
    /* It raises on every rank, unless only empty lists were in the way. */
    PyObject *mended = call_python("pmr._agreement", "reconcile_parts", "(OOOO)", call->comm, x,
                                   error ? Py_None : (PyObject *)call->in, error ? error : Py_None);
    Py_XSETREF(call->in, (PyArrayObject *)mended);
    fits = mended && describe_elements(call->in, &call->source) == 0 ? exchange_offers(call, false) : -1;
    if (fits == 0)
      raise_error("the ranks' parts differ in element type or shape; pass the same on every rank");
  }
  Py_XDECREF(error);
  return fits == 1 ? 0 : -1;
}

/* Returns a PMR_ERR_* code. */
static int move_parts(Join *call, PyArrayObject *data) {
  int64_t row = (int64_t)elements_per_row(data);
  for (int rank = 0; rank < call->comm->size; rank++) {
    call->received[rank] *= row;
    if (call->movement == ALLTOALLV) call->sent[rank] *= row;
  }
  Layout destination;
  describe_array(data, &destination);
  destination.array.element_id = call->source.array.element_id;
  pmr_comm *comm = call->comm->handle.pointer;
  const pmr_array *in = &call->source.array, *out = &destination.array;
  const size_t *received = (size_t *)call->received;
  if (call->movement == GATHERV) return pmr_gatherv_array(comm, in, out, received, call->root);
  if (call->movement == ALLGATHERV) return pmr_allgatherv_array(comm, in, out, received);
  return pmr_alltoallv_array(comm, in, (size_t *)call->sent, out, received);
}

/* A rank whose out does not fit still takes part, and raises afterwards. */
static PyObject *receive_parts(Join *call, PyObject *out) {
  npy_intp total = 0;
  for (int rank = 0; rank < call->comm->size; rank++) {
    if (__builtin_add_overflow(total, call->received[rank], &total)) return PyErr_NoMemory();
  }
  Shape shape;
  derive_shape(call->in, 1, total, &shape);
  PyArrayObject *data = result_array(out, PyArray_DESCR(call->in), &shape, "the result");
  if (data) return finish_result(move_parts(call, data), data, out);
  if (out == Py_None) return NULL;
  PyObject *error = take_exception(), *discarded = receive_parts(call, Py_None);
  if (discarded) raise_object(error);
  Py_XDECREF(discarded);
  Py_DECREF(error);
  return NULL;
}

static PyObject *join_parts(Join *call, PyObject *out) {
  if (call->movement == GATHERV && call->root != call->comm->rank) {
    int status = pmr_gatherv_array(call->comm->handle.pointer, &call->source.array, NULL, NULL, call->root);
    return status == PMR_SUCCESS ? PyTuple_Pack(2, Py_None, Py_None) : raise_status(status);
  }
  npy_intp size = call->comm->size;
  PyObject *counts = PyArray_SimpleNew(1, &size, NPY_INT64);
  if (!counts) return NULL;
  memcpy(PyArray_DATA((PyArrayObject *)counts), call->received, (size_t)size * sizeof(int64_t));
  return new_pair(receive_parts(call, out), counts);
}

static PyObject *join(Comm *self, Movement movement, PyObject *x, PyObject *counts, PyObject *root,
                      PyObject *out) {
  Join call; /* not cleared, since a Layout is large */
  call.comm = self;
  call.movement = movement;
  call.root = 0;
  if (convert_rank(self, root, "root", &call.root) < 0) return NULL;
  call.made = PyMem_Malloc((size_t)self->size * 2 * (sizeof(Offer) + sizeof(int64_t)));
  if (!call.made) return PyErr_NoMemory();
  call.got = call.made + self->size;
  call.sent = (int64_t *)(call.got + self->size);
  call.received = call.sent + self->size;
  PyObject *result = agree(&call, x, counts) == 0 ? join_parts(&call, out) : NULL;
  Py_XDECREF(call.in);
  PyMem_Free(call.made);
  return result;
}

static PyObject *comm_gatherv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"gatherv", 1, 3, {"x", "root", "out"}, {0}};
  PyObject *values[3] = {NULL, NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return join(self, GATHERV, values[0], NULL, values[1], values[2]);
}

static PyObject *comm_allgatherv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"allgatherv", 1, 2, {"x", "out"}, {0}};
  PyObject *values[2] = {NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return join(self, ALLGATHERV, values[0], NULL, NULL, values[1]);
}

static PyObject *comm_alltoallv(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"alltoallv", 2, 3, {"x", "counts", "out"}, {0}};
  PyObject *values[3] = {NULL, NULL, Py_None};
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0) return NULL;
  return join(self, ALLTOALLV, values[0], values[1], NULL, values[2]);
}

PyMethodDef joined_methods[] = {
    {"gatherv", METHOD(comm_gatherv), WITH_KEYWORDS,
     "gatherv($self, /, x, root=0, out=None)\n--\n\n"
     "Return (data, counts) on root: every rank's x joined along the first axis, and their lengths.\n\n"
     "The others get (None, None). A part may be empty. If the ranks differ in element type or\n"
     "in the further axes, or one's x is wrong, every rank raises. data is out, if that is given."},
    {"allgatherv", METHOD(comm_allgatherv), WITH_KEYWORDS,
     "allgatherv($self, /, x, out=None)\n--\n\nAs gatherv(), but every rank gets (data, counts)."},
    {"alltoallv", METHOD(comm_alltoallv), WITH_KEYWORDS,
     "alltoallv($self, /, x, counts, out=None)\n--\n\n"
     "Cut x along its first axis, and send counts[r] entries to each rank r.\n\n"
     "Return (data, counts) as allgatherv() does: the parts that came, joined in rank order,\n"
     "and their lengths. If one rank's x or counts are wrong, every rank raises."},
    {0},
};
