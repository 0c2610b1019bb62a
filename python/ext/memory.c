/* pmr_alloc memory, owned by a capsule that is the base of every array on it. */
#include "native.h"

static const char capsule_name[] = "pmr_alloc memory";

/* A window holds its array, so none is pending here. Were one made from C, the memory would stay. */
static void free_memory(PyObject *capsule) { pmr_free(PyCapsule_GetPointer(capsule, capsule_name)); }

PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *nbytes) {
  int64_t bytes;
  if (convert_integer(nbytes, "the array's size in bytes", 0, INT64_MAX, &bytes) < 0) return NULL;
  void *memory;
  int status = pmr_alloc((size_t)bytes, &memory);
  if (status != PMR_SUCCESS) return raise_status(status);
  PyObject *owner = PyCapsule_New(memory, capsule_name, free_memory);
  if (!owner) {
    pmr_free(memory);
    return NULL;
  }
  npy_intp length = bytes;
  PyObject *array = PyArray_SimpleNewFromData(1, &length, NPY_UINT8, memory);
  if (!array) {
    Py_DECREF(owner);
  } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
    Py_CLEAR(array);
  }
  return array;
}
