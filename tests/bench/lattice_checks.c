/* Usage: lattice_checks SQUARED_RESIDUAL. A solver that claims that residual for a solution of zeros. */
#include <stdlib.h>

#include "lattice.h"

static double squared_residual, diagonal[16], source[16], solution[16];

static void pretend(long iterations) {
  while (iterations--) lattice_check(squared_residual, solution);
}

int main(int argc, char **argv) {
  squared_residual = atof(argv[argc - 1]);
  lattice_pose(2, 0, 1, diagonal, source);
  lattice_race(&(race_plan){.row = "solver"}, &(contender){"a pretender", pretend, false}, 1);
  return 0;
}
