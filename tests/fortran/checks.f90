! What the test programs share.
module checks
  use, intrinsic :: iso_fortran_env, only: dp => real64, error_unit
  use pmr
  implicit none

  type(pmr_comm) :: world
  integer :: rank = -1, ranks = 0, stat = -1
  character(400) :: errmsg = ''

  type :: cell
    integer :: id
    real(dp) :: e, v(3)
  end type

contains

  subroutine begin()
    call pmr_init(world)
    rank = pmr_rank(world)
    ranks = pmr_size(world)
  end subroutine

  subroutine passed()
    call pmr_finalize()
    print '(a)', 'passed'
  end subroutine

  recursive subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    write (error_unit, '(a, i0, 2a)') 'rank ', rank, ' failed: ', what
    error stop 9
  end subroutine

  ! The last call, which was given stat and errmsg, failed with this code and these words.
  subroutine expect_error(code, words)
    integer, intent(in) :: code
    character(*), intent(in) :: words
    character(20) :: got
    write (got, '(i0)') stat
    call expect(stat == code .and. index(errmsg, words) > 0, '"'//words//'", but got '//trim(got)//': '//trim(errmsg))
    call expect(errmsg == pmr_error_message(), 'errmsg is pmr_error_message()')
    stat = -1
    errmsg = ''
  end subroutine

  ! Exact equality, which -Wextra forbids writing as ==.
  elemental logical function is(x, whole)
    real(dp), intent(in) :: x
    integer, intent(in) :: whole
    is = x >= whole .and. x <= whole
  end function

  ! Each rank sends to the next, and receives from the one before.
  subroutine connect_ring(to_next, to_previous, previous)
    type(pmr_connection), intent(out) :: to_next, to_previous
    integer, intent(out) :: previous
    previous = modulo(rank - 1, ranks)
    call pmr_connect(world, modulo(rank + 1, ranks), to_next, send_id=1, recv_id=2)
    call pmr_connect(world, previous, to_previous, send_id=2, recv_id=1)
  end subroutine

  subroutine move(send, receive)
    type(pmr_window), intent(in) :: send, receive
    call pmr_window_init(receive)
    call pmr_window_post(send)
    call pmr_window_post(receive)
    call pmr_window_wait(send)
    call pmr_window_wait(receive)
  end subroutine

end module
