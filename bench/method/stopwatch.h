/* Adds up the time that a solver communicates. Each interval includes one reading of the clock. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

typedef struct {
  double halos, sums;
} laps;

void stopwatch_start(void);
void stopwatch_end_halo(void);
void stopwatch_end_sum(void);

/* Returns the seconds since the last call. */
laps stopwatch_take(void);

#endif
