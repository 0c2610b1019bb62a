! Makes calls by each of the module's routes into the library, twice: the second time is from the cache.
program calls
  use pmr
  implicit none
  type(pmr_comm) :: world, grid
  type(pmr_exchange) :: halo
  real(8), target, asynchronous :: u(4, 4)
  real(8) :: x
  integer :: round, stat

  u = 0
  x = 1
  call pmr_init(world) ! site: pmr_init
  call pmr_cart(world, [0, 0], [.true., .true.], grid) ! site: pmr_cart
  call pmr_halo(grid, u, halo) ! site: pmr_halo
  do round = 1, 2
    call pmr_exchange_run(halo) ! site: pmr_exchange_run
    call pmr_barrier(world, stat) ! site: pmr_barrier
    call pmr_allreduce(world, x, pmr_sum) ! site: pmr_allreduce
    call pmr_broadcast(world, u(1, :), 0) ! site: pmr_broadcast
    call pmr_allreduce(world, u, pmr_max) ! site: pmr_allreduce
    call pmr_send(world, x, pmr_null_rank, 0) ! site: pmr_send
  end do
  call pmr_finalize() ! site: pmr_finalize
end program
