! pmr on MPI's communicators, through both of MPI's modules. With an argument, rank 1 fails.
module old_style
  use mpi
  use pmr_mpi
  implicit none
  private
  public :: from_integer_handles
contains
  subroutine from_integer_handles(narrow, wide)
    type(pmr_comm), intent(out) :: narrow, wide
    call pmr_comm_from_mpi(MPI_COMM_WORLD, narrow)
    call pmr_comm_from_mpi(int(MPI_COMM_SELF, selected_int_kind(18)), wide)
  end subroutine
end module

program from_mpi
  use mpi_f08
  use checks
  use old_style
  use pmr_mpi
  implicit none
  integer, parameter :: native = kind(MPI_SUCCESS)
  integer(native) :: mpi_rank, mpi_ranks
  character(20) :: mode

  call get_command_argument(1, mode)
  call pmr_comm_from_mpi(MPI_COMM_WORLD, world, stat, errmsg)
  call expect_error(pmr_err_state, 'MPI_Init')
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, mpi_rank)
  call MPI_Comm_size(MPI_COMM_WORLD, mpi_ranks)

  call beside_a_wildcard_receive()
  rank = pmr_rank(world)
  ranks = pmr_size(world)
  call expect(rank == mpi_rank .and. ranks == mpi_ranks, 'ranks keep their numbers')
  if (rank == 1 .and. mode == 'abort') call pmr_abort(world, 7, 'the mesh is tangled')
  if (rank == 1 .and. mode == 'stop') call pmr_comm_from_mpi(MPI_COMM_NULL, world)
  if (mode /= '') call MPI_Barrier(MPI_COMM_WORLD)

  call windows_during_an_mpi_call()
  call other_communicators()
  call passed()
  call MPI_Finalize()
  call pmr_comm_from_mpi(MPI_COMM_WORLD, world, stat, errmsg)
  call expect_error(pmr_err_state, 'MPI_Finalize')

contains

  subroutine beside_a_wildcard_receive()
    integer(native), asynchronous :: token
    type(MPI_Request) :: request
    call MPI_Irecv(token, 1_native, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, request)
    call pmr_comm_from_mpi(MPI_COMM_WORLD, world)
    call MPI_Send(77_native, 1_native, MPI_INTEGER, mpi_rank, 0_native, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(token == 77, "pmr's messages stay out of the program's communicator")
  end subroutine

  subroutine windows_during_an_mpi_call()
    integer, allocatable, target, asynchronous :: a(:), b(:)
    type(pmr_connection) :: next, back
    type(pmr_window) :: s, r
    integer :: previous
    allocate (a(100000), b(100000), source=rank)
    call connect_ring(next, back, previous)
    call pmr_send_window(next, a, s)
    call pmr_recv_window(back, b, r)
    call pmr_window_post(r)
    call pmr_window_post(s)
    if (rank == 0) call MPI_Barrier(MPI_COMM_WORLD)
    call pmr_window_wait(s)
    call pmr_window_wait(r)
    if (rank /= 0) call MPI_Barrier(MPI_COMM_WORLD)
    call expect(all(b == previous), 'a ring')
  end subroutine

  subroutine other_communicators()
    type(MPI_Comm) :: half, inter
    type(pmr_comm) :: comm, self
    integer :: total, i
    call MPI_Comm_split(MPI_COMM_WORLD, mod(mpi_rank, 2_native), mpi_rank, half)
    call MPI_Intercomm_create(half, 0_native, MPI_COMM_WORLD, 1_native - mod(mpi_rank, 2_native), 0_native, inter)
    call pmr_comm_from_mpi(inter, comm, stat, errmsg)
    call expect_error(pmr_err_argument, 'intercommunicator')
    call pmr_comm_from_mpi(MPI_COMM_NULL, comm, stat, errmsg)
    call expect_error(pmr_err_argument, 'MPI_COMM_NULL')
    call MPI_Comm_free(inter)

    call pmr_comm_from_mpi(half, comm, stat)
    call expect(stat == pmr_success, 'stat after success')
    call MPI_Comm_free(half)
    call pmr_allreduce(comm, rank, total, pmr_sum)
    call expect(total == sum([(i, i=mod(rank, 2), ranks - 1, 2)]) .and. pmr_rank(comm) == rank/2, 'half of the ranks')
    call pmr_comm_free(comm)

    call from_integer_handles(comm, self)
    call pmr_allreduce(comm, 1, total, pmr_sum)
    call expect(total == ranks .and. pmr_size(self) == 1, 'integer handles')
  end subroutine

end program
