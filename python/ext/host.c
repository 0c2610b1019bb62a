/* pmr_host_callbacks over a Python object, pmr._mpi.Host. A request is a Python object too. */
#include "native.h"

/* The arguments of any one callback. */
typedef struct {
  PyObject *host;
  const char *method;
  void *buffer;
  size_t bytes;
  int access, peer, tag, status, done;
  PyObject *request;
} Call;

/* Takes a method's result over. Its exception cannot pass through the library, so the host keeps it. */
static int finish(Call *call, PyObject *result) {
  if (result) {
    Py_DECREF(result);
    return 0;
  }
  PyObject *kind, *value, *traceback;
  PyErr_Fetch(&kind, &value, &traceback);
  PyErr_NormalizeException(&kind, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  PyObject *noted = PyObject_CallMethod(call->host, "note_failure", "(O)", value);
  if (!noted) PyErr_WriteUnraisable(call->host);
  Py_XDECREF(noted);
  Py_XDECREF(traceback);
  Py_XDECREF(value);
  Py_XDECREF(kind);
  return -1;
}

static int start_body(Call *call) {
  char *memory = call->bytes ? call->buffer : "";
  PyObject *view = PyMemoryView_FromMemory(memory, (Py_ssize_t)call->bytes, call->access);
  call->request =
      view ? PyObject_CallMethod(call->host, call->method, "Nii", view, call->peer, call->tag) : NULL;
  return finish(call, Py_XNewRef(call->request));
}

static int test_body(Call *call) {
  PyObject *length = PyObject_CallMethod(call->host, "test", "(O)", call->request);
  call->done = length && length != Py_None;
  if (call->done) {
    call->bytes = PyLong_AsSize_t(length);
    Py_DECREF(call->request);
    if (PyErr_Occurred()) Py_CLEAR(length);
  }
  return finish(call, length);
}

static int cancel_body(Call *call) {
  return finish(call, PyObject_CallMethod(call->host, "cancel", "(N)", call->request));
}

static int abort_body(Call *call) {
  return finish(call, PyObject_CallMethod(call->host, "abort", "i", call->status));
}

static int release_body(Call *call) {
  int status = finish(call, PyObject_CallMethod(call->host, "release", NULL));
  Py_DECREF(call->host);
  return status;
}

typedef struct {
  int (*body)(Call *);
  Call *call;
} Task;

/* The library also calls back while it cleans up after an interrupt, whose exception is still set. */
static int run_task(void *argument) {
  Task *task = argument;
  PyObject *kind, *value, *traceback;
  PyErr_Fetch(&kind, &value, &traceback);
  int status = task->body(task->call);
  PyErr_Restore(kind, value, traceback);
  return status;
}

static int run(int (*body)(Call *), Call *call) {
  /* The library's own exit handler comes after the interpreter's end. */
  return Py_IsInitialized() ? call_with_gil(run_task, &(Task){body, call}) : -1;
}

static int start(Call call, void **request) {
  int status = run(start_body, &call);
  *request = call.request;
  return status;
}

static int host_isend(void *host, const void *buffer, size_t bytes, int peer, int tag, void **request) {
  return start((Call){host, "isend", (void *)buffer, bytes, .access = PyBUF_READ, .peer = peer, .tag = tag},
               request);
}

static int host_irecv(void *host, void *buffer, size_t bytes, int peer, int tag, void **request) {
  return start((Call){host, "irecv", buffer, bytes, .access = PyBUF_WRITE, .peer = peer, .tag = tag},
               request);
}

static int host_test(void *host, void *request, int *done, size_t *bytes) {
  Call call = {.host = host, .request = request};
  int status = run(test_body, &call);
  *done = call.done;
  if (call.done && bytes) *bytes = call.bytes;
  return status;
}

static int host_cancel(void *host, void *request) {
  return run(cancel_body, &(Call){.host = host, .request = request});
}

static void host_abort(void *host, int status) { run(abort_body, &(Call){.host = host, .status = status}); }

static void host_release(void *host) { run(release_body, &(Call){.host = host}); }

PyObject *comm_from_host(PyObject *Py_UNUSED(module), PyObject *args) {
  pmr_host_callbacks callbacks = {
      .size = sizeof callbacks,
      .isend = host_isend,
      .irecv = host_irecv,
      .test = host_test,
      .cancel = host_cancel,
      .abort = host_abort,
      .release = host_release,
  };
  PyObject *host;
  if (!PyArg_ParseTuple(args, "Oiii", &host, &callbacks.rank, &callbacks.ranks, &callbacks.thread_level) ||
      prepare_to_join() < 0) {
    return NULL;
  }
  callbacks.context = Py_NewRef(host); /* until release, which comes even after a failure */
  pmr_comm *comm;
  int status = pmr_comm_from_callbacks(&callbacks, &comm);
  return status == PMR_SUCCESS ? new_comm(comm) : raise_status(status);
}
