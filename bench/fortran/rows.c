/* Races the loops of loops.f90 against the C rows' own, on the same buffers. */
#include "allreduce.h"
#include "halo.h"

void fortran_open(int mpi_communicator);
void fortran_close(void);
void fortran_halo_open(const int *neighbour, double **send, double **receive, size_t count);
void fortran_halo_close(void);
void fortran_halo_by_exchange(long iterations);
void fortran_halo_by_calls(long iterations);
void fortran_allreduce_open(double *values, size_t count);
void fortran_allreduce(long iterations);

static void race_halo(void (*in_c)(long), void (*in_fortran)(long)) {
  const halo_faces *faces = halo_open();
  double *send[] = {faces->send[LEFT].pmr, faces->send[RIGHT].pmr};
  double *receive[] = {faces->receive[LEFT].pmr, faces->receive[RIGHT].pmr};
  fortran_open(MPI_Comm_c2f(MPI_COMM_WORLD));
  fortran_halo_open(faces->neighbour, send, receive, faces->send[LEFT].count);
  RACE({"c", in_c, true}, {"pmr", in_fortran, true});
  fortran_halo_close();
  fortran_close();
  halo_close();
}

ROW(as_exchange, "fortran-halo") { race_halo(halo_by_exchange, fortran_halo_by_exchange); }

ROW(as_calls, "fortran-halo-calls") { race_halo(halo_by_calls, fortran_halo_by_calls); }

/* In place in both languages, as that is Fortran's form. */
ROW(allreduce, "fortran-allreduce") {
  buffer values = new_buffer();
  allreduce_open(values, values);
  fortran_open(MPI_Comm_c2f(MPI_COMM_WORLD));
  fortran_allreduce_open(values.pmr, values.count);
  RACE({"c", allreduce_by_pmr, true}, {"pmr", fortran_allreduce, true});
  fortran_close();
}
