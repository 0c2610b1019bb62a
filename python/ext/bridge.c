/* Starts the Go runtime of pmr._bridge as a guest. A plain import would let it keep what it takes. */
#include "native.h"

#include <dlfcn.h>

#include "../../cbind/front/host_state.h"

PyObject *load_bridge(PyObject *Py_UNUSED(module), PyObject *path) {
  static host_state state;
  const char *file = PyBytes_AsString(path);
  if (!file) return NULL;
  go_complaint why;
  if (lacks_room_for_go(why)) return PyErr_Format(PyExc_OSError, "%s", why);

  prepare_for_go(&state);
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void (*greet)(void) = library ? (void (*)(void))dlsym(library, "GoPyInit") : NULL;
  if (greet) greet(); /* Go starts on a thread of its own, and a first call waits for that */
  restore_host_state(&state);
  return greet ? Py_NewRef(Py_None) : PyErr_Format(PyExc_OSError, "%s", dlerror());
}
