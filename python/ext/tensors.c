/* Tensors of other libraries, which speak DLPack. pmr._tensors judges them, and NumPy reads the capsules. */
#include "native.h"

static bool has_attribute(PyObject *object, const char *name, PyObject **interned) {
  if (!*interned && !(*interned = PyUnicode_InternFromString(name))) return PyErr_Clear(), false;
  return PyObject_HasAttr(object, *interned);
}

bool has_tensor_protocol(PyObject *object) {
  static PyObject *dlpack, *cuda;
  return !is_scalar(object) &&
         (has_attribute(object, "__dlpack__", &dlpack) || has_attribute(object, "__cuda_array_interface__", &cuda));
}

PyObject *view_tensor(PyObject *tensor, const char *what) {
  static PyObject *export, *adopt;
  if (!export && !(export = import_from("pmr._tensors", "export"))) return NULL;
  if (!adopt && !(adopt = import_from("pmr._tensors", "adopt"))) return NULL;
  PyObject *exported = PyObject_CallFunction(export, "Os", tensor, what);
  if (!exported) return NULL;
  /* Before DLPack 1.0 there is no flag, and NumPy takes all such memory for read-only. Nothing could
   * then be received into an older library's tensors. */
  bool unflagged = PyCapsule_IsValid(exported, "dltensor");
  PyObject *array = PyObject_CallFunction(adopt, "OOs", exported, tensor, what);
  if (array && unflagged) PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_WRITEABLE);
  Py_DECREF(exported);
  return array;
}

PyObject *unwrap_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *object;
  const char *what;
  if (!PyArg_ParseTuple(args, "Os", &object, &what)) return NULL;
  return is_tensor(object) ? view_tensor(object, what) : Py_NewRef(object);
}
