/* Two ranks wait for each other, in a communicator that numbers them backwards. With an argument, rank 0 alone connects. */
#include <mpi.h>
#include <pmr_mpi.h>
#include <pmr_mpi_pairs.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Comm backwards;
  pmr_comm *comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  pmr_connection *link;
  if (argc > 1) return rank == 0 ? pmr_mpi_connect(MPI_COMM_WORLD, 1, 0, 0, 0, &link) : pause();
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
  return pmr_comm_from_mpi(backwards, &comm) || pmr_recv(comm, &rank, sizeof rank, 1 - pmr_rank(comm), rank, NULL);
}
