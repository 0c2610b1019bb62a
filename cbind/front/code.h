/* Whose code lies at an address. */
#ifndef PMR_CODE_H
#define PMR_CODE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct code_origin {
  char object[PATH_MAX];
  uintptr_t bias;  /* from the object's own addresses to those in memory */
  bool is_pmrs;    /* a library of ours, or our Fortran module or headers as compiled into the program */
} code_origin;

/* Fails for an address outside every loaded object. */
__attribute__((visibility("hidden"))) bool code_find(uintptr_t address, code_origin *origin);

#endif
