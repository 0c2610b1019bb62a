/* Stands for the reader's program with MPI and OpenSHMEM. */
#include <mpi.h>
#include <shmem.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  shmem_init();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != shmem_my_pe()) return 1;
  shmem_finalize();
  return MPI_Finalize();
}
