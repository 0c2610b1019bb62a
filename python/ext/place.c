/* The argument `place`: from a view, or an index into a region, to the library's address. */
#include "heap.h"

void find_extent(PyArrayObject *array, npy_intp *low, npy_intp *high) {
  *low = 0;
  *high = PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
    npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
    *(reach < 0 ? low : high) += reach;
  }
}

static bool lies_in(const Place *place, const char *start, size_t bytes) {
  npy_intp low, high, at = PyArray_BYTES(place->array) - start;
  find_extent(place->array, &low, &high);
  return place->count == 0 || (at + low >= 0 && (size_t)(at + high) <= bytes);
}

static const char *why_no_block(Heap *heap, const Mapping *mapping, const Place *place) {
  if (!mapping) return "is no view of an array from this heap; indexing by a list or a mask makes a copy";
  if (mapping->state != LIVE) return "was freed, or its heap closed, and is now an ordinary array";
  if (mapping->heap != heap) return "belongs to another heap";
  if (mapping->rank != heap->comm->rank) return "is from pointer(); name it by a view of this rank's array";
  return lies_in(place, mapping->data, mapping->bytes) ? NULL : "reaches past the array that it is a view of";
}

static int locate_in_heap(Heap *heap, const char *what, Place *place) {
  Mapping *block = find_mapping(PyArray_DATA(place->array));
  const char *problem = why_no_block(heap, block, place);
  if (problem) {
    PyErr_Format(PyExc_ValueError, "%s %s", what, problem);
    return -1;
  }
  place->block = (Mapping *)Py_NewRef(block);
  place->address = heap->base + block->offset + (PyArray_BYTES(place->array) - block->data);
  block->calls++;
  return 0;
}

void find_region_shape(Heap *region, int rank, npy_intp *shape) {
  int axes = PyArray_NDIM(region->exposed);
  for (int axis = 0; axis < axes; axis++) shape[axis] = PyArray_DIM(region->exposed, axis);
  if (axes > 0) shape[region->long_axis] = *(int64_t *)PyArray_GETPTR1(region->lengths, rank);
}

/* An array of this shape where the region's own begins. It may be longer, so it serves only to be indexed. */
static PyObject *stand_in(Heap *region, int axes, npy_intp *shape, npy_intp offset) {
  int order = region->long_axis > 0 ? NPY_ARRAY_F_CONTIGUOUS : 0;
  return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(region->exposed)), axes,
                              shape, NULL, PyArray_BYTES(region->exposed) + offset, order | NPY_ARRAY_WRITEABLE,
                              NULL);
}

static PyObject *index_element(Heap *region, PyObject *index, int rank, npy_intp length) {
  int overflow;
  npy_intp i = PyLong_AsLongAndOverflow(index, &overflow);
  if (overflow || i < -length || i >= length) {
    return PyErr_Format(PyExc_ValueError, "the index is outside the array of rank %d, which has %zd elements",
                        rank, length);
  }
  return stand_in(region, 0, NULL, (i < 0 ? i + length : i) * PyArray_ITEMSIZE(region->exposed));
}

static PyObject *index_region(Heap *region, PyObject *index, int rank, const char *what) {
  if (rank == PMR_NULL_RANK) return stand_in(region, 0, NULL, 0); /* which has no array to index */
  npy_intp shape[NPY_MAXDIMS];
  int axes = PyArray_NDIM(region->exposed);
  find_region_shape(region, rank, shape);
  if (axes == 1 && PyLong_CheckExact(index)) return index_element(region, index, rank, shape[0]);
  PyArray_Descr *dtype = PyArray_DESCR(region->exposed);
  PyObject *basic = PySlice_Check(index) ? Py_NewRef(index)
                                         : call_python("pmr._regions", "basic_index", "(OOs)", index, dtype, what);
  if (basic && !region->exposed && refuse_closed(region) < 0) Py_CLEAR(basic);
  PyObject *whole = basic ? stand_in(region, axes, shape, 0) : NULL;
  PyObject *view = whole ? PyObject_GetItem(whole, basic) : NULL;
  if (whole && !view &&
      (PyErr_ExceptionMatches(PyExc_IndexError) || PyErr_ExceptionMatches(PyExc_OverflowError))) {
    PyObject *cause = take_exception();
    PyErr_Format(PyExc_ValueError, "%s is outside the array of rank %d: %S", what, rank, cause);
    Py_DECREF(cause);
  }
  Py_XDECREF(whole);
  Py_XDECREF(basic);
  return view;
}

static int locate_in_region(Heap *region, bool is_view, const char *what, Place *place) {
  if (!region->exposed) return refuse_closed(region);
  char *start = PyArray_BYTES(region->exposed);
  if (is_view && !lies_in(place, start, (size_t)PyArray_NBYTES(region->exposed))) {
    PyErr_Format(PyExc_ValueError,
                 "%s is no view of this rank's array; pass one, or an int or a slice that indexes the target's",
                 what);
    return -1;
  }
  place->address = region->base + (place->count > 0 ? PyArray_BYTES(place->array) - start : 0);
  return 0;
}

int find_place(Heap *heap, PyObject *object, int rank, Access access, const char *what, Place *place) {
  if (heap->handle.closed) return refuse_closed(heap);
  bool is_view = PyArray_Check(object) || is_tensor(object);
  if (!is_view && !heap->is_region) {
    PyErr_Format(PyExc_TypeError,
                 "%s must be a view of an array from the heap, not %s; x[3] is a copy, and x[3:4] a view", what,
                 Py_TYPE(object)->tp_name);
    return -1;
  }
  place->block = NULL;
  place->array =
      is_view ? view_array(object, access, what) : (PyArrayObject *)index_region(heap, object, rank, what);
  if (!place->array) return -1;
  place->count = count_elements(place->array);
  int status =
      heap->is_region ? locate_in_region(heap, is_view, what, place) : locate_in_heap(heap, what, place);
  if (status < 0) Py_DECREF(place->array);
  return status;
}

void release_place(Place *place) {
  if (place->block) place->block->calls--;
  Py_XDECREF(place->block);
  Py_DECREF(place->array);
}

int find_element(Heap *heap, PyObject *object, int rank, Access access, const char *what, Place *place) {
  if (find_place(heap, object, rank, access, what, place) < 0) return -1;
  if (element_type(place->array) == PMR_BYTES || !PyArray_ISNOTSWAPPED(place->array)) {
    PyErr_Format(PyExc_TypeError, "%s must hold numbers in native byte order, not %S", what,
                 PyArray_DESCR(place->array));
  } else if (place->count != 1) {
    PyErr_Format(PyExc_ValueError, "%s must be one element, such as x[3:4], not %zd", what, place->count);
  } else {
    return 0;
  }
  release_place(place);
  return -1;
}

int find_word(Heap *heap, PyObject *object, int rank, const char *what, Place *place) {
  if (find_element(heap, object, rank, WRITE, what, place) < 0) return -1;
  pmr_type type = element_type(place->array);
  if (type == PMR_INT64 || type == PMR_UINT64) return 0;
  PyErr_Format(PyExc_TypeError, "%s must hold uint64 or int64, not %S", what, PyArray_DESCR(place->array));
  release_place(place);
  return -1;
}

bool overlaps_place(Heap *heap, const Place *place, int rank, PyArrayObject *array) {
  char *address = PyArray_BYTES(array);
  if (heap->is_region && rank == heap->comm->rank) {
    address += place->address - PyArray_BYTES(place->array);
  } else {
    Mapping *mapping = find_mapping(address);
    if (!mapping || mapping->heap != heap || mapping->rank != rank) return false;
    address = heap->base + mapping->offset + (address - mapping->data);
  }
  npy_intp low, high, place_low, place_high;
  find_extent(array, &low, &high);
  find_extent(place->array, &place_low, &place_high);
  return address + low < place->address + place_high && place->address + place_low < address + high;
}
