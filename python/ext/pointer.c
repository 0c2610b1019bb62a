/* pointer(): another rank's elements as an array. */
#include "heap.h"

/* Its copy of the place's block, or its whole part of a region. `remote` is where the place lies there. */
static Mapping *map_peer(Heap *self, const Place *place, int rank, char *remote) {
  Mapping *block = place->block, **list = block ? &block->peers : &self->peers;
  for (Mapping *peer = *list; peer; peer = peer->next) {
    if (peer->rank == rank) return (Mapping *)Py_NewRef(peer);
  }
  size_t offset = block ? block->offset : 0, bytes = block ? block->bytes : 0;
  if (!block && check_status(pmr_heap_size(self->handle.pointer, rank, &bytes)) < 0) return NULL;
  size_t alignment = block ? block->alignment : 1;
  char *start = remote - (place->address - (self->base + offset));
  Mapping *peer = new_mapping(self, start, bytes, alignment, rank, offset);
  if (!peer) return NULL;
  peer->block = (Mapping *)Py_XNewRef((PyObject *)block);
  peer->next = *list;
  *list = peer;
  return peer;
}

/* Takes the reference to the owner over. */
static PyObject *view_like(PyArrayObject *model, char *data, PyObject *owner) {
  PyObject *view = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(model)),
                                        PyArray_NDIM(model), PyArray_DIMS(model), PyArray_STRIDES(model), data,
                                        PyArray_FLAGS(model) & NPY_ARRAY_WRITEABLE, NULL);
  return set_owner(view, owner);
}

PyObject *view_own_place(Heap *self, const Place *place) {
  if (self->handle.closed && refuse_closed(self) < 0) return NULL;
  PyObject *owner = place->block ? (PyObject *)place->block : (PyObject *)self->exposed;
  return view_like(place->array, PyArray_DATA(place->array), Py_NewRef(owner));
}

static int check_inside_region(Heap *self, const Place *place, int rank) {
  size_t bytes;
  npy_intp low, high;
  find_extent(place->array, &low, &high);
  if (check_status(pmr_heap_size(self->handle.pointer, rank, &bytes)) < 0) return -1;
  if (place->count == 0 || (size_t)(place->address + high - self->base) <= bytes) return 0;
  PyErr_Format(PyExc_ValueError, "the place ends at byte %zd, but rank %d exposes %zu; see region.shape_of()",
               place->address + high - self->base, rank, bytes);
  return -1;
}

static PyObject *point_at(Heap *self, const Place *place, int rank) {
  if (rank == PMR_NULL_RANK) Py_RETURN_NONE;
  if (self->is_region && check_inside_region(self, place, rank) < 0) return NULL;
  void *remote;
  char *address = place->count > 0 ? place->address : self->base + (place->block ? place->block->offset : 0);
  if (check_status(pmr_heap_pointer(self->handle.pointer, address, rank, &remote)) < 0) return NULL;
  if (rank == self->comm->rank) return view_own_place(self, place);
  if (!remote) Py_RETURN_NONE;
  Mapping *peer = map_peer(self, place, rank, (char *)remote + (place->address - address));
  return peer ? view_like(place->array, peer->data + (address - (self->base + peer->offset)), (PyObject *)peer)
              : NULL;
}

static PyObject *heap_pointer(Heap *self, PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
  static Signature signature = {"pointer", 2, 2, {"place", "rank"}, {0}};
  PyObject *values[2] = {0};
  int rank;
  Place place;
  if (bind_arguments(&signature, args, nargs, keywords, values) < 0 ||
      convert_target(self, values[1], &rank) < 0 ||
      find_place(self, values[0], rank, READ, "place", &place) < 0) {
    return NULL;
  }
  PyObject *array = point_at(self, &place, rank);
  release_place(&place);
  return array;
}

PyMethodDef pointer_methods[] = {
    {"pointer", METHOD(heap_pointer), WITH_KEYWORDS,
     "pointer($self, /, place, rank)\n--\n\n"
     "Return an array that is the rank's own memory at the place, or None if this rank cannot map it.\n\n"
     "After a free or a close it keeps its last values, and is this process's alone."},
    {0},
};
