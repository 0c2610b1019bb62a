/* The shortest job that shows that its ranks have met. start_pmr.c is its twin. */
#include <mpi.h>

int main(int argc, char **argv) {
  int one = 1, ranks;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return ranks != 2;
}
