/* Every release and retaking of the GIL. A call keeps it until the library says that it may block. */
#include "native.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#if PY_VERSION_HEX < 0x030D0000
#define PyThreadState_GetUnchecked _PyThreadState_UncheckedGet
#endif

static atomic_ulong main_thread;
bool main_thread_has_waited;

int note_main_thread(void) {
  PyObject *find = import_from("threading", "main_thread");
  PyObject *thread = find ? PyObject_CallNoArgs(find) : NULL;
  PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
  if (ident) main_thread = PyLong_AsUnsignedLong(ident);
  Py_XDECREF(ident);
  Py_XDECREF(thread);
  Py_XDECREF(find);
  return PyErr_Occurred() ? -1 : 0;
}

bool on_main_thread(void) { return PyThread_get_thread_ident() == main_thread; }

/* A daemon thread that asks for the GIL during shutdown is ended with pthread_exit, which must not
 * unwind through Go's frames. This stops it on the way, as Python 3.14 does itself. */
static void park_thread(void *Py_UNUSED(unused)) {
  for (;;) pause();
}

int call_with_gil(int (*body)(void *), void *argument) {
  volatile int result;
  pthread_cleanup_push(park_thread, NULL);
  PyGILState_STATE state = PyGILState_Ensure();
  result = body(argument);
  PyGILState_Release(state);
  pthread_cleanup_pop(0);
  return result;
}

/* The hooks serve the whole process, so the caller may be ctypes, a C thread or a C exit handler.
 * PyGILState_Check would not do: it says yes after shutdown, and once there is a subinterpreter. */
bool holds_gil(void) {
  PyThreadState *running = PyThreadState_GetUnchecked();
  return running && running == PyGILState_GetThisThreadState();
}

static void *begin_wait(void) { return holds_gil() ? PyEval_SaveThread() : NULL; }

/* A handler's exception stays set on the thread, where raise_status finds it. */
static int wait_interrupted(void *thread) {
  if (!thread || !on_main_thread()) return 0;
  PyEval_RestoreThread(thread);
  bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
  PyEval_SaveThread();
  return raised;
}

static void end_wait(void *thread) {
  if (!thread) return;
  if (on_main_thread()) {
    PyEval_RestoreThread(thread);
    main_thread_has_waited = true;
    return;
  }
  pthread_cleanup_push(park_thread, NULL);
  PyEval_RestoreThread(thread);
  pthread_cleanup_pop(0);
}

int acquire_lock(PyThread_type_lock lock) {
  enum { SLICE_MICROSECONDS = 50000 };
  for (bool acquired = PyThread_acquire_lock(lock, NOWAIT_LOCK); !acquired;) {
    if (PyErr_CheckSignals() < 0) return -1;
    void *thread = begin_wait();
    acquired = PyThread_acquire_lock_timed(lock, SLICE_MICROSECONDS, 0) == PY_LOCK_ACQUIRED;
    end_wait(thread);
  }
  return 0;
}

int gil_setup(void) {
  pmr_wait_hooks hooks = {sizeof hooks, begin_wait, wait_interrupted, end_wait};
  return check_status(pmr_set_wait_hooks(&hooks)) < 0 ? -1 : note_main_thread();
}
