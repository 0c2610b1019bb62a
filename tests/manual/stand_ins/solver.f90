! Stands for the reader's program.
program solver
  use pmr
  implicit none
  type(pmr_comm) :: world
  integer :: ranks

  call pmr_init(world)
  call pmr_allreduce(world, 1, ranks, pmr_sum)
  if (ranks /= pmr_size(world)) error stop
  call pmr_finalize()
end program
