// Windows that C++'s library makes and frees.
#include <pmr.hpp>

#include <memory>
#include <vector>

int main(int count, char **words) {
  MPI_Init(&count, &words);
  pMR::Communicator comm(MPI_COMM_WORLD);
  pMR::Connection link(comm.getTarget(1 - comm.ID()));
  std::vector<pMR::SendWindow<double>> sends;
  sends.emplace_back(link, 8); /* site: vector */
  auto receive = std::make_unique<pMR::RecvWindow<double>>(link, 8); /* site: unique */
  receive->post();
  sends[0].post(); /* site: post */
  receive->wait();
  sends[0].wait();
  receive.reset(); /* site: free */
  return MPI_Finalize();
}
