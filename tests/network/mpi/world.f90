! Linked with --wrap=pmr_init and --wrap=pmr_finalize, this moves a Fortran program into an MPI job,
! through module pmr_mpi. It leaves the work of pmr_finalize to MPI_Finalize.
integer(c_int) function init_from_mpi(world) bind(C, name='__wrap_pmr_init')
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08
  use pmr_mpi
  implicit none
  type(pmr_comm), intent(out) :: world
  type(pmr_connection) :: link
  character(:), allocatable :: provider
  integer(kind(MPI_SUCCESS)) :: level
  call MPI_Init_thread(MPI_THREAD_MULTIPLE, level)
  call pmr_comm_from_mpi(MPI_COMM_WORLD, world)
  call pmr_connect(world, modulo(pmr_rank(world) + 1, pmr_size(world)), link, send_id=-7, recv_id=-7)
  call pmr_connection_provider(link, provider)
  if (provider /= 'mpi') error stop 'the provider is '//provider
  init_from_mpi = 0
end function

integer(c_int) function finalize_mpi() bind(C, name='__wrap_pmr_finalize')
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08
  implicit none
  logical(kind(MPI_SUCCESS)) :: ended
  call MPI_Finalized(ended)
  if (.not. ended) call MPI_Finalize()
  finalize_mpi = 0
end function
