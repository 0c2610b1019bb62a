/* Races three contenders that only say their names, on standard error. */
#include <stdio.h>

#include "race.h"

#define CONTENDER(name)                \
  static void name(long iterations) {  \
    (void)iterations;                  \
    fputs(#name, stderr);              \
  }
CONTENDER(a)
CONTENDER(b)
CONTENDER(c)

static double alone(double value) { return value; }

int main(void) {
  race_plan plan = {.row = "turns", .block_seconds = 1e-12, .prints = true, .largest = alone};
  race(&plan, (contender[]){{"a", a, false}, {"b", b, false}, {"c", c, false}}, 3);
  return 0;
}
