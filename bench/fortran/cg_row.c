/* Races the solver of cg.f90 over MPI and over pmr. Its size is the edge of a block. */
#include "lattice.h"
#include "row.h"

void cg_mpi_open(int edge);
void cg_mpi_iterate(long iterations, int form);
void cg_mpi_close(void);
void cg_pmr_open(int mpi_communicator);
void cg_pmr_iterate(long iterations);
void cg_pmr_close(void);

static void by_mpi(long iterations);

static const contender solvers[] = {
    {"mpi packed", by_mpi, false},          {"mpi joined", by_mpi, false},
    {"mpi subarrays", by_mpi, false},       {"mpi spans", by_mpi, false},
    {"mpi packed isend", by_mpi, false},    {"mpi joined isend", by_mpi, false},
    {"mpi subarrays isend", by_mpi, false}, {"mpi spans isend", by_mpi, false},
    {"pmr", cg_pmr_iterate, false},
};

static void by_mpi(long iterations) { cg_mpi_iterate(iterations, (int)(race_runner() - solvers)); }

ROW(solver, "fortran-solver") {
  cg_mpi_open((int)plan.bytes);
  cg_pmr_open(MPI_Comm_c2f(MPI_COMM_WORLD));
  lattice_race(&plan, solvers, sizeof solvers / sizeof *solvers);
  cg_pmr_close();
  cg_mpi_close();
}
