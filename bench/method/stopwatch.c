#include "stopwatch.h"

#include "clock.h"

static double started;
static laps total;

void stopwatch_start(void) { started = now(); }

void stopwatch_end_halo(void) { total.halos += now() - started; }

void stopwatch_end_sum(void) { total.sums += now() - started; }

laps stopwatch_take(void) {
  laps taken = total;
  total = (laps){0, 0};
  return taken;
}
