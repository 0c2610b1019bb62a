/* The table of call sites. Entries are never removed, and are read without a lock. */
#ifndef PMR_SITES_H
#define PMR_SITES_H

#include "pmr_tool.h"

typedef enum place_kind { PLACE_PROGRAM, PLACE_PMR, PLACE_INTERPRETER } place_kind;

/* A return address, or a line of an interpreted program. */
typedef struct place {
  uintptr_t key; /* the return address, or a hash of the line */
  place_kind kind;
  int32_t frame_bytes; /* of the function that is returned to; 0 if not known, and -1 if it varies */
  pmr_site site;
} place;

#pragma GCC visibility push(hidden)

/* Site 0. */
extern place sites_unknown;
extern const pmr_site *(*sites_finder)(void);

/* NULL for an address that is not in the table. */
place *sites_find(uintptr_t return_address);
/* Adds it if it is new. */
place *sites_at(uintptr_t return_address);

#pragma GCC visibility pop

#endif
