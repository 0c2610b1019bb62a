/* Tells tools which line of the program made a call. */
#include "native.h"

#include <frameobject.h>
#include <pmr_tool.h>

#if PY_VERSION_HEX < 0x030B0000
#define PyFrame_GetLasti(frame) ((frame)->f_lasti)
#define PyFrame_GetGlobals(frame) Py_NewRef((frame)->f_globals)
#endif

/* Holds its code, so that no other can take that address. */
typedef struct recent_call {
  PyCodeObject *code;
  int instruction;
  const pmr_site *site; /* NULL in the package pmr */
} recent_call;

enum { RECENT_CALLS = 1021 };
static recent_call recent[RECENT_CALLS];

static bool has(PyObject *globals, const char *name, const char *text) {
  PyObject *value = PyDict_GetItemString(globals, name);
  return value && PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, text) == 0;
}

/* The package's context managers run under a frame of contextlib. */
static bool is_ours(PyFrameObject *frame) {
  PyObject *globals = PyFrame_GetGlobals(frame);
  bool ours = has(globals, "__package__", "pmr") || has(globals, "__name__", "contextlib");
  Py_DECREF(globals);
  return ours;
}

/* A handle may be closed while an exception is on its way. */
static const pmr_site *name_site(PyFrameObject *frame, PyCodeObject *code) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject *file = PyUnicode_EncodeFSDefault(code->co_filename);
  const char *function = file ? PyUnicode_AsUTF8(code->co_name) : NULL;
  const pmr_site *site = pmr_site_named(file ? PyBytes_AS_STRING(file) : NULL, PyFrame_GetLineNumber(frame), function);
  Py_XDECREF(file);
  PyErr_Restore(type, value, traceback);
  return site;
}

static const pmr_site *site_of(PyFrameObject *frame) {
  PyCodeObject *code = PyFrame_GetCode(frame);
  int instruction = PyFrame_GetLasti(frame);
  recent_call *slot = &recent[((uintptr_t)code + (uintptr_t)instruction) % RECENT_CALLS];
  if (slot->code != code || slot->instruction != instruction) {
    recent_call call = {code, instruction, is_ours(frame) ? NULL : name_site(frame, code)};
    code = slot->code;
    *slot = call;
  }
  const pmr_site *site = slot->site;
  Py_XDECREF(code);
  return site;
}

static const pmr_site *find_site(void) {
  if (!holds_gil()) return NULL;
  const pmr_site *site = NULL;
  PyFrameObject *frame = PyThreadState_GetFrame(PyThreadState_Get());
  while (frame && !(site = site_of(frame))) Py_SETREF(frame, PyFrame_GetBack(frame));
  Py_XDECREF(frame);
  return site;
}

void sites_setup(void) { pmr_set_site_finder(find_site); }
