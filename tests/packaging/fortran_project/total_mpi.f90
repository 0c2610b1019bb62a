! Sums the ranks' numbers over a communicator taken from MPI.
program total_mpi
  use mpi_f08
  use pmr
  use pmr_mpi
  implicit none
  type(pmr_comm) :: world
  integer :: number

  call MPI_Init()
  call pmr_comm_from_mpi(MPI_COMM_WORLD, world)
  number = pmr_rank(world)
  call pmr_allreduce(world, number, pmr_sum)
  if (pmr_rank(world) == 0) print '(a, i0)', 'sum ', number
  call pmr_finalize()
  call MPI_Finalize()
end program
