/* What goes into a place, or comes out of it. pmr._values converts and judges all but the usual. */
#include "heap.h"

#include <float.h>
#include <math.h>

static bool store_integer(long long value, pmr_type type, Element *element) {
  if (type == PMR_INT64 || (type == PMR_UINT64 && value >= 0)) {
    element->bits = (uint64_t)value;
  } else if ((type == PMR_INT32 && value == (int32_t)value) ||
             (type == PMR_UINT32 && value == (uint32_t)value)) {
    memcpy(element->bytes, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
  } else if (type == PMR_FLOAT64) {
    memcpy(element->bytes, &(double){(double)value}, sizeof(double));
  } else {
    return false;
  }
  return true;
}

static bool store_real(double value, pmr_type type, Element *element) {
  if (type == PMR_FLOAT64) {
    memcpy(element->bytes, &value, sizeof value);
  } else if (type == PMR_FLOAT32 && fabs(value) <= FLT_MAX) {
    memcpy(element->bytes, &(float){(float)value}, sizeof(float));
  } else {
    return false;
  }
  return true;
}

bool store_plain_number(PyObject *object, const Place *place, Element *element) {
  if (!PyArray_ISNOTSWAPPED(place->array)) return false;
  pmr_type type = element_type(place->array);
  if (PyLong_CheckExact(object)) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow && store_integer(value, type, element);
  }
  if (Py_IS_TYPE(object, PyArray_DESCR(place->array)->typeobj) && type != PMR_BYTES) {
    PyArray_ScalarAsCtype(object, element->bytes);
    return true;
  }
  if (Py_IS_TYPE(object, &PyLongArrType_Type))
    return store_integer(PyArrayScalar_VAL(object, Long), type, element);
  return PyFloat_Check(object) && store_real(PyFloat_AS_DOUBLE(object), type, element);
}

int convert_element(PyObject *object, const Place *place, const char *what, Element *element) {
  if (store_plain_number(object, place, element)) return 0;
  PyArrayObject *array = convert_counterpart(object, place, READ, what);
  if (!array) return -1;
  /* It may be in the other byte order. */
  PyObject *native = PyArray_FromArray(array, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(place->array)), 0);
  if (native) memcpy(element->bytes, PyArray_DATA((PyArrayObject *)native), (size_t)PyArray_ITEMSIZE(array));
  Py_XDECREF(native);
  Py_DECREF(array);
  return native ? 0 : -1;
}

PyObject *element_object(const Place *place, const Element *element) {
  pmr_type type = element_type(place->array);
  if (type == PMR_INT64) return PyLong_FromLongLong((int64_t)element->bits);
  if (type == PMR_UINT64) return PyLong_FromUnsignedLongLong(element->bits);
  return PyArray_GETITEM(place->array, element->bytes);
}

/* Returns 1 or 0, unless it fails. */
static int has_elements_of(PyArrayObject *array, PyArrayObject *model) {
  pmr_type type = element_type(model);
  if (element_type(array) != type) return 0;
  if (type != PMR_BYTES) return 1;
  Layout a, b;
  if (describe_elements(array, &a) < 0 || describe_elements(model, &b) < 0) return -1;
  return a.array.element_bytes == b.array.element_bytes &&
         (a.array.element_id == b.array.element_id || !a.array.element_id || !b.array.element_id);
}

static int check_matches(PyArrayObject *array, const Place *place, const char *what) {
  int same = has_elements_of(array, place->array);
  if (same == 0) {
    PyErr_Format(PyExc_TypeError, "%s holds %S but the place holds %S; convert it with astype()", what,
                 PyArray_DESCR(array), PyArray_DESCR(place->array));
  } else if (same > 0 && count_elements(array) != place->count) {
    PyErr_Format(PyExc_ValueError, "%s has %zd elements but the place has %zd; they must be equal", what,
                 count_elements(array), place->count);
  } else if (same > 0) {
    return 0;
  }
  return -1;
}

/* Takes the reference over. A buffer of bytes has no element type, and so takes the place's. */
static PyArrayObject *retype_bytes(PyArrayObject *bytes, const Place *place, Access access, const char *what) {
  npy_intp wanted = place->count * PyArray_ITEMSIZE(place->array);
  PyArray_Descr *dtype = PyArray_DESCR(place->array);
  PyObject *row;
  if (PyArray_NBYTES(bytes) != wanted) {
    row = PyErr_Format(PyExc_ValueError, "%s has %zd bytes but the place has %zd; they must be equal", what,
                       PyArray_NBYTES(bytes), wanted);
  } else if (PyArray_ITEMSIZE(place->array) == 1) {
    row = Py_NewRef(bytes);
  } else if (access == READ || PyArray_IS_C_CONTIGUOUS(bytes)) {
    row = PyArray_Ravel(bytes, NPY_CORDER);
  } else {
    row = PyErr_Format(PyExc_ValueError, "%s has gaps between its bytes, and so cannot hold %S; pass an array",
                       what, dtype);
  }
  PyObject *array = row ? PyArray_View((PyArrayObject *)row, (PyArray_Descr *)Py_NewRef(dtype), NULL) : NULL;
  Py_XDECREF(row);
  Py_DECREF(bytes);
  return (PyArrayObject *)array;
}

/* Whether it has memory to use as it is. The others are values, which NumPy would convert and repeat. */
static bool is_memory(PyObject *object, const Place *place) {
  if (PyArray_CheckExact(object)) return PyArray_NDIM((PyArrayObject *)object) > 0;
  if (PyBytes_Check(object) && PyArray_TYPE(place->array) == NPY_STRING) return false;
  return PyArray_Check(object) || (PyObject_CheckBuffer(object) && !PyArray_IsScalar(object, Generic));
}

static PyArrayObject *convert_values(PyObject *object, const Place *place, const char *what) {
  PyObject *shape = PyArray_IntTupleFromIntp(PyArray_NDIM(place->array), PyArray_DIMS(place->array));
  if (!shape) return NULL;
  PyObject *array =
      call_python("pmr._values", "convert", "(OOOs)", object, PyArray_DESCR(place->array), shape, what);
  Py_DECREF(shape);
  return (PyArrayObject *)array;
}

PyArrayObject *convert_counterpart(PyObject *object, const Place *place, Access access, const char *what) {
  if (is_tensor(object)) {
    PyObject *view = view_tensor(object, what);
    PyArrayObject *array = view ? convert_counterpart(view, place, access, what) : NULL;
    Py_XDECREF(view);
    return array;
  }
  if (access == READ && !is_memory(object, place)) return convert_values(object, place, what);
  PyArrayObject *array = view_array(object, access, what);
  if (array && !PyArray_Check(object) &&
      (element_type(array) == PMR_UINT8 || PyArray_TYPE(array) == NPY_STRING) && PyArray_ITEMSIZE(array) == 1) {
    array = retype_bytes(array, place, access, what);
  }
  if (array && check_matches(array, place, what) < 0) Py_CLEAR(array);
  return array;
}
