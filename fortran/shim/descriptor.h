/* The descriptor in which gfortran hands an array to a bind(C) procedure. It is declared here
 * because ISO_Fortran_binding.h comes with the Fortran compiler, and libpmr builds without one.
 * tests/fortran/descriptor_layout.c holds it to that header. */
#ifndef PMR_FORTRAN_DESCRIPTOR_H
#define PMR_FORTRAN_DESCRIPTOR_H

#include <stddef.h>
#include <stdint.h>

enum { DESCRIPTOR_VERSION = 1, DESCRIPTOR_MAX_RANK = 15 };

/* A type code holds one of these in its low byte, and the kind in its high byte. */
enum {
  FORTRAN_INTEGER = 1,
  FORTRAN_LOGICAL = 2,
  FORTRAN_REAL = 3,
  FORTRAN_COMPLEX = 4,
  FORTRAN_CHARACTER = 5,
  FORTRAN_DERIVED = 6,
  FORTRAN_POLYMORPHIC = -1 /* the whole code */
};

#define FORTRAN_TYPE(class, kind) ((class) + ((kind) << 8))
#define FORTRAN_CLASS(type) ((type)&0xff)
#define FORTRAN_KIND(type) ((uint16_t)(type) >> 8)

typedef struct descriptor_axis {
  ptrdiff_t lower_bound;
  ptrdiff_t extent; /* upper - lower + 1, even below zero; -1 on the last axis of assumed size */
  ptrdiff_t stride; /* in bytes */
} descriptor_axis;

typedef struct descriptor {
  void *data;
  size_t element_bytes;
  int version;
  int8_t rank;
  int8_t attribute;
  int16_t type;
  descriptor_axis axes[];
} descriptor;

/* gfortran's own descriptor, which a procedure without bind(C) gets. It belongs to the
 * ABI of libgfortran.so.5. Its classes up to FORTRAN_COMPLEX have the numbers above. */
typedef struct native_descriptor {
  void *data;
  size_t offset, element_bytes;
  int version;
  int8_t rank, class;
  int16_t attribute;
  ptrdiff_t span; /* of an array: the unit of its strides, in bytes */
  struct {
    ptrdiff_t stride, lower_bound, upper_bound;
  } axes[];
} native_descriptor;

/* Converting that for bind(C) takes some 40 instructions. So the wrappers of the shortest calls first offer it
 * to a function that takes only the plainest case, and otherwise answers this. */
enum { DECLINED = -1 };

/* Without bind(C), a name gets one underscore, or by the program's flags two or none. */
#define UNDERSCORED(name)                                                                          \
  extern __typeof__(name) name##_ __attribute__((alias(#name)));                                   \
  extern __typeof__(name) name##__ __attribute__((alias(#name)));

#endif
