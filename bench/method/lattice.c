#include "lattice.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AXES = 4, MAX_SITES = LONGEST_EDGE * LONGEST_EDGE * LONGEST_EDGE * LONGEST_EDGE, MAX_ITERATIONS = 500 };

/* No eigenvalue is below the least mass, so such a residual leaves an error of 1e-9 at most. */
static const double LEAST_MASS = 0.1, CONVERGED = 1e-20, TOLERANCE = 1e-8;

static size_t sites;
static double known[MAX_SITES];
static int iteration;
static struct {
  bool ended;
  double squared_residuals[MAX_ITERATIONS], solution[MAX_SITES];
} first;

/* From 0 to 1, and the same on every rank. */
static double scatter(uint64_t number) {
  for (int round = 0; round < 3; round++) number = (number ^ number >> 29) * 6364136223846793005u + 1;
  return (double)(number >> 11) * 0x1p-53;
}

static double solution_at(long site) { return scatter(2 * (uint64_t)site) - 0.5; }

static double neighbours_of(long site, int edge, int ranks) {
  double sum = 0;
  long stride = 1;
  for (int axis = 0; axis < AXES; axis++, stride *= edge) {
    long extent = axis == AXES - 1 ? edge * ranks : edge, place = site / stride % extent;
    for (int step = -1; step <= 1; step += 2)
      sum += solution_at(site + ((place + step + extent) % extent - place) * stride);
  }
  return sum;
}

/* The source comes from the solution with no communication, so a wrong halo cannot cancel out. */
void lattice_pose(int edge, int rank, int ranks, double *diagonal, double *source) {
  assert(edge >= 1 && edge <= LONGEST_EDGE);
  sites = (size_t)(edge * edge * edge * edge);
  for (size_t k = 0; k < sites; k++) {
    long site = (long)((size_t)rank * sites + k);
    known[k] = solution_at(site);
    diagonal[k] = 2 * AXES + LEAST_MASS * (1 + scatter(2 * (uint64_t)site + 1));
    source[k] = diagonal[k] * known[k] - neighbours_of(site, edge, ranks);
  }
  iteration = 0;
  first.ended = false;
}

__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...) {
  char complaint[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
  fprintf(stderr, "wrong result from %s: %s\n", race_runner()->name, complaint);
  _Exit(1);
}

static void check_solution(const double *solution) {
  if (first.ended) {
    if (memcmp(solution, first.solution, sites * sizeof *solution) != 0)
      fail("the solution has not the bits of the first solve's");
    return;
  }
  for (size_t k = 0; k < sites; k++)
    if (!(fabs(solution[k] - known[k]) <= TOLERANCE))
      fail("site %zu of the solution is %.17g, not %.17g", k, solution[k], known[k]);
  memcpy(first.solution, solution, sites * sizeof *solution);
  first.ended = true;
}

bool lattice_check(double squared_residual, const double *solution) {
  double *expected = &first.squared_residuals[iteration++];
  if (!first.ended)
    *expected = squared_residual;
  else if (squared_residual != *expected)
    fail("the squared residual of iteration %d is %.17g, not %.17g", iteration, squared_residual, *expected);
  if (squared_residual < CONVERGED) {
    check_solution(solution);
    iteration = 0;
  } else if (iteration == MAX_ITERATIONS) {
    fail("the squared residual is still %g after %d iterations", squared_residual, iteration);
  }
  return iteration == 0;
}

void lattice_race(const race_plan *plan, const contender *contenders, size_t count) {
  for (size_t k = 0; k < count; k++) {
    do race_run(&contenders[k], 1);
    while (iteration != 0);
  }
  race_plan with_laps = *plan;
  with_laps.has_laps = true;
  race(&with_laps, contenders, count);
}
