/* A sum of doubles over all ranks. */
#ifndef ALLREDUCE_H
#define ALLREDUCE_H

#include "row.h"

/* The two may be the same buffer. */
void allreduce_open(buffer terms, buffer sums);
void allreduce_by_pmr(long iterations);

#endif
