/* Stands for the reader's MPI program. */
#include <pmr_mpi.h>

int main(int argc, char **argv) {
  pmr_comm *comm;
  MPI_Init(&argc, &argv);
  if (pmr_comm_from_mpi(MPI_COMM_WORLD, &comm) || pmr_barrier(comm) || pmr_finalize()) return 1;
  return MPI_Finalize();
}
