! The Fortran twins of the loops in halo.c and allreduce.c.
module loops
  use, intrinsic :: iso_c_binding
  use pmr
  use pmr_mpi
  implicit none
  private

  interface
    subroutine payload_write() bind(C)
    end subroutine
    subroutine payload_check() bind(C)
    end subroutine
  end interface

  integer, parameter :: sides = 2
  type(pmr_comm) :: world
  type(pmr_connection) :: links(sides)
  type(pmr_window) :: sends(sides), receives(sides)
  type(pmr_exchange) :: exchange
  real(c_double), pointer, contiguous :: values(:)

contains

  subroutine fortran_open(mpi_communicator) bind(C)
    integer(c_int), value :: mpi_communicator
    call pmr_comm_from_mpi(mpi_communicator, world)
  end subroutine

  subroutine fortran_close() bind(C)
    call pmr_comm_free(world)
  end subroutine

  subroutine fortran_halo_open(neighbour, send, receive, count) bind(C)
    integer(c_int), intent(in) :: neighbour(sides)
    type(c_ptr), intent(in) :: send(sides), receive(sides)
    integer(c_size_t), value :: count
    real(c_double), pointer, asynchronous :: face(:)
    integer :: side
    do side = 1, sides
      call pmr_connect(world, neighbour(side), links(side), send_id=side, recv_id=sides + 1 - side)
      call c_f_pointer(send(side), face, [count])
      call pmr_send_window(links(side), face, sends(side))
      call c_f_pointer(receive(side), face, [count])
      call pmr_recv_window(links(side), face, receives(side))
    end do
    call pmr_exchange_create([receives, sends], exchange)
  end subroutine

  subroutine fortran_halo_close() bind(C)
    integer :: side
    call pmr_exchange_free(exchange)
    do side = 1, sides
      call pmr_window_free(sends(side))
      call pmr_window_free(receives(side))
      call pmr_connection_free(links(side))
    end do
  end subroutine

  subroutine fortran_halo_by_exchange(iterations) bind(C)
    integer(c_long), value :: iterations
    integer(c_long) :: iteration
    do iteration = 1, iterations
      call payload_write()
      call pmr_exchange_run(exchange)
      call payload_check()
    end do
  end subroutine

  subroutine fortran_halo_by_calls(iterations) bind(C)
    integer(c_long), value :: iterations
    integer(c_long) :: iteration
    do iteration = 1, iterations
      call pmr_window_init(receives(1)); call pmr_window_init(receives(2))
      call pmr_window_init(sends(1));    call pmr_window_init(sends(2))
      call payload_write()
      call pmr_window_post(sends(1));    call pmr_window_post(sends(2))
      call pmr_window_post(receives(1)); call pmr_window_post(receives(2))
      call pmr_window_wait(sends(1));    call pmr_window_wait(sends(2))
      call pmr_window_wait(receives(1)); call pmr_window_wait(receives(2))
      call payload_check()
    end do
  end subroutine

  subroutine fortran_allreduce_open(address, count) bind(C)
    type(c_ptr), value :: address
    integer(c_size_t), value :: count
    call c_f_pointer(address, values, [count])
  end subroutine

  subroutine fortran_allreduce(iterations) bind(C)
    integer(c_long), value :: iterations
    integer(c_long) :: iteration
    do iteration = 1, iterations
      call payload_write()
      call pmr_allreduce(world, values, pmr_sum)
      call payload_check()
    end do
  end subroutine

end module
