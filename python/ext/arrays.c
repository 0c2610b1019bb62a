/* Arrays and buffers, as the library wants them described. */
#include "native.h"

_Static_assert(sizeof(long) == 8 && sizeof(npy_intp) == 8, "pmr needs a 64-bit Unix");

pmr_type element_type(PyArrayObject *array) {
  static const uint8_t types[NPY_HALF + 1] = {
      [NPY_BOOL] = PMR_BOOL,          [NPY_BYTE] = PMR_INT8,        [NPY_UBYTE] = PMR_UINT8,
      [NPY_SHORT] = PMR_INT16,        [NPY_USHORT] = PMR_UINT16,    [NPY_INT] = PMR_INT32,
      [NPY_UINT] = PMR_UINT32,        [NPY_LONG] = PMR_INT64,       [NPY_ULONG] = PMR_UINT64,
      [NPY_LONGLONG] = PMR_INT64,     [NPY_ULONGLONG] = PMR_UINT64, [NPY_HALF] = PMR_FLOAT16,
      [NPY_FLOAT] = PMR_FLOAT32,      [NPY_DOUBLE] = PMR_FLOAT64,   [NPY_CFLOAT] = PMR_COMPLEX64,
      [NPY_CDOUBLE] = PMR_COMPLEX128,
  };
  unsigned number = (unsigned)PyArray_TYPE(array);
  return number < sizeof types ? (pmr_type)types[number] : PMR_BYTES;
}

/* The rare cases are judged in Python. */
static int check_unusual_array(PyArrayObject *array, Access access, const char *what) {
  static PyObject *check;
  if (!check && !(check = import_from("pmr._arrays", "check_can_travel"))) return -1;
  PyObject *result = PyObject_CallFunction(check, "OsO", array, what, access == WRITE ? Py_True : Py_False);
  Py_XDECREF(result);
  return result ? 0 : -1;
}

/* Takes the reference over. */
static PyArrayObject *checked(PyObject *object, Access access, const char *what) {
  PyArrayObject *array = (PyArrayObject *)object;
  if (!array) return NULL;
  bool usual = PyArray_CheckExact(array) && element_type(array) != PMR_BYTES;
  if ((!usual && check_unusual_array(array, access, what) < 0) ||
      (access == WRITE && PyArray_FailUnlessWriteable(array, what) < 0)) {
    Py_CLEAR(array);
  }
  return array;
}

/* NumPy's scalars have buffers too, but a[0] is a copy and not a place in a. */
static bool is_buffer(PyObject *object) {
  return PyObject_CheckBuffer(object) && !PyArray_IsScalar(object, Generic);
}

/* Through a memoryview, since NumPy would take bytes for one string. */
static PyObject *view_buffer(PyObject *object) {
  PyObject *view = PyMemoryView_FromObject(object);
  if (!view) return NULL;
  PyObject *array = PyArray_FromAny(view, NULL, 0, 0, NPY_ARRAY_ENSURENOCOPY, NULL);
  Py_DECREF(view);
  return array;
}

PyArrayObject *view_array(PyObject *object, Access access, const char *what) {
  if (PyArray_Check(object)) return checked(Py_NewRef(object), access, what);
  if (is_tensor(object)) return checked(view_tensor(object, what), access, what);
  if (is_buffer(object)) return checked(view_buffer(object), access, what);
  PyErr_Format(PyExc_TypeError,
               "%s must be a CPU tensor, a NumPy array or a buffer, whose memory is used in place, not %s", what,
               Py_TYPE(object)->tp_name);
  return NULL;
}

PyArrayObject *convert_array(PyObject *object, const char *what) {
  if (PyArray_Check(object) || is_buffer(object) || is_tensor(object)) return view_array(object, READ, what);
  PyObject *array = PyArray_FROM_O(object);
  if (array && PyArray_ISOBJECT((PyArrayObject *)array)) {
    PyErr_Format(PyExc_TypeError,
                 "%s is of type %s, which NumPy can only hold as objects; pass an array or numbers of up to 64 "
                 "bits, or use a call that pickles, such as allreduce_object() or gather_object()",
                 what, Py_TYPE(object)->tp_name);
    Py_CLEAR(array);
  }
  return checked(array, READ, what);
}

void describe_array(PyArrayObject *array, Layout *layout) {
  pmr_type type = element_type(array);
  pmr_byte_order foreign = NPY_NATBYTE == NPY_LITTLE ? PMR_BIG_ENDIAN : PMR_LITTLE_ENDIAN;
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
    layout->shape[axis] = PyArray_DIM(array, axis);
    layout->strides[axis] = PyArray_STRIDE(array, axis);
  }
  layout->array = (pmr_array){
      .size = sizeof(pmr_array),
      .data = PyArray_DATA(array),
      .type = type,
      .byte_order = PyArray_ISNOTSWAPPED(array) ? PMR_NATIVE_ENDIAN : foreign,
      .element_bytes = type == PMR_BYTES ? (size_t)PyArray_ITEMSIZE(array) : 0,
      .dimensions = (size_t)PyArray_NDIM(array),
      .shape = layout->shape,
      .strides = layout->strides,
  };
}

int identify_elements(PyArrayObject *array, Layout *layout) {
  static PyObject *identify;
  if (layout->array.type != PMR_BYTES) return 0;
  if (!identify && !(identify = import_from("pmr._element_ids", "element_id"))) return -1;
  PyObject *id = PyObject_CallOneArg(identify, (PyObject *)PyArray_DESCR(array));
  if (!id) return -1;
  layout->array.element_id = (uint32_t)PyLong_AsUnsignedLongMask(id);
  Py_DECREF(id);
  return 0;
}

int describe_elements(PyArrayObject *array, Layout *layout) {
  describe_array(array, layout);
  return identify_elements(array, layout);
}

int describe_message(PyObject *object, PyArrayObject *array, Layout *layout) {
  describe_array(array, layout);
  bool bytes = layout->array.type == PMR_UINT8 || layout->array.element_bytes == 1;
  if (!bytes || PyArray_Check(object) || !is_buffer(object) || is_tensor(object))
    return identify_elements(array, layout);
  layout->array.type = PMR_BYTES;
  return 0;
}

PyArray_Descr *dtype_of(pmr_type type) {
  static const uint8_t numbers[] = {
      [PMR_BOOL] = NPY_BOOL,        [PMR_INT8] = NPY_INT8,          [PMR_INT16] = NPY_INT16,
      [PMR_INT32] = NPY_INT32,      [PMR_INT64] = NPY_INT64,        [PMR_UINT8] = NPY_UINT8,
      [PMR_UINT16] = NPY_UINT16,    [PMR_UINT32] = NPY_UINT32,      [PMR_UINT64] = NPY_UINT64,
      [PMR_FLOAT16] = NPY_HALF,     [PMR_FLOAT32] = NPY_FLOAT32,    [PMR_FLOAT64] = NPY_FLOAT64,
      [PMR_COMPLEX64] = NPY_CFLOAT, [PMR_COMPLEX128] = NPY_CDOUBLE,
  };
  return PyArray_DescrFromType(numbers[type]);
}

PyObject *set_owner(PyObject *array, PyObject *owner) {
  if (!array) {
    Py_DECREF(owner);
  } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
    Py_CLEAR(array);
  }
  return array;
}

/* Borrowed; NULL if the object owns its memory. */
static PyObject *viewed_object(PyObject *object) {
  if (PyArray_Check(object)) return PyArray_BASE((PyArrayObject *)object);
  return PyMemoryView_Check(object) ? PyMemoryView_GET_BASE(object) : NULL;
}

/* A reference alone stops neither ndarray.resize(refcheck=False), which a weak reference does,
 * nor a bytearray or mmap beneath an array, which an exported buffer does. */
PyObject *pin_array(PyArrayObject *array) {
  PyObject *pin, *owner = (PyObject *)array;
  if (pin_heap_memory(PyArray_DATA(array), &pin)) return pin;
  while (viewed_object(owner)) owner = viewed_object(owner);
  if (PyArray_Check(owner)) return PyWeakref_NewRef(owner, NULL);
  return PyObject_CheckBuffer(owner) ? PyMemoryView_FromObject(owner) : Py_NewRef(Py_None);
}
