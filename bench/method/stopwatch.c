#include "stopwatch.h"

#include <math.h>

#include "clock.h"

enum { TRIALS = 100, READINGS = 100 };

typedef struct {
  double seconds, count;
} tally;

static double started;
static tally halos, sums;

void stopwatch_start(void) { started = now(); }

static void end(tally *lap) {
  lap->seconds += now() - started;
  lap->count++;
}

void stopwatch_end_halo(void) { end(&halos); }

void stopwatch_end_sum(void) { end(&sums); }

/* The least that was seen, so that too much is never taken out. */
static double cost_of_a_reading(void) {
  double least = INFINITY;
  for (int trial = 0; trial < TRIALS; trial++) {
    double first = now(), last = first;
    for (int k = 0; k < READINGS; k++) last = now();
    least = fmin(least, (last - first) / READINGS);
  }
  return least;
}

/* Of a lap's two readings, the time of one lies inside it. */
laps stopwatch_take(void) {
  static double reading;
  if (reading == 0) reading = cost_of_a_reading();
  laps taken = {halos.seconds - reading * halos.count, sums.seconds - reading * sums.count,
                2 * reading * (halos.count + sums.count)};
  halos = sums = (tally){0, 0};
  return taken;
}
