#include "race.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "clock.h"
#include "payload.h"
#include "stopwatch.h"

/* At 16 MiB a block is one iteration, and the time alone would allow too few for a steady median. */
enum { FULLY_CHECKED_ITERATIONS = 2, MIN_ROUNDS = 24, MAX_ROUNDS = 1 << 14 };

enum { WHOLE, COMMUNICATING, SUMMING, PARTS };
static const char *const part_names[PARTS] = {"seconds", "communicating", "summing"};

typedef struct {
  const contender *contender;
  long iterations;
  double samples[MAX_ROUNDS][PARTS];
} lane;

static const contender *runner;

const contender *race_runner(void) { return runner; }

void race_run(const contender *contender, long iterations) {
  runner = contender;
  payload_select(contender->name, contender->on_pmr_buffers);
  contender->repeat(iterations);
}

/* For laps. The larger would be that of the rank which computes faster, and so has to wait. */
static double mean_of_two_ranks(const race_plan *plan, double value) {
  double larger = plan->largest(value), smaller = -plan->largest(-value);
  return (larger + smaller) / 2;
}

/* Notes the slowest rank's seconds for an iteration of one block, and sizes the next. */
static void run_block(const race_plan *plan, lane *lane, size_t round) {
  const contender *contender = lane->contender;
  double iterations = (double)lane->iterations, *sample = lane->samples[round];
  /* The untimed lead-in brings the ranks into step, and the contender back into the caches. */
  race_run(contender, lane->iterations / 16 + 1);
  if (plan->has_laps) stopwatch_take();
  double start = now();
  contender->repeat(lane->iterations);
  double seconds = now() - start;
  if (plan->has_laps) {
    laps taken = stopwatch_take();
    seconds -= taken.readings;
    sample[COMMUNICATING] = mean_of_two_ranks(plan, taken.halos + taken.sums) / iterations;
    sample[SUMMING] = mean_of_two_ranks(plan, taken.sums) / iterations;
  }
  double each = sample[WHOLE] = plan->largest(seconds) / iterations;
  /* Limited both ways, so that one preempted or lucky block does not set the next one's length. */
  lane->iterations = (long)ceil(fmin(fmax(plan->block_seconds / each, iterations / 2), iterations * 4));
}

static void warm_up(const race_plan *plan, lane *lane) {
  long previous;
  lane->iterations = 1;
  do {
    previous = lane->iterations;
    run_block(plan, lane, 0);
  } while (lane->iterations > 2 * previous);
}

/* The order rotates, and reverses after each full turn, so nobody always follows the same rival. */
static size_t whose_turn(size_t round, size_t position, size_t count) {
  bool reversed = round / count % 2;
  return (round + (reversed ? count - 1 - position : position)) % count;
}

static void print_part(int part, const lane *lanes, size_t count, size_t rounds) {
  printf(", \"%s\": {", part_names[part]);
  for (size_t k = 0; k < count; k++) {
    printf("%s\"%s\": [", k ? ", " : "", lanes[k].contender->name);
    for (size_t round = 0; round < rounds; round++)
      printf("%s%.5g", round ? ", " : "", lanes[k].samples[round][part]);
    printf("]");
  }
  printf("}");
}

static void print(const race_plan *plan, const lane *lanes, size_t count, size_t rounds) {
  printf("{\"row\": \"%s\", \"bytes\": %zu", plan->row, plan->bytes);
  for (int part = WHOLE; part < (plan->has_laps ? PARTS : 1); part++) print_part(part, lanes, count, rounds);
  printf("}\n");
  fflush(stdout);
}

void race(const race_plan *plan, const contender *contenders, size_t count) {
  static lane lanes[MAX_CONTENDERS];
  assert(count <= MAX_CONTENDERS);
  for (size_t k = 0; k < count; k++) {
    lanes[k].contender = &contenders[k];
    race_run(&contenders[k], FULLY_CHECKED_ITERATIONS);
  }
  payload_sample();
  for (size_t k = 0; k < count; k++) warm_up(plan, &lanes[k]);

  size_t rounds = 0, rounds_of_every_order = 2 * count;
  double start = now();
  do {
    for (size_t end = rounds + rounds_of_every_order; rounds < end; rounds++)
      for (size_t position = 0; position < count; position++)
        run_block(plan, &lanes[whose_turn(rounds, position, count)], rounds);
  } while (rounds < MIN_ROUNDS ||
           (plan->largest(now() - start) < plan->seconds && rounds + rounds_of_every_order <= MAX_ROUNDS));

  if (plan->prints) print(plan, lanes, count, rounds);
  payload_reset();
}
