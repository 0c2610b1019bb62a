! Sums the ranks' numbers as default integers.
program total
  use pmr
  implicit none
  type(pmr_comm) :: world
  integer :: number

  call pmr_init(world)
  number = pmr_rank(world)
  call pmr_allreduce(world, number, pmr_sum)
  if (pmr_rank(world) == 0) print '(a, i0, a, i0, a)', 'sum ', number, ' in ', bit_size(number), ' bits'
  call pmr_finalize()
end program
