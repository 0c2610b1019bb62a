/* The problem that the solvers are given, and the checks of their work.
 *
 * The lattice is periodic. Each rank has a block of edge^4 sites, and the blocks lie in a row along
 * the slowest axis. The operator takes a site times its diagonal, less its eight neighbours. */
#ifndef LATTICE_H
#define LATTICE_H

#include "race.h"

enum { LONGEST_EDGE = 8 };

/* Fills a value for each site of this rank's block, in arrays that have no ghosts. */
void lattice_pose(int edge, int rank, int ranks, double *diagonal, double *source);

/* Follows each iteration, and returns whether the solve has converged and must start anew. Ends the
 * process unless the first solve finds the known solution, and every later one repeats its bits. */
bool lattice_check(double squared_residual, const double *solution);

/* Has each contender solve the problem alone. In the race that follows, each goes on where the last one stopped. */
void lattice_race(const race_plan *plan, const contender *contenders, size_t count);

#endif
