/* pmr_alloc memory, owned by a capsule that is the base of every array on it. */
#include "native.h"

static const char capsule_name[] = "pmr_alloc memory";

/* A window holds its array, so none is pending here. Were one made from C, the memory would stay. */
static void free_memory(PyObject *capsule) { pmr_free(PyCapsule_GetPointer(capsule, capsule_name)); }

/* An array of bytes that takes the memory over. */
static PyObject *own_memory(void *memory, npy_intp length) {
  PyObject *owner = PyCapsule_New(memory, capsule_name, free_memory);
  if (!owner) {
    pmr_free(memory);
    return NULL;
  }
  return set_owner(PyArray_SimpleNewFromData(1, &length, NPY_UINT8, memory), owner);
}

/* With a host, the memory is shared by its ranks. */
static PyObject *allocate_for(Handle *host, PyObject *nbytes) {
  int64_t bytes;
  if (convert_integer(nbytes, "the array's size in bytes", 0, INT64_MAX, &bytes) < 0) return NULL;
  void *memory;
  int status =
      host ? pmr_shared_alloc(host->pointer, (size_t)bytes, &memory) : pmr_alloc((size_t)bytes, &memory);
  return status == PMR_SUCCESS ? own_memory(memory, bytes) : raise_status(status);
}

PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *nbytes) { return allocate_for(NULL, nbytes); }

PyMethodDef memory_methods[] = {
    {"_allocate_shared", METHOD(allocate_for), METH_O,
     "_allocate_shared($self, nbytes, /)\n--\n\nReturn the same zeroed bytes on every rank."},
    {0},
};
