/* A pair in the manner of pMR, whose calls are functions of pmr's headers. */
#include <mpi.h>
#include <pmr.h>

int main(int count, char **words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank < 2) {
    double out = rank, in;
    pMR_Connection *link = pMR_CreateConnection(MPI_COMM_WORLD, 1 - rank, 0, 0);
    pMR_SendWindow *send = pMR_CreateSendWindow(link, &out, sizeof out); /* site: window */
    pMR_RecvWindow *receive = pMR_CreateRecvWindow(link, &in, sizeof in);
    for (int round = 0; round < 4; round++) {
      pMR_PostRecv(receive);
      pMR_PostSend(send);
      pMR_WaitRecv(receive); /* site: wait */
      pMR_WaitSend(send);
    }
  }
  return MPI_Finalize();
}
