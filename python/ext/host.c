/* pmr_host_callbacks over the MPI library that mpi4py has loaded. They need no GIL, so the library's
 * own threads can call them, and no mpi.h, so one build serves every MPI. */
#include "native.h"

#include <dlfcn.h>

/* A handle is an int in MPICH's ABI, and a pointer in Open MPI's and the standard's. Either travels
 * in one register, and lies at the start of a word in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an int must lie at the start of a word");
typedef void *MpiHandle;

/* An MPI_Status has 20 to 32 bytes in those ABIs. */
typedef struct {
  int64_t words[16];
} MpiStatus;

typedef int CopyAttribute(MpiHandle comm, int key, void *state, void *value, void *copy, int *copied);
typedef int DeleteAttribute(MpiHandle comm, int key, void *value, void *state);

/* Set once. MPI_SUCCESS is 0 in every MPI. */
static struct {
  int (*Isend)(const void *, int, MpiHandle type, int peer, int tag, MpiHandle comm, MpiHandle *request);
  int (*Irecv)(void *, int, MpiHandle type, int peer, int tag, MpiHandle comm, MpiHandle *request);
  int (*Test)(MpiHandle *request, int *done, MpiStatus *);
  int (*Get_count)(const MpiStatus *, MpiHandle type, int *count);
  int (*Cancel)(MpiHandle *request);
  int (*Wait)(MpiHandle *request, MpiStatus *);
  int (*Abort)(MpiHandle comm, int status);
  int (*Finalized)(int *);
  int (*Comm_free)(MpiHandle *comm);
  int (*Comm_create_keyval)(CopyAttribute *, DeleteAttribute *, int *key, void *state);
  int (*Comm_set_attr)(MpiHandle comm, int key, void *value);
  int (*Comm_free_keyval)(int *key);
  MpiHandle byte, world;
  bool found;
} mpi;

/* The callbacks. Their context is a duplicate communicator's handle, and their request is MPI's. */

static int host_isend(void *comm, const void *buffer, size_t bytes, int peer, int tag, void **request) {
  return mpi.Isend(buffer, (int)bytes, mpi.byte, peer, tag, comm, request);
}

static int host_irecv(void *comm, void *buffer, size_t bytes, int peer, int tag, void **request) {
  return mpi.Irecv(buffer, (int)bytes, mpi.byte, peer, tag, comm, request);
}

static int host_test(void *Py_UNUSED(comm), void *request, int *done, size_t *bytes) {
  MpiStatus status = {0}; /* a send leaves it unset */
  int count = 0, error = mpi.Test(&request, done, &status);
  if (!error && *done) {
    mpi.Get_count(&status, mpi.byte, &count);
    *bytes = (size_t)count;
  }
  return error;
}

static int host_cancel(void *Py_UNUSED(comm), void *request) {
  int error = mpi.Cancel(&request);
  return error ? error : mpi.Wait(&request, &(MpiStatus){0});
}

/* MPI would answer another call after its end with an abort of its own. */
static bool running(void) {
  int finalized = 1;
  mpi.Finalized(&finalized);
  return !finalized;
}

/* On another communicator, MPICH would wait for its ranks. */
static void host_abort(void *Py_UNUSED(comm), int status) {
  if (running()) mpi.Abort(mpi.world, status);
}

static void host_release(void *comm) {
  if (running()) mpi.Comm_free(&comm);
}

static int copy_nothing(MpiHandle Py_UNUSED(comm), int Py_UNUSED(key), void *Py_UNUSED(state),
                        void *Py_UNUSED(value), void *Py_UNUSED(copy), int *copied) {
  return *copied = 0;
}

static int on_finalize(MpiHandle Py_UNUSED(comm), int Py_UNUSED(key), void *Py_UNUSED(value),
                       void *Py_UNUSED(state)) {
  pmr_finalize_callbacks();
  return 0;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while MPI still works. */
static int watch_finalize(MpiHandle self) {
  int key, error = mpi.Comm_create_keyval(copy_nothing, on_finalize, &key, NULL);
  if (error) return error;
  error = mpi.Comm_set_attr(self, key, NULL);
  mpi.Comm_free_keyval(&key);
  return error;
}

/* In the dynamic linker's order, so that a preloaded MPI tool sees pmr's calls as it sees mpi4py's. */
static void *find_function(void *module, const char *name) {
  void *function = dlsym(RTLD_DEFAULT, name);
  if (!function) function = dlsym(module, name);
  if (!function) raise_error("mpi4py's MPI does not export %s; use one that is a shared library", name);
  return function;
}

static bool find_functions(void *module) {
#define FIND(name) (mpi.name = find_function(module, "MPI_" #name))
  return FIND(Isend) && FIND(Irecv) && FIND(Test) && FIND(Get_count) && FIND(Cancel) && FIND(Wait) &&
         FIND(Abort) && FIND(Finalized) && FIND(Comm_free) && FIND(Comm_create_keyval) &&
         FIND(Comm_set_attr) && FIND(Comm_free_keyval);
#undef FIND
}

static int convert_handle(PyObject *number, void *handle) {
  *(MpiHandle *)handle = PyLong_AsVoidPtr(number);
  return !PyErr_Occurred();
}

PyObject *find_mpi(PyObject *Py_UNUSED(module), PyObject *args) {
  if (mpi.found) Py_RETURN_NONE;
  PyObject *file;
  MpiHandle self;
  if (!PyArg_ParseTuple(args, "O&O&O&O&", PyUnicode_FSConverter, &file, convert_handle, &mpi.byte,
                        convert_handle, &mpi.world, convert_handle, &self)) {
    return NULL;
  }
  void *mpi4py = dlopen(PyBytes_AS_STRING(file), RTLD_LAZY | RTLD_NOLOAD);
  Py_DECREF(file);
  if (!find_functions(mpi4py)) return NULL;
  if (watch_finalize(self)) return raise_error("cannot set an attribute on MPI.COMM_SELF; free some others");
  mpi.found = true;
  Py_RETURN_NONE;
}

PyObject *comm_from_mpi(PyObject *Py_UNUSED(module), PyObject *args) {
  pmr_host_callbacks callbacks = {
      .size = sizeof callbacks,
      .reserved = PMR_CALLBACKS_LINGER,
      .isend = host_isend,
      .irecv = host_irecv,
      .test = host_test,
      .cancel = host_cancel,
      .abort = host_abort,
      .release = host_release,
  };
  if (!mpi.found) return raise_error("call find_mpi first");
  if (!PyArg_ParseTuple(args, "O&iii", convert_handle, &callbacks.context, &callbacks.rank, &callbacks.ranks,
                        &callbacks.thread_level) ||
      prepare_to_join() < 0) {
    return NULL;
  }
  pmr_comm *comm;
  int status = pmr_comm_from_callbacks(&callbacks, &comm);
  return status == PMR_SUCCESS ? new_comm(comm) : raise_status(status);
}
