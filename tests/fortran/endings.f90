! The ways that a job ends, chosen by the argument. Rank 1 misbehaves while rank 0 is in a barrier.
program endings
  use, intrinsic :: iso_fortran_env, only: output_unit
  use checks
  implicit none
  type(pmr_window) :: no_window
  character(20) :: mode
  real(dp) :: x
  integer :: log

  call get_command_argument(1, mode)
  call begin()
  x = rank
  call pmr_allreduce(world, x, pmr_sum)

  if (rank == 0) then
    if (mode == 'leave') then
      call pmr_barrier(world, stat, errmsg)
      call expect_error(pmr_err_peer_failed, 'rank 1')
      call expect(size(pmr_error_ranks()) == 1 .and. all(pmr_error_ranks() == 1), 'the failed ranks')
      call passed()
      stop
    end if
    call pmr_barrier(world)
  else
    open (newunit=log, file='log.txt')
    write (log, '(a)') 'written before the end'
    select case (mode)
    case ('leave')
      stop
    case ('wrapper')
      call pmr_window_post_bytes(no_window, 8)
    case ('step')
      call pmr_window_post(no_window)
    case ('direct')
      call pmr_allreduce(world, x, pmr_bxor)
    case ('errmsg')
      call pmr_allreduce(world, x, pmr_bxor, errmsg=errmsg)
    case ('abort')
      close (log, status='delete')
      open (output_unit, file='log.txt') ! buffered, unlike a pipe
      print '(a)', 'written before the end'
      call pmr_abort(world, 7, 'the mesh is 100%s tangled   ')
    case ('quiet')
      close (log)
      call pmr_abort(world, 3)
    case ('divide')
      call divide_by_zero(x)
    case ('segfault')
      call write_through_null()
    end select
  end if
  print '(a)', 'still running'

contains

  subroutine divide_by_zero(one)
    real(dp), intent(inout) :: one
    one = one/(one - 1)
  end subroutine

  subroutine write_through_null()
    integer, pointer, volatile :: nowhere
    nowhere => null()
    nowhere = 1
  end subroutine

end program
