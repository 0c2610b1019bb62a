! Jacobi steps on a ring, of which rank 1's are slow.
program slowed
  use, intrinsic :: iso_c_binding, only: c_int
  use pmr
  implicit none
  interface
    subroutine usleep(microseconds) bind(C)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  type(pmr_comm) :: world, grid
  type(pmr_exchange) :: halo
  real(8), target, asynchronous :: u(66)
  real(8) :: new(64), change
  integer :: step

  call pmr_set_profiling(.false.)
  call pmr_init(world)
  call pmr_cart(world, [0], [.true.], grid)
  u = [(step, step=1, 66)]
  call pmr_halo(grid, u, halo)
  call pmr_barrier(grid) ! site: hidden
  call pmr_set_profiling(.true.)
  do step = 1, 10
    call pmr_exchange_run(halo) ! site: halo
    new = (u(:64) + u(3:))/2
    if (pmr_rank(grid) == 1) call usleep(30000)
    change = maxval(abs(new - u(2:65)))
    call pmr_allreduce(grid, change, pmr_max) ! site: sum
    u(2:65) = new
  end do
  call pmr_finalize()
end program
