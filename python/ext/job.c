/* Joining the job and leaving it. */
#include "native.h"

static PyObject *world;
static bool joined, ended_with_interpreter, abandoned;

int prepare_to_join(void) {
  joined = true;
  return note_main_thread();
}

bool job_ended_with_interpreter(void) { return ended_with_interpreter; }

bool job_abandoned(void) { return abandoned; }

PyObject *job_init(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  if (prepare_to_join() < 0) return NULL;
  pmr_comm *comm;
  int status = pmr_init(&comm);
  if (status != PMR_SUCCESS) return raise_status(status);
  if (world && ((Handle *)world)->pointer == comm) return Py_NewRef(world);

  PyObject *fresh = new_comm(comm);
  if (!fresh) return NULL;
  /* Allocating can run the collector and so another thread, which may have made the object too. */
  if (world && ((Handle *)world)->pointer == comm) {
    ((Handle *)fresh)->closed = true;
    Py_DECREF(fresh);
    return Py_NewRef(world);
  }
  Py_XSETREF(world, Py_NewRef(fresh));
  return fresh;
}

PyObject *job_finalize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
  if (check_status(pmr_finalize()) < 0) return NULL;
  reap_dropped_sends();
  return release_ended_heaps() < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *job_set_profiling(PyObject *Py_UNUSED(module), PyObject *on) {
  int truth = PyObject_IsTrue(on);
  return truth < 0 ? NULL : none_or_raise(pmr_set_profiling(truth));
}

PyObject *job_leave_at_exit(PyObject *Py_UNUSED(module), PyObject *dies) {
  if (!joined) Py_RETURN_NONE; /* a C program that embeds Python keeps its job */
  ended_with_interpreter = true;
  abandoned = dies == Py_True;
  if (abandoned) Py_RETURN_NONE;
  int status = pmr_finalize();
  /* A daemon thread that is still inside init has posted nothing. */
  return none_or_raise(status == PMR_ERR_STATE ? PMR_SUCCESS : status);
}
