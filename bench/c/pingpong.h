/* An iteration is a round trip between two ranks. Every contender's calls block. */
#ifndef PINGPONG_H
#define PINGPONG_H

#include "row.h"

typedef struct {
  buffer out, in;
} pingpong_buffers;

/* Makes the buffers, and pmr's windows on them. */
pingpong_buffers pingpong_open(void);
void pingpong_close(void);

void pingpong_by_pmr(long iterations);

static inline void pingpong_play(long iterations, void (*send)(void), void (*receive)(void)) {
  while (iterations--) {
    if (rank == 0) {
      payload_write();
      send();
    }
    receive();
    payload_check();
    if (rank == 1) {
      payload_write();
      send();
    }
  }
}

#endif
