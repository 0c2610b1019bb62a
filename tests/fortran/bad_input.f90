! Failures with stat and errmsg, on two ranks.
module hooks
  use, intrinsic :: iso_c_binding
  implicit none
  integer, target :: open_calls = 0
contains
  type(c_ptr) function call_begins() bind(C)
    open_calls = open_calls + 1
    call_begins = c_loc(open_calls)
  end function
  integer(c_int) function interrupt(token) bind(C)
    type(c_ptr), value :: token
    interrupt = merge(1_c_int, 0_c_int, c_associated(token, c_loc(open_calls)))
  end function
  subroutine call_ends(token) bind(C)
    type(c_ptr), value :: token
    if (c_associated(token)) open_calls = open_calls - 1
  end subroutine
  integer(c_int) function keep(in, inout, count, context) bind(C)
    type(c_ptr), value :: in, inout, context
    integer(c_size_t), value :: count
    keep = merge(1_c_int, 0_c_int, c_associated(in, inout) .or. c_associated(context) .or. count < 1)
  end function
end module

program bad_input
  use, intrinsic :: iso_fortran_env, only: int64, real32, real128
  use checks
  use hooks
  implicit none
  type(pmr_connection) :: link
  type(pmr_window) :: s, r
  real(dp), target, asynchronous :: a(4, 2), b(4)

  call begin()
  call pmr_connect(world, 1 - rank, link)
  a = 1
  call stat_and_errmsg()
  call handles_and_numbers()
  call missing_arrays()
  call reductions()
  call messages()
  call timeouts()
  call disagreement()
  call passed()

contains

  subroutine stat_and_errmsg()
    character(12) :: short
    character(3) :: word
    character(:), allocatable :: deferred
    errmsg = 'unchanged'
    call pmr_barrier(world, stat, errmsg)
    call expect(stat == pmr_success .and. errmsg == 'unchanged', 'success in a step')
    stat = -1
    call pmr_allreduce(world, a, pmr_max, stat, errmsg)
    call expect(stat == pmr_success .and. errmsg == 'unchanged', 'success in a direct call')

    ! A string in a type(*) argument must not change the length of errmsg.
    word = 'abc'
    errmsg = repeat('#', len(errmsg))
    call pmr_allreduce(world, word, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, 'character elements of 3 bytes; use pmr_allreduce_function')
    short = repeat('#', 12)
    call pmr_allreduce(world, word, pmr_sum, stat, short(1:6))
    call expect(short == 'cannot######', 'a short errmsg')
    deferred = repeat('#', 6)
    call pmr_allreduce(world, word, pmr_sum, stat, deferred)
    call expect(deferred == 'cannot', 'an errmsg of deferred length')
    call pmr_allreduce_function(world, word(2:3), keep, stat=stat, errmsg=errmsg)
    call expect_error(pmr_err_type, 'an array of one string')

    call pmr_set_error(pmr_err_state, '100%s mine  ', stat, errmsg)
    call expect_error(pmr_err_state, '100%s mine')
    call forward(a(:, 1), pmr_max)
    call forward(a(:, 1), pmr_band, stat)
    call expect(stat == pmr_err_type, 'stat alone')
    call forward(a(:, 1), pmr_band, stat, errmsg)
    call expect_error(pmr_err_type, 'float64')
  end subroutine

  ! gfortran 12 crashes here if the module declares errmsg as a bind(C) string.
  subroutine forward(x, op, stat, errmsg)
    real(dp), intent(inout) :: x(:)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call pmr_barrier(world, stat, errmsg)
    call pmr_allreduce(world, x, op, stat, errmsg)
  end subroutine

  subroutine handles_and_numbers()
    type(pmr_comm) :: no_comm
    type(pmr_connection) :: other
    type(pmr_window) :: no_window
    type(pmr_exchange) :: exchange
    real(dp), pointer :: own(:)
    character(:), allocatable :: name
    call expect(pmr_rank(no_comm) == -1 .and. pmr_size(no_comm) == -1, 'no communicator')
    call pmr_allreduce(no_comm, a, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_handle, 'communicator')
    call pmr_abort(no_comm, 1, 'never', stat, errmsg)
    call expect_error(pmr_err_handle, 'communicator')
    call pmr_connect(world, 2, other, stat=stat, errmsg=errmsg)
    call expect_error(pmr_err_argument, '2')
    if (bit_size(rank) == 64) then
      call pmr_connect(world, ishft(1, bit_size(rank)/2), other, stat=stat, errmsg=errmsg)
      call expect_error(pmr_err_argument, 'peer is 4294967296')
    end if
    call pmr_send_window(other, a, s, stat, errmsg)
    call expect_error(pmr_err_handle, 'connection')
    call pmr_connection_provider(other, name, stat, errmsg)
    call expect_error(pmr_err_handle, 'connection')
    call pmr_exchange_create([no_window], exchange, stat, errmsg)
    call expect_error(pmr_err_handle, 'window')
    call pmr_exchange_run(exchange, stat, errmsg)
    call expect_error(pmr_err_handle, 'exchange')

    call pmr_send_window(link, a, s)
    call pmr_window_wait(s, stat, errmsg)
    call expect_error(pmr_err_state, 'post')
    call pmr_window_post_bytes(s, -8, stat, errmsg)
    call expect_error(pmr_err_argument, 'bytes is -8')
    call pmr_window_post_bytes(s, 2_int64**32 + 8, stat, errmsg)
    call expect_error(pmr_err_argument, '4294967304')
    call pmr_window_free(s)
    call pmr_window_post(s, stat, errmsg)
    call expect_error(pmr_err_handle, 'window')
    call pmr_send_window_alloc(link, -1, own, s, stat, errmsg)
    call expect_error(pmr_err_argument, 'count is -1')
    call pmr_recv_window_alloc(link, 'ten', own, r, stat, errmsg)
    call expect_error(pmr_err_argument, 'count must be an integer')
    call expect(.not. associated(own), 'no buffer after a failure')
  end subroutine

  subroutine missing_arrays()
    real(dp), allocatable, target, asynchronous :: gone(:)
    allocate (gone(3))
    deallocate (gone)
    call pmr_recv_window(link, gone, r, stat, errmsg)
    call expect_error(pmr_err_argument, 'not allocated')
    call pmr_allreduce(world, gone, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_argument, 'not allocated')
  end subroutine

  subroutine reductions()
    real(real128) :: quad
    real(selected_real_kind(18)) :: extended(2)
    complex(real128) :: complex_quad
    double precision :: double
    integer(int64) :: integers(4)
    type(cell) :: one_cell
    logical :: flag
    integer :: whole
    quad = 1; extended = 1; complex_quad = 1; double = 1; flag = .true.; one_cell = cell(1, 1, 1); b = 5
    call pmr_allreduce(world, quad, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, '-fdefault-double-8')
    call pmr_allreduce(world, 1.0_real128, quad, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, '-fdefault-double-8')
    call pmr_allreduce(world, extended, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, 'real(10)')
    call pmr_allreduce(world, complex_quad, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, 'complex(16)')
    call pmr_allreduce(world, double, pmr_sum, stat)
    call expect(stat == merge(pmr_success, pmr_err_type, kind(double) == dp), 'double precision')
    call pmr_allreduce(world, one_cell, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, 'derived-type')
    call pmr_allreduce(world, flag, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_type, 'pmr_lor')
    call pmr_allreduce(world, flag, whole, pmr_lor, stat, errmsg)
    call expect_error(pmr_err_argument, 'in has logical')
    call pmr_allreduce(world, b, integers, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_argument, 'out integer')
    call pmr_allreduce(world, a, b, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_argument, '8')
    call pmr_allreduce(world, b, pmr_op(), stat, errmsg)
    call expect_error(pmr_err_argument, 'pmr_op')
    call expect(all(is(b, 5)), 'refused calls write nothing')
  end subroutine

  subroutine messages()
    real(real32), target, asynchronous :: single(2)
    single = 1
    b = 0
    call pmr_recv_window(link, b(1:2), r)
    call pmr_send_window(link, a, s)
    call send_and_fail()
    call expect_error(pmr_err_truncated, '64')
    call expect(all(is(b(3:), 0)), 'nothing is written past the window')
    call pmr_send_window(link, single, s)
    call send_and_fail()
    call expect(index(errmsg, 'float32') > 0, 'the sent type is named')
    call expect_error(pmr_err_mismatch, 'float64')
  end subroutine

  subroutine send_and_fail()
    call pmr_window_post(r)
    call pmr_window_post(s)
    call pmr_window_wait(s)
    call pmr_window_wait(r, stat, errmsg)
  end subroutine

  subroutine timeouts()
    real(dp) :: seconds
    call pmr_comm_set_timeout(world, 30)
    call pmr_comm_get_timeout(world, seconds)
    call expect(is(seconds, 30), 'whole seconds')
    call pmr_comm_set_timeout(world, 0.25d0)
    call pmr_comm_get_timeout(world, seconds)
    call expect(is(4*seconds, 1), 'double precision seconds')
    call pmr_comm_set_timeout(world, -1.0, stat, errmsg)
    call expect_error(pmr_err_argument, '-1')
    call pmr_comm_set_timeout(world, 'soon', stat, errmsg)
    call expect_error(pmr_err_argument, 'seconds must be')

    call pmr_comm_set_timeout(world, 0.02)
    call pmr_window_post(r)
    call pmr_window_wait(r, stat, errmsg)
    call expect_error(pmr_err_timeout, 'rank')
    call pmr_comm_set_timeout(world, huge(1d0))
    call pmr_comm_get_timeout(world, seconds)
    call expect(seconds > huge(seconds), 'no limit')

    call pmr_set_wait_hooks(pmr_wait_hooks(begin=c_funloc(call_begins), interrupted=c_funloc(interrupt), end=c_funloc(call_ends)))
    call pmr_window_wait(r, stat, errmsg)
    call pmr_set_wait_hooks()
    call expect_error(pmr_err_interrupted, 'interrupt')
    call expect(open_calls == 0, 'each hook that began has ended')

    call pmr_barrier(world)
    call pmr_send_window(link, a(1:2, 1), s)
    call pmr_window_post(s)
    call pmr_window_wait(r)
    call pmr_window_wait(s)
    call expect(all(is(b(1:2), 1)), 'the window can be waited on again')
  end subroutine

  subroutine disagreement()
    call pmr_allreduce(world, b(1:rank + 1), pmr_sum, stat, errmsg)
    call expect(any(stat == [pmr_err_mismatch, pmr_err_revoked]), 'ranks disagree on the count: '//errmsg)
    call pmr_barrier(world, stat, errmsg)
    call expect_error(pmr_err_revoked, 'revoked')
  end subroutine

end program
