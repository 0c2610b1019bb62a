/* The type Mapping, the base of every array on a heap. Each block has addresses of its own, so that
 * the heap can reuse its room while NumPy still has views of it. */
#include "heap.h"

#include <pthread.h>
#include <search.h>
#include <structmember.h>
#include <sys/mman.h>

PyTypeObject *mapping_type;

/* A search tree by address. The GIL guards it; a change also takes the lock, as does a fork. */
static void *tree;
static pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;
static Mapping *last_found;
static long mapping_count;
static bool forked; /* since the first mapping, so that all are private, and there will be no other */

static void lock_tree(void) { pthread_mutex_lock(&tree_lock); }
static void unlock_tree(void) { pthread_mutex_unlock(&tree_lock); }

static bool lies_before(const Mapping *a, const Mapping *b) { return a->data + Py_MAX(a->bytes, 1) <= b->data; }

static int compare(const void *a, const void *b) { return lies_before(b, a) - lies_before(a, b); }

static Mapping *visited(const void *node, VISIT visit) {
  return visit == leaf || visit == postorder ? *(Mapping *const *)node : NULL;
}

Mapping *find_mapping(const void *address) {
  if (last_found && (uintptr_t)address - (uintptr_t)last_found->data < last_found->bytes) return last_found;
  if (!tree) return NULL;
  Mapping key;
  key.data = (char *)address;
  key.bytes = 1;
  Mapping **found = tfind(&key, &tree, compare);
  return found ? last_found = *found : NULL;
}

/* twalk passes no context. */
static Heap *wanted_heap;
static PyObject *listed;

static void list_node(const void *node, VISIT visit, int Py_UNUSED(depth)) {
  Mapping *mapping = visited(node, visit);
  if (listed && mapping && mapping->heap == wanted_heap && PyList_Append(listed, (PyObject *)mapping) < 0)
    Py_CLEAR(listed);
}

PyObject *list_mappings(Heap *heap) {
  listed = PyList_New(0);
  wanted_heap = heap;
  twalk(tree, list_node);
  return listed;
}

static void unshare_node(const void *node, VISIT visit, int Py_UNUSED(depth)) {
  Mapping *mapping = visited(node, visit);
  if (mapping && mapping->heap) unshare_in_child(mapping);
}

/* As with any other memory, a child's writes must not reach its parent. */
static void unshare_all(void) {
  if (!forked) twalk(tree, unshare_node);
  forked = tree != NULL;
  unlock_tree();
}

/* The Go runtime dies if it cannot map, so a quarter of what the kernel allows is left alone. */
static int check_mapping_count(void) {
  static long most;
  if (!most) {
    PyObject *limit = call_python("pmr._heaps", "most_mappings", "()");
    if (!limit) return -1;
    most = PyLong_AsLong(limit);
    Py_DECREF(limit);
  }
  if (mapping_count < most) return 0;
  raise_error("this process holds %ld arrays from heaps, each a mapping, and more would come too near "
              "vm.max_map_count; drop the freed ones, make fewer and take views of them, or raise that limit",
              mapping_count);
  return -1;
}

PyObject *raise_unmappable(size_t bytes) {
  return raise_error("cannot map %zu bytes for an array: %s; check ulimit -v and vm.max_map_count", bytes,
                     strerror(errno));
}

Mapping *new_mapping(Heap *heap, void *source, size_t bytes, size_t alignment, int rank, size_t offset) {
  int file;
  size_t start = 0;
  if (check_mapping_count() < 0 ||
      (heap->file >= 0 && check_status(pmr_heap_file(heap->handle.pointer, rank, &file, &start)) < 0)) {
    return NULL;
  }
  Mapping *self = (Mapping *)mapping_type->tp_alloc(mapping_type, 0);
  if (!self) return NULL;
  self->bytes = bytes;
  self->alignment = alignment;
  self->heap = (Heap *)Py_NewRef(heap);
  heap->sharers++;
  self->rank = rank;
  self->offset = offset;
  self->file_offset = start + offset;
  /* Another thread may have closed the heap while this one had no GIL. */
  if (heap->handle.closed) {
    refuse_closed(heap);
  } else {
    lock_tree();
    self->data = map_again(source, bytes, alignment);
    bool added = self->data && tsearch(self, &tree, compare);
    unlock_tree();
    mapping_count += self->data != NULL;
    if (added) return self;
    raise_unmappable(bytes);
  }
  Py_DECREF(self);
  return NULL;
}

static void leave_heap(Mapping *self) {
  if (!self->heap) return;
  Mapping **link = self->block ? &self->block->peers : &self->heap->peers;
  while (*link && *link != self) link = &(*link)->next;
  if (*link) *link = self->next;
  self->heap->sharers--;
  close_unused_file(self->heap);
  Py_CLEAR(self->block);
  Py_CLEAR(self->heap);
}

void adopt_copy(Mapping *self) {
  lock_tree();
  swap_in_copy(self);
  unlock_tree();
  self->state = ENDED;
  leave_heap(self);
}

/* A window may have registered the pages with a network, so they stay until the last pin goes. So do those
 * that cannot be copied. That is safe, since the heap will have no later block. */
void end_mapping(Mapping *self) {
  self->state = ENDED;
  if (self->heap && self->pins == 0 && !forked && make_copy(self) == 0) adopt_copy(self);
}

static void dealloc_mapping(Mapping *self) {
  PyTypeObject *type = Py_TYPE(self);
  if (self->data) {
    lock_tree();
    tdelete(self, &tree, compare);
    munmap(first_page(self), page_bytes(self));
    unlock_tree();
    mapping_count--;
    last_found = NULL;
  }
  drop_copy(self);
  leave_heap(self);
  type->tp_free(self);
  Py_DECREF(type);
}

static const char pin_name[] = "pmr heap pin";

static void unpin(PyObject *pin) {
  Mapping *mapping = PyCapsule_GetPointer(pin, pin_name);
  mapping->pins--;
  if (mapping->state == ENDED) end_mapping(mapping);
  Py_DECREF(mapping);
}

bool pin_heap_memory(const void *address, PyObject **pin) {
  Mapping *mapping = find_mapping(address);
  if (!mapping) return false;
  if (mapping->state == BEING_FREED) {
    *pin = PyErr_Format(PyExc_ValueError, "another thread is freeing this array; wait until it has");
  } else if ((*pin = PyCapsule_New(mapping, pin_name, unpin))) {
    mapping->pins++;
    Py_INCREF(mapping);
  }
  return true;
}

/* An array of bytes, so that NumPy needs no buffer of the mapping's. */
static PyObject *mapping_bytes(Mapping *self, PyObject *Py_UNUSED(unused)) {
  npy_intp length = (npy_intp)self->bytes;
  return set_owner(PyArray_SimpleNewFromData(1, &length, NPY_UINT8, self->data), Py_NewRef(self));
}

static PyMethodDef methods[] = {
    {"as_bytes", METHOD(mapping_bytes), METH_NOARGS, "as_bytes($self, /)\n--\n\nReturn an array on it."},
    {0},
};

static PyMemberDef members[] = {
    {"offset", T_PYSSIZET, offsetof(Mapping, offset), READONLY, "Where the block lies in its heap."},
    {"nbytes", T_PYSSIZET, offsetof(Mapping, bytes), READONLY, "Its length."},
    {"alignment", T_PYSSIZET, offsetof(Mapping, alignment), READONLY, "What was asked for."},
    {"order", T_CHAR, offsetof(Mapping, order), 0, "'C' or 'F', which a shape such as (n, 1) does not tell."},
    {0},
};

int mapping_setup(PyObject *module) {
  static PyType_Slot slots[] = {
      {Py_tp_doc, "The memory beneath an array from a heap."},
      {Py_tp_dealloc, dealloc_mapping},
      {Py_tp_methods, methods},
      {Py_tp_members, members},
      {0},
  };
  static PyType_Spec spec = {.name = "pmr._native.Mapping",
                             .basicsize = sizeof(Mapping),
                             .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             .slots = slots};
  pthread_atfork(lock_tree, unlock_tree, unshare_all);
  mapping_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return mapping_type ? PyModule_AddType(module, mapping_type) : -1;
}
