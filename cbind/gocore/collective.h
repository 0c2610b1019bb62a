/* The calls of CORE_COLLECTIVE. op is a core_collective_kind, and data a core_collective. */
#ifndef PMR_COLLECTIVE_H
#define PMR_COLLECTIVE_H

#include "core.h"

/* As collective.Kind. */
typedef enum core_collective_kind {
  CORE_DO_BARRIER = 1,
  CORE_DO_ALLREDUCE,
  CORE_DO_MINLOC, /* in this and the next, in is the values and out the locations */
  CORE_DO_MAXLOC,
  CORE_DO_BROADCAST, /* in and out are the same */
  CORE_DO_REDUCE,
  CORE_DO_SCAN,
  CORE_DO_EXSCAN,
  CORE_DO_GATHER,
  CORE_DO_ALLGATHER,
  CORE_DO_SCATTER,
  CORE_DO_ALLTOALL,
  CORE_DO_GATHERV,
  CORE_DO_ALLGATHERV,
  CORE_DO_SCATTERV,
  CORE_DO_ALLTOALLV,
  CORE_DO_PERSISTENT /* the result is the exchange */
} core_collective_kind;

/* As direct.Call. It describes contiguous arrays in native byte order. */
typedef struct core_collective {
  const void *in;
  void *out;
  size_t in_count, out_count; /* of elements; unless of_arrays is set, of one rank's part */
  const size_t *in_counts, *out_counts;
  uint32_t type, op;
  int32_t root;
  uint16_t element_bytes; /* 0 takes the type's own */
  uint16_t of_arrays;     /* the ordinary entry then reads the call's in and out */
} core_collective;

#endif
