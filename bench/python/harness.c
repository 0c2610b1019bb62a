/* Gives Python the race and the payload of the C rows. Written in Python, the writing and
 * checking would cost as much as the calls that are being timed. */
#include <Python.h>

#include "block.h"
#include "lattice.h"
#include "parts.h"
#include "payload.h"
#include "race.h"
#include "slots.h"
#include "stopwatch.h"

static contender contenders[MAX_CONTENDERS];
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

static void run_loop(long iterations) {
  payload_write();
  Py_DECREF(or_exit(PyObject_CallFunction(loops[race_runner() - contenders], "l", iterations)));
}

static PyObject *run(PyObject *arguments, void (*method)(const race_plan *, const contender *, size_t)) {
  race_plan plan = {.largest = largest};
  Py_ssize_t bytes;
  int prints;
  PyObject *by_name, *name, *loop;
  if (!PyArg_ParseTuple(arguments, "snddpOO!", &plan.row, &bytes, &plan.seconds, &plan.block_seconds,
                        &prints, &largest_function, &PyDict_Type, &by_name))
    return NULL;
  if (PyDict_Size(by_name) > MAX_CONTENDERS) return PyErr_Format(PyExc_ValueError, "too many contenders");
  size_t count = 0;
  for (Py_ssize_t position = 0; PyDict_Next(by_name, &position, &name, &loop); count++) {
    const char *text = PyUnicode_AsUTF8(name);
    if (!text) return NULL;
    loops[count] = loop;
    contenders[count] = (contender){text, run_loop, strcmp(text, "pmr") == 0};
  }
  plan.bytes = (size_t)bytes;
  plan.prints = prints;
  method(&plan, contenders, count);
  Py_RETURN_NONE;
}

static PyObject *run_race(PyObject *Py_UNUSED(module), PyObject *arguments) { return run(arguments, race); }

static PyObject *race_solvers(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return run(arguments, lattice_race);
}

static PyObject *pose_lattice(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int edge, rank, ranks;
  Py_buffer diagonal, source;
  if (!PyArg_ParseTuple(arguments, "iiiw*w*", &edge, &rank, &ranks, &diagonal, &source)) return NULL;
  lattice_pose(edge, rank, ranks, diagonal.buf, source.buf);
  PyBuffer_Release(&diagonal);
  PyBuffer_Release(&source);
  Py_RETURN_NONE;
}

static PyObject *check_lattice(PyObject *Py_UNUSED(module), PyObject *arguments) {
  double squared_residual;
  Py_buffer solution;
  if (!PyArg_ParseTuple(arguments, "dy*", &squared_residual, &solution)) return NULL;
  bool converged = lattice_check(squared_residual, solution.buf);
  PyBuffer_Release(&solution);
  return PyBool_FromLong(converged);
}

/* Converts (heap array, pmr array). The caller keeps the arrays alive until the race ends. */
static int to_buffer(PyObject *pair, void *result) {
  Py_buffer heap, pmr;
  if (!PyArg_Parse(pair, "(w*w*)", &heap, &pmr)) return 0;
  *(buffer *)result = (buffer){heap.buf, pmr.buf, (size_t)heap.len / sizeof(double)};
  PyBuffer_Release(&heap);
  PyBuffer_Release(&pmr);
  return 1;
}

static PyObject *add(PyObject *arguments, void (*add_to_payload)(buffer, int64_t, int64_t)) {
  buffer memory;
  long base, scale;
  if (!PyArg_ParseTuple(arguments, "O&ll", to_buffer, &memory, &base, &scale)) return NULL;
  add_to_payload(memory, base, scale);
  Py_RETURN_NONE;
}

static PyObject *add_parts(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *pattern;
  buffer in, out;
  int rank;
  Py_ssize_t first, second;
  if (!PyArg_ParseTuple(arguments, "sO&O&(nn)i", &pattern, to_buffer, &in, to_buffer, &out, &first, &second, &rank))
    return NULL;
  return PyLong_FromLong(parts_add(pattern, in, out, (size_t[]){(size_t)first, (size_t)second}, rank));
}

static PyObject *add_block(PyObject *Py_UNUSED(module), PyObject *arguments) {
  buffer memory;
  int corners, rank, ranks;
  if (!PyArg_ParseTuple(arguments, "O&pii", to_buffer, &memory, &corners, &rank, &ranks)) return NULL;
  block_add(memory, corners, rank, ranks);
  Py_RETURN_NONE;
}

static PyObject *add_send(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add(arguments, payload_add_send);
}

static PyObject *add_receive(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add(arguments, payload_add_receive);
}

static PyObject *add_slots(PyObject *arguments, void (*add_to_payload)(buffer, int)) {
  buffer local;
  int rank;
  if (!PyArg_ParseTuple(arguments, "O&i", to_buffer, &local, &rank)) return NULL;
  add_to_payload(local, rank);
  Py_RETURN_NONE;
}

static PyObject *add_put(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add_slots(arguments, slots_add_put);
}

static PyObject *add_get(PyObject *Py_UNUSED(module), PyObject *arguments) {
  return add_slots(arguments, slots_add_get);
}

static PyObject *check_puts(PyObject *Py_UNUSED(module), PyObject *arguments) {
  Py_buffer exposed;
  Py_ssize_t filled;
  if (!PyArg_ParseTuple(arguments, "y*n", &exposed, &filled)) return NULL;
  slots_check_puts(exposed.buf, (size_t)filled);
  PyBuffer_Release(&exposed);
  Py_RETURN_NONE;
}

static PyObject *fill_for_gets(PyObject *Py_UNUSED(module), PyObject *pair) {
  buffer exposed;
  if (!to_buffer(pair, &exposed)) return NULL;
  slots_fill_for_gets(exposed.heap);
  slots_fill_for_gets(exposed.pmr);
  Py_RETURN_NONE;
}

static PyObject *next_get(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
  return PyLong_FromSize_t(slots_next_get());
}

/* METH_FASTCALL, since the interpreter has a short cut for that and none for METH_NOARGS. */
#define IN_A_LOOP(name, statements)                                                         \
  static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(arguments), \
                        Py_ssize_t Py_UNUSED(count)) {                                      \
    statements;                                                                             \
    Py_RETURN_NONE;                                                                         \
  }
#define FAST(function) (PyCFunction)(void (*)(void)) function, METH_FASTCALL

IN_A_LOOP(turn, payload_check(); payload_write())
IN_A_LOOP(check_get, slots_check_get())
IN_A_LOOP(start, stopwatch_start())
IN_A_LOOP(end_halo, stopwatch_end_halo())
IN_A_LOOP(end_sum, stopwatch_end_sum())

static PyMethodDef functions[] = {
    {"race", run_race, METH_VARARGS,
     "race(row, bytes, seconds, block_seconds, prints, largest, {name: loop})"},
    {"race_solvers", race_solvers, METH_VARARGS, "The same for loops that solve the lattice's problem."},
    {"pose_lattice", pose_lattice, METH_VARARGS, "pose_lattice(edge, rank, ranks, diagonal, source)"},
    {"check_lattice", check_lattice, METH_VARARGS, "check_lattice(squared residual, solution) -> converged"},
    {"add_send", add_send, METH_VARARGS, "add_send((heap array, pmr array), base, scale)"},
    {"add_receive", add_receive, METH_VARARGS, "add_receive((heap array, pmr array), base, scale)"},
    {"add_parts", add_parts, METH_VARARGS, "add_parts(pattern, in, out, counts, rank) -> calls in an iteration"},
    {"add_block", add_block, METH_VARARGS, "add_block((heap array, pmr array), corners, rank, ranks)"},
    {"add_put", add_put, METH_VARARGS, "add_put((heap array, pmr array), rank)"},
    {"add_get", add_get, METH_VARARGS, "add_get((heap array, pmr array), rank)"},
    {"check_puts", check_puts, METH_VARARGS, "check_puts(exposed array, filled slots)"},
    {"fill_for_gets", fill_for_gets, METH_O, "fill_for_gets((array in the window, array in the heap))"},
    {"next_get", next_get, METH_NOARGS, "The slot that the next get reads."},
    {"check_get", FAST(check_get), "Checks what a get has read."},
    {"turn", FAST(turn), "Checks what was received, and writes what is sent next."},
    {"start", FAST(start), "Starts the stopwatch."},
    {"end_halo", FAST(end_halo), "Stops it after a halo."},
    {"end_sum", FAST(end_sum), "Stops it after a sum."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "harness", .m_methods = functions};

PyMODINIT_FUNC PyInit_harness(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (PyModule_AddIntMacro(module, BLOCK_EDGE) < 0 || PyModule_AddIntMacro(module, GET_SLOTS) < 0))
    Py_CLEAR(module);
  return module;
}
