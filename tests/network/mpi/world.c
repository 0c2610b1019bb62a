/* Linked with --wrap=main and --wrap=pmr_init, this moves a test program into an MPI job.
 * The first argument is the thread level, and the others are cases. */
#include <pmr_mpi.h>

int __real_main(int argc, char **argv);

int __wrap_pmr_init(pmr_comm **world) { return pmr_comm_from_mpi(MPI_COMM_WORLD, world); }

int __wrap_main(int argc, char **argv) {
  const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
  int wanted = levels[atoi(argv[1])], given, finalized;
  MPI_Init_thread(NULL, NULL, wanted, &given);
  if (given != wanted) return 3;
  if (__real_main(argc - 1, argv + 1) != 0) return 2;
  MPI_Finalized(&finalized);
  return finalized ? 0 : MPI_Finalize();
}
