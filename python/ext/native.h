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

/* module.c */

PyObject *import_from(const char *module, const char *name);

/* errors.c */

int errors_setup(void);
/* Raises what a PMR_ERR_* code stands for, and returns NULL. */
PyObject *raise_status(int status);
/* Raises pmr.Error, and returns NULL. */
PyObject *raise_error(const char *message);

static inline PyObject *none_or_raise(int status) {
  if (status != PMR_SUCCESS) return raise_status(status);
  Py_RETURN_NONE;
}

/* gil.c */

int gil_setup(void);
/* Notes which thread runs signal handlers. A fork can change that, so each join calls it. */
int note_main_thread(void);
bool on_main_thread(void);
/* For the library's callbacks: runs body with the GIL, on any thread, and returns its result. */
int call_with_gil(int (*body)(void *), void *argument);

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
/* None is INFINITY. */
int convert_seconds(PyObject *object, const char *what, double *seconds);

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
/* An object that, while it lives, stops the owner of the array's memory from resizing it. */
PyObject *pin_array(PyArrayObject *array);

/* handle.c: what Comm, Connection, Window and Exchange have in common */

typedef struct {
  PyObject_HEAD
  void *pointer; /* kept once freed: the library answers a stale handle with an error */
  int (*free)(void *pointer);
  bool closed;
  PyObject *needs; /* what must live until the handle is freed */
  PyObject *weak_references;
} Handle;

/* Makes a type of handle whose plain-Python methods come from a class in pmr._handles. */
PyTypeObject *add_handle_type(PyObject *module, const char *name, const char *base, const PyType_Slot *slots);
/* Takes the pointer over, and frees it on failure. */
PyObject *new_handle(PyTypeObject *type, void *pointer, int (*free)(void *), PyObject *needs);
PyObject *close_handle(Handle *self, PyObject *unused);

/* comm.c, connection.c, window.c, exchange.c */

int comm_setup(PyObject *module);
int connection_setup(PyObject *module);
int window_setup(PyObject *module);
int exchange_setup(PyObject *module);

extern PyTypeObject *window_type;

PyObject *new_comm(pmr_comm *comm);
PyObject *comm_connect(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords);
PyObject *connection_window(Handle *self, PyObject *args);

/* job.c */

PyObject *job_init(PyObject *module, PyObject *unused);
PyObject *job_finalize(PyObject *module, PyObject *unused);
PyObject *job_finalize_at_exit(PyObject *module, PyObject *unused);
/* Called before any way of joining a job. */
int prepare_to_join(void);
bool job_ended_with_interpreter(void);

/* operation.c */

typedef struct {
  pmr_op kernel;      /* used when function is NULL */
  PyObject *function; /* borrowed */
} Operation;

int operation_setup(void);
int convert_operation(PyObject *object, Operation *operation);
/* For an x that is a tuple or a list, which Python's min and max would compare as a whole. */
int refuse_builtin_comparison(PyObject *op);

/* allreduce.c, allreduce_scalar.c, allreduce_function.c */

PyObject *comm_allreduce(Handle *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords);
/* out may be None. */
PyObject *allreduce_array(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out);
int check_result_fits(PyArrayObject *in, PyArrayObject *out);
bool is_scalar(PyObject *object);
PyObject *allreduce_scalar(pmr_comm *comm, PyObject *x, Operation operation, PyObject *out);
/* Returns a PMR_ERR_* code. */
int allreduce_function(pmr_comm *comm, const pmr_array *in, const pmr_array *out, PyArray_Descr *dtype,
                       PyObject *function);

/* overflow.c */

/* Fails if the sum would pass int64, were every rank to hold this value. */
int check_sum_fits(pmr_comm *comm, int64_t value);
/* The allreduce of the int x, which has this value. It fails on every rank or on none. */
PyObject *multiply_ints(pmr_comm *comm, PyObject *x, int64_t value, PyObject *out);

/* memory.c, host.c */

PyObject *allocate(PyObject *module, PyObject *nbytes);
PyObject *find_mpi(PyObject *module, PyObject *args);
PyObject *comm_from_mpi(PyObject *module, PyObject *args);

#endif
