/* A periodic line of ranks, each swapping a face with its two neighbours. */
#ifndef HALO_H
#define HALO_H

#include "row.h"

enum { LEFT, RIGHT, SIDES };

typedef struct {
  int neighbour[SIDES];
  buffer send[SIDES], receive[SIDES];
} halo_faces;

/* Makes the buffers, and pmr's windows on them. */
const halo_faces *halo_open(void);
void halo_close(void);

void halo_by_exchange(long iterations);
void halo_by_calls(long iterations);

#endif
