/* What the files of pmr._native share. The extension converts arguments and nothing else.
 * Unless a comment says otherwise, a function needs the GIL, returns a new reference or 0,
 * and fails with NULL or -1 and an exception set. */
#ifndef PMR_NATIVE_H
#define PMR_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION /* NumPy 1.24 added nothing to it */
#define PY_ARRAY_UNIQUE_SYMBOL pmr_numpy_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <stdbool.h>

#include "pmr.h"

/* A method table holds functions of several signatures. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define WITH_KEYWORDS (METH_FASTCALL | METH_KEYWORDS)

/* The element ids of what the binding itself sends. Those of an object's messages count down to OBJECT_ID,
 * and there are at most OBJECT_PARTS of them; pmr._element_ids has these two as well. */
enum { PRODUCT_ID = 1, RECORD_ID = 2, OBJECT_ID = 0x706b0000, OBJECT_PARTS = 1024 };

/* interpreter.c */

PyObject *import_from(const char *module, const char *name);
/* Calls a function of a module, with the arguments of Py_BuildValue. The format is that of a tuple. */
PyObject *call_python(const char *module, const char *name, const char *format, ...);
/* Takes both references over, either of which may be NULL after a failure. */
PyObject *new_pair(PyObject *first, PyObject *second);
PyObject *new_int_tuple(const int *numbers, size_t count);

/* errors.c */

int errors_setup(void);
/* Raises what a PMR_ERR_* code stands for, and returns NULL. */
PyObject *raise_status(int status);
/* Raises pmr.Error as PyErr_Format would, and returns NULL. */
PyObject *raise_error(const char *format, ...);

/* Clears the exception that is set, and returns it. */
PyObject *take_exception(void);

/* Raises such an exception. The caller keeps its reference. */
static inline void raise_object(PyObject *exception) { PyErr_SetObject((PyObject *)Py_TYPE(exception), exception); }

static inline int check_status(int status) {
  if (status == PMR_SUCCESS) return 0;
  raise_status(status);
  return -1;
}

static inline PyObject *none_or_raise(int status) {
  if (status != PMR_SUCCESS) return raise_status(status);
  Py_RETURN_NONE;
}

/* gil.c */

int gil_setup(void);
bool holds_gil(void);
/* Notes which thread runs signal handlers. A fork can change that, so each join calls it. */
int note_main_thread(void);
bool on_main_thread(void);
/* Set whenever the main thread has waited, since a signal handler may then be due. */
extern bool main_thread_has_waited;
/* For the library's callbacks: runs body with the GIL, on any thread, and returns its result. */
int call_with_gil(int (*body)(void *), void *argument);
/* Without the GIL while it waits. It fails if a signal handler raises. */
int acquire_lock(PyThread_type_lock lock);

/* sites.c */

void sites_setup(void);

/* arguments.c. `what` names the argument in a message. */

typedef struct {
  const char *function;
  Py_ssize_t required, count;
  const char *names[8];
  PyObject *interned[8];
} Signature;

/* Sorts a vectorcall's arguments into values, as borrowed references. Absent ones stay as they are. */
int bind_arguments(Signature *signature, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords,
                   PyObject **values);
int convert_integer(PyObject *object, const char *what, int64_t lowest, int64_t highest, int64_t *value);
/* Stores exactly count integers, one for each of the things that `each` names. */
int convert_integers(PyObject *object, const char *what, const char *each, Py_ssize_t count, int64_t lowest,
                     int64_t highest, int64_t *values);
/* None is INFINITY. */
int convert_seconds(PyObject *object, const char *what, double *seconds);

static inline bool is_bool(PyObject *object) { return PyBool_Check(object) || PyArray_IsScalar(object, Bool); }

/* arrays.c */

typedef enum { READ, WRITE } Access;

/* A pmr_array with a copy of its shape and strides, which another thread could change. */
typedef struct {
  pmr_array array;
  int64_t shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
} Layout;

/* PMR_BYTES for a dtype that the library lacks. */
pmr_type element_type(PyArrayObject *array);
/* An ndarray on the object's own memory, if its elements can travel. */
PyArrayObject *view_array(PyObject *object, Access access, const char *what);
/* The same for reading, but lists and the like are converted as NumPy would. */
PyArrayObject *convert_array(PyObject *object, const char *what);
void describe_array(PyArrayObject *array, Layout *layout);
/* Adds the element_id to the description of an array of PMR_BYTES. */
int identify_elements(PyArrayObject *array, Layout *layout);
/* Both of those. */
int describe_elements(PyArrayObject *array, Layout *layout);
/* For the array that views object. A buffer of bytes has no element type, and so matches any. */
int describe_message(PyObject *object, PyArrayObject *array, Layout *layout);
/* Whether a number, which may be another rank's, is a pmr_type other than PMR_BYTES. */
static inline bool has_dtype(int32_t type) { return type > PMR_BYTES && type <= PMR_COMPLEX128; }
PyArray_Descr *dtype_of(pmr_type type);
/* An object that, while it lives, stops the owner of the array's memory from resizing it. */
PyObject *pin_array(PyArrayObject *array);
/* Has a new array keep the owner of its memory alive. Takes both references over; the array may be NULL. */
PyObject *set_owner(PyObject *array, PyObject *owner);

static inline npy_intp count_elements(PyArrayObject *array) {
  npy_intp count = 1;
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) count *= PyArray_DIM(array, axis);
  return count;
}

/* tensors.c */

bool has_tensor_protocol(PyObject *object);
/* Whether it is another library's array, on any device. The usual arguments are told by their types alone. */
static inline bool is_tensor(PyObject *object) {
  unsigned long builtin = Py_TPFLAGS_LONG_SUBCLASS | Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS |
                          Py_TPFLAGS_BYTES_SUBCLASS;
  return !PyArray_CheckExact(object) && !PyType_HasFeature(Py_TYPE(object), builtin) && !PySlice_Check(object) &&
         !PyMemoryView_Check(object) && !PyArray_Check(object) && has_tensor_protocol(object);
}
/* An ndarray on a tensor's memory. It fails for a device's. */
PyObject *view_tensor(PyObject *tensor, const char *what);
PyObject *unwrap_tensor(PyObject *module, PyObject *args);

/* results.c: the arrays that collectives fill */

typedef struct {
  int axes;
  npy_intp extents[NPY_MAXDIMS + 1];
} Shape;

/* The array's shape without its first `skipped` axes, after a new one unless `leading` is NO_AXIS. */
enum { NO_AXIS = -1 };
void derive_shape(PyArrayObject *array, int skipped, npy_intp leading, Shape *shape);
/* Of the dtype's element type, in C order and native byte order. */
PyArrayObject *new_array(PyArray_Descr *dtype, const Shape *shape);
/* A view of out if that has this element type and shape, or a new array if out is None.
 * `subject` names what has the shape. */
PyArrayObject *result_array(PyObject *out, PyArray_Descr *dtype, const Shape *shape, const char *subject);
/* The same for a result that is like x. */
PyArrayObject *result_like(PyObject *out, PyArrayObject *x);
/* Takes the reference to result_array's array over, and returns what the program is to get. */
PyObject *finish_result(int status, PyArrayObject *array, PyObject *out);

/* handle.c: what Comm, Connection, Window, Exchange, Request, Heap and Region have in common */

typedef struct {
  PyObject_HEAD
  void *pointer; /* kept once freed: the library answers a stale handle with an error */
  int (*free)(void *pointer);
  bool closed;
  bool unreported; /* a wait has succeeded, but raised an interrupt */
  PyObject *needs; /* what must live until the handle is freed */
  PyObject *lent;  /* what must live besides, until the transfer under way has ended */
  PyObject *kept;  /* what the type keeps for itself, also after close() */
  PyObject *weak_references;
} Handle;

/* Makes a type of handle whose plain-Python methods come from a class in pmr._handles.
 * Its instances have `size` bytes, and begin with a Handle. */
PyTypeObject *add_handle_type(PyObject *module, const char *name, const char *base, size_t size,
                              const PyType_Slot *slots);
int add_methods(PyTypeObject *type, PyMethodDef *table);
/* Takes the pointer over, and frees it on failure. */
PyObject *new_handle(PyTypeObject *type, void *pointer, int (*free)(void *), PyObject *needs);
PyObject *close_handle(Handle *self, PyObject *unused);
void dealloc_handle(Handle *self);
PyObject *end_of_test(Handle *self, int status, int done);
PyObject *settle_wait(Handle *self, int status);

/* What the wait of a window or an exchange returns. */
static inline PyObject *end_of_wait(Handle *self, int status) {
  if (status != PMR_SUCCESS || main_thread_has_waited || self->unreported) return settle_wait(self, status);
  Py_RETURN_NONE;
}

/* comm.c */

/* The library is asked for these two only once, since that takes as long as a short message. */
typedef struct {
  Handle handle;
  int rank, size;
} Comm;

int comm_setup(PyObject *module);
PyObject *new_comm(pmr_comm *comm);
/* The range is checked here, or a miscomputed -2 would be taken for the null rank. An absent
 * object leaves the rank as it is. */
int convert_rank(Comm *comm, PyObject *object, const char *what, int *rank);

/* From grid.c. It fails for a communicator that is no grid. */
int count_grid_axes(Comm *grid);

/* Comm's methods, each table in the file of its name. */
extern PyMethodDef split_methods[], grid_methods[], halo_methods[], reduce_methods[], location_methods[],
    persistent_methods[], exact_sum_methods[], stacked_methods[], scatter_methods[], joined_methods[],
    frames_methods[], message_methods[], object_message_methods[], memory_methods[], heap_methods[],
    recovery_methods[];

/* connection.c, window.c, exchange.c, halo.c */

int connection_setup(PyObject *module);
int window_setup(PyObject *module);
int exchange_setup(PyObject *module);

extern PyTypeObject *window_type;

typedef enum { OF_WINDOWS, HALO, PERSISTENT } ExchangeKind;

typedef struct {
  Handle handle;
  ExchangeKind kind;
} Exchange;

PyObject *comm_connect(Comm *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords);
PyObject *connection_window(Handle *self, PyObject *args);
/* Takes the pointer over, as new_handle does. */
PyObject *new_exchange(ExchangeKind kind, pmr_exchange *exchange, PyObject *needs, PyObject *kept);
/* Starts or runs a halo on other arrays than its own. */
PyObject *step_halo_on(Exchange *self, PyObject *arrays, bool waits);

/* status.c, request.c, dropped.c */

int status_setup(PyObject *module);
int request_setup(PyObject *module);

PyObject *new_status(const pmr_status *status);
/* Takes the pointer over, as new_handle does. */
PyObject *new_request(pmr_request *request, bool sends, PyObject *needs);
PyObject *request_wait(Handle *self, PyObject *unused);
PyObject *wait_any(PyObject *module, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords);

/* Takes over a send whose Request is gone, with the reference to what it needs. False if memory is short. */
bool adopt_dropped_send(pmr_request *request, PyObject *needs);
/* Lets go of dropped sends that have ended. It looks at few that have not, and never raises. */
void reap_dropped_sends(void);

/* pickles.c, object_messages.c */

int pickles_setup(void);
int object_messages_setup(void);
/* Returns the pickle, and appends to the list `large` a memoryview of each buffer that stays outside it. */
PyObject *dump_object(PyObject *object, PyObject *large);
PyObject *dump(PyObject *module, PyObject *object);
PyObject *load_object(PyObject *stream);

/* job.c */

PyObject *job_init(PyObject *module, PyObject *unused);
PyObject *job_finalize(PyObject *module, PyObject *unused);
PyObject *job_set_profiling(PyObject *module, PyObject *on);
PyObject *job_leave_at_exit(PyObject *module, PyObject *dies);
/* Called before any way of joining a job. */
int prepare_to_join(void);
bool job_ended_with_interpreter(void);
/* The rank is exiting without finalize, so its transfers go on until the process ends. */
bool job_abandoned(void);

/* bridge.c */

PyObject *load_bridge(PyObject *module, PyObject *path);

/* operation.c */

typedef enum { ALLREDUCE, REDUCE, SCAN, EXSCAN } Reduction;

/* All of a reduction but its data. It fits two registers. */
typedef struct {
  uint8_t kernel;     /* a pmr_op, used when function is NULL */
  uint8_t reduction;  /* a Reduction */
  bool no_result;     /* for this rank */
  int root;           /* of a REDUCE */
  PyObject *function; /* borrowed */
} Operation;

int operation_setup(void);
/* Sets the kernel or the function. */
int convert_operation(PyObject *object, Operation *operation);
/* For an x that is a tuple or a list, which Python's min and max would compare as a whole. */
int refuse_builtin_comparison(PyObject *op);

/* reduce.c, reduce_scalar.c, reduce_function.c. out may be None. */

PyObject *reduce_array(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out);
/* Fails unless one of the built-in operations may suit the array. */
int check_has_kernels(PyArrayObject *array, const char *remedy);
bool is_scalar(PyObject *object);
/* The only element of an array, as a scalar of Python or of NumPy, whichever model is. Takes the array over. */
PyObject *scalar_like(PyObject *model, PyArrayObject *array);
PyObject *reduce_scalar(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out);

/* These three return a PMR_ERR_* code. */
int reduce_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, Operation operation,
                pmr_reduce_function *function, void *context);
int reduce_with_python(pmr_comm *comm, const pmr_array *in, const pmr_array *out, Operation operation,
                       PyArray_Descr *dtype);

static inline int reduce_plain(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type,
                               Operation operation) {
  if (operation.reduction == ALLREDUCE) return pmr_allreduce(comm, in, out, count, type, operation.kernel);
  if (operation.reduction == SCAN) return pmr_scan(comm, in, out, count, type, operation.kernel);
  if (operation.reduction == EXSCAN) return pmr_exscan(comm, in, out, count, type, operation.kernel);
  return pmr_reduce(comm, in, operation.no_result ? NULL : out, count, type, operation.kernel, operation.root);
}

/* rows.c: the parts of arrays, along their first axis */

/* x as an array that has a first axis. */
PyArrayObject *convert_rows(PyObject *x);
/* The same, if that axis has an entry for each rank. */
PyArrayObject *convert_row_per_rank(Comm *comm, PyObject *x);
/* Stores the rows that each rank is to get, which must be all of the array's. */
int convert_counts(Comm *comm, PyObject *counts, PyArrayObject *array, int64_t *rows);
size_t elements_per_row(PyArrayObject *array);

/* Records that the binding's own steps exchange, which no call of the program's would match. */
static inline pmr_array describe_records(void *records, size_t record_bytes, const int64_t *count) {
  return (pmr_array){.size = sizeof(pmr_array),
                     .data = records,
                     .type = PMR_BYTES,
                     .element_bytes = record_bytes,
                     .element_id = RECORD_ID,
                     .dimensions = 1,
                     .shape = count};
}

/* overflow.c */

/* Fails if the sum would pass int64, were every rank to hold this value. */
int check_sum_fits(pmr_comm *comm, int64_t value);
/* The product of the ranks' ints x, of which this one has the value. It fails wherever that overflows. */
PyObject *multiply_ints(pmr_comm *comm, PyObject *x, int64_t value, Operation operation, PyObject *out);

/* heap.c, mapping.c. heap.h has the rest. */

int heap_setup(PyObject *module);
/* After a communicator is freed, or all are: makes the arrays of their heaps and regions private. */
int release_ended_heaps(void);
/* False for an address in no array from a heap. Else stores what stops its block from being freed, or NULL. */
bool pin_heap_memory(const void *address, PyObject **pin);

/* memory.c, host.c */

PyObject *allocate(PyObject *module, PyObject *nbytes);
PyObject *find_mpi(PyObject *module, PyObject *args);
PyObject *comm_from_mpi(PyObject *module, PyObject *args);

#endif
