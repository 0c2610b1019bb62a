/* Gives Python the race and the payload of the C rows. Written in Python, the writing and
 * checking would cost as much as the calls that are being timed. */
#include <Python.h>

#include "payload.h"
#include "race.h"

static PyObject *loops[MAX_CONTENDERS], *largest_function;

/* The other ranks are inside the race too, so there is nobody to hand an exception to. */
static PyObject *or_exit(PyObject *result) {
  if (result) return result;
  PyErr_Print();
  _Exit(1);
}

static double largest(double value) {
  PyObject *result = or_exit(PyObject_CallFunction(largest_function, "d", value));
  value = PyFloat_AsDouble(result);
  Py_DECREF(result);
  return value;
}

static void run_loop(PyObject *loop, long iterations) {
  payload_write();
  Py_DECREF(or_exit(PyObject_CallFunction(loop, "l", iterations)));
}

static void repeat_mpi(long iterations) { run_loop(loops[0], iterations); }
static void repeat_pmr(long iterations) { run_loop(loops[1], iterations); }

static PyObject *run_race(PyObject *Py_UNUSED(module), PyObject *arguments) {
  race_plan plan = {.largest = largest};
  Py_ssize_t bytes;
  int prints;
  if (!PyArg_ParseTuple(arguments, "snddpOOO", &plan.row, &bytes, &plan.seconds, &plan.block_seconds,
                        &prints, &largest_function, &loops[0], &loops[1]))
    return NULL;
  plan.bytes = (size_t)bytes;
  plan.prints = prints;
  race(&plan, (contender[]){{"mpi", repeat_mpi, false}, {"pmr", repeat_pmr, true}}, 2);
  Py_RETURN_NONE;
}

/* The caller keeps the arrays alive until the race ends. */
static PyObject *add(PyObject *arguments, void (*add_to_payload)(buffer, int64_t, int64_t)) {
  Py_buffer heap, pmr;
  long base, scale;
  if (!PyArg_ParseTuple(arguments, "(w*w*)ll", &heap, &pmr, &base, &scale)) return NULL;
  add_to_payload((buffer){heap.buf, pmr.buf, (size_t)heap.len / sizeof(double)}, base, scale);
  PyBuffer_Release(&heap);
  PyBuffer_Release(&pmr);
  Py_RETURN_NONE;
}

static PyObject *add_send(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add(arguments, payload_add_send);
}

static PyObject *add_receive(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add(arguments, payload_add_receive);
}

/* METH_FASTCALL, since the interpreter has a short cut for that and none for METH_NOARGS. */
static PyObject *turn(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(arguments),
                      Py_ssize_t Py_UNUSED(count)) {
  payload_check();
  payload_write();
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"race", run_race, METH_VARARGS,
     "race(row, bytes, seconds, block_seconds, prints, largest, mpi_loop, pmr_loop)"},
    {"add_send", add_send, METH_VARARGS, "add_send((heap array, pmr array), base, scale)"},
    {"add_receive", add_receive, METH_VARARGS, "add_receive((heap array, pmr array), base, scale)"},
    {"turn", (PyCFunction)(void (*)(void))turn, METH_FASTCALL,
     "Checks what was received, and writes what is sent next."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "harness", .m_methods = functions};

PyMODINIT_FUNC PyInit_harness(void) { return PyModule_Create(&definition); }
