/* The method of measuring, which the C, Fortran and Python rows share. */
#ifndef RACE_H
#define RACE_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_CONTENDERS = 9 };

typedef struct {
  const char *name;
  void (*repeat)(long iterations);
  bool on_pmr_buffers;
} contender;

typedef struct {
  const char *row;
  size_t bytes;
  double seconds;       /* for the whole race */
  double block_seconds; /* for one turn of one contender */
  bool prints;
  bool has_laps; /* the contenders use stopwatch.h */
  /* Collective: the largest of the ranks' values. */
  double (*largest)(double value);
} race_plan;

/* Runs the contenders in turns, on the buffers given to payload.h, and prints one line of JSON:
 * for each contender, the seconds that an iteration took in each round. With laps, also
 * those that it spent communicating, and summing. */
void race(const race_plan *plan, const contender *contenders, size_t count);

/* Runs one contender, untimed. */
void race_run(const contender *contender, long iterations);

/* The contender that is running. */
const contender *race_runner(void);

#endif
