/* Adds up the time that a solver communicates. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

/* Seconds. Reading the clock is in `readings`, and has been taken out of the other two. */
typedef struct {
  double halos, sums, readings;
} laps;

void stopwatch_start(void);
void stopwatch_end_halo(void);
void stopwatch_end_sum(void);

/* Returns the laps since the last call. */
laps stopwatch_take(void);

#endif
