! A job to debug: each rank adds its share.
program debugged
  use pmr
  implicit none
  type(pmr_comm) :: world
  integer :: total

  call pmr_init(world)
  total = pmr_rank(world) + 1
  call pmr_allreduce(world, total, pmr_sum)
  print '(a, i0, a, i0)', 'rank ', pmr_rank(world), ' has ', total
  call pmr_finalize()
end program debugged
