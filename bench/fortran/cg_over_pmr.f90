! The solver's communication over pmr.
module cg_over_pmr
  use, intrinsic :: iso_c_binding
  use cg
  use pmr
  use pmr_mpi
  implicit none
  private

  type(pmr_comm) :: world, grid
  type(pmr_exchange) :: halo

contains

  subroutine cg_pmr_open(mpi_communicator) bind(C)
    integer(c_int), value :: mpi_communicator
    call pmr_comm_from_mpi(mpi_communicator, world)
    call pmr_cart(world, [1, 1, 1, 0], [.true., .true., .true., .true.], grid)
    call pmr_halo(grid, p, halo, corners=.false.)
  end subroutine

  subroutine cg_pmr_close() bind(C)
    call pmr_comm_free(grid)
    call pmr_comm_free(world)
  end subroutine

  subroutine cg_pmr_iterate(iterations) bind(C)
    integer(c_long), value :: iterations
    call cg_iterate(iterations, fill_ghosts, add_up)
  end subroutine

  subroutine fill_ghosts()
    call pmr_exchange_run(halo)
  end subroutine

  subroutine add_up(term, total)
    real(c_double), intent(in) :: term
    real(c_double), intent(out) :: total
    total = term
    call pmr_allreduce(grid, total, pmr_sum)
  end subroutine

end module
