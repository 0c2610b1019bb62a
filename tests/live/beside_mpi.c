/* Two ranks wait for each other, in a communicator that numbers them backwards. */
#include <mpi.h>
#include <pmr_mpi.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Comm backwards;
  pmr_comm *comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
  return pmr_comm_from_mpi(backwards, &comm) || pmr_recv(comm, &rank, sizeof rank, 1 - pmr_rank(comm), rank, NULL);
}
