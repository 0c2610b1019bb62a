/* What the files on heaps and regions share. The conventions are those of native.h. */
#ifndef PMR_HEAP_H
#define PMR_HEAP_H

#include "native.h"

typedef struct Mapping Mapping;

/* A Heap or a Region. Its handle needs the Comm and, for a region, the pin of the array. */
typedef struct {
  Handle handle;
  Comm *comm;
  char *base;             /* the library's place for the offset 0 */
  int file;               /* a descriptor for the memory of this host's ranks, or -1 */
  PyArrayObject *exposed; /* a region's own view of its array, until it is closed */
  PyArrayObject *lengths; /* for a region, each rank's extent along... */
  int long_axis;          /* ...this axis, which varies slowest in memory */
  bool is_region;
  bool released;      /* handle.closed is set when a close begins, and this when it has ended */
  Mapping *peers;     /* those of a region's other ranks */
  Py_ssize_t sharers; /* the mappings whose pages are not private */
} Heap;

/* mapping.c: the addresses at which NumPy sees a rank's block, or another rank's part of a region */

typedef enum { LIVE, BEING_FREED, ENDED } MappingState;

struct Mapping {
  PyObject_HEAD
  char *data;
  size_t bytes, alignment;
  Heap *heap;         /* NULL once the pages are private */
  int rank;           /* whose memory it is */
  size_t offset;      /* in that rank's heap */
  size_t file_offset; /* in heap->file */
  MappingState state;
  Py_ssize_t calls, pins; /* one-sided calls in progress on it, and handles that have it */
  char *copy;             /* private pages that are ready to replace the shared ones */
  Mapping *block;         /* for another rank's copy of a block, this rank's */
  Mapping *peers, *next;  /* a block's list of those; it holds no references */
  char order;
};

int mapping_setup(PyObject *module);
extern PyTypeObject *mapping_type;
/* Maps the shared memory at source once more. */
Mapping *new_mapping(Heap *heap, void *source, size_t bytes, size_t alignment, int rank, size_t offset);
/* Raises pmr.Error for errno, and returns NULL. */
PyObject *raise_unmappable(size_t bytes);
/* Borrowed, or NULL without an exception. */
Mapping *find_mapping(const void *address);
/* A list of those that share the heap's memory. */
PyObject *list_mappings(Heap *heap);
/* Puts the private copy in the place of the shared pages. It cannot fail. */
void adopt_copy(Mapping *mapping);
/* For a mapping of a closed heap. It cannot fail. */
void end_mapping(Mapping *mapping);

/* pages.c. These need no GIL, and fail with errno alone. */

/* The whole pages that hold the mapping's bytes. */
char *first_page(const Mapping *mapping);
size_t page_bytes(const Mapping *mapping);
char *map_again(void *source, size_t bytes, size_t alignment);
int make_copy(Mapping *mapping);
void drop_copy(Mapping *mapping);
void swap_in_copy(Mapping *mapping);
void unshare_in_child(Mapping *mapping);

/* heap.c */

/* Raises pmr.Error, and returns -1. */
int refuse_closed(Heap *heap);
void close_unused_file(Heap *heap);
/* None is the null rank. */
int convert_target(Heap *heap, PyObject *object, int *rank);

/* The methods, each table in the file of its name. */
extern PyMethodDef blocks_methods[], pointer_methods[], put_methods[], atomics_methods[], until_methods[],
    ordering_methods[];

/* place.c */

typedef struct {
  PyArrayObject *array; /* gives the layout; for an index into a region, its memory must not be touched */
  Mapping *block;       /* NULL in a region */
  char *address;        /* the library's place for the first element */
  npy_intp count;
} Place;

/* After success, release_place must follow. Until then the block cannot be freed. */
int find_place(Heap *heap, PyObject *object, int rank, Access access, const char *what, Place *place);
/* The same for a single number in native byte order. */
int find_element(Heap *heap, PyObject *object, int rank, Access access, const char *what, Place *place);
/* The same for a single integer of 64 bits. */
int find_word(Heap *heap, PyObject *object, int rank, const char *what, Place *place);
void release_place(Place *place);
void find_region_shape(Heap *region, int rank, npy_intp *shape);
/* Where an array's bytes begin and end, counted from its first element. */
void find_extent(PyArrayObject *array, npy_intp *low, npy_intp *high);
/* Whether the array may lie in the very memory that the place names on that rank. */
bool overlaps_place(Heap *heap, const Place *place, int rank, PyArrayObject *array);

/* From pointer.c: this rank's elements at the place. */
PyObject *view_own_place(Heap *heap, const Place *place);

/* values.c */

typedef union {
  uint64_t bits;
  char bytes[16];
} Element;

/* Stores a usual number that plainly fits the place's type, and tells if it did. It never raises. */
bool store_plain_number(PyObject *object, const Place *place, Element *element);
/* For a place from find_element. */
int convert_element(PyObject *object, const Place *place, const char *what, Element *element);
PyObject *element_object(const Place *place, const Element *element);
/* An array with the place's element type and count. Unless it is to be written, it may be a conversion. */
PyArrayObject *convert_counterpart(PyObject *object, const Place *place, Access access, const char *what);

/* ordering.c */

/* The Comm's `lent` is a list of what its iputs and igets need. None of these three raises. */

/* Takes the reference over. */
void lend_until_quiet(Heap *heap, PyObject *needs);
/* Around a call that includes a quiet, which does not cover what other threads lend meanwhile. */
PyObject *take_lent(Heap *heap);
void settle_lent(Heap *heap, PyObject *lent, int status);

#endif
