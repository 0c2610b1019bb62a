! pmr: pico message passing. Compile this file with the program's own flags, and link with those of
! `pmr config --libs`. The names are those of pmr.h, which explains each call.
!
! Every subroutine takes optional stat and errmsg. Without stat, a failure stops the job.
! Procedures are recursive so that threads can share them under any flags, -fcheck=all included.
module pmr
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit, real128
  implicit none
  private

  public :: pmr_init, pmr_finalize, pmr_abort, pmr_version, pmr_error_message, pmr_error_ranks
  public :: pmr_rank, pmr_size, pmr_comm_set_timeout, pmr_comm_get_timeout
  public :: pmr_connect, pmr_connection_provider
  public :: pmr_send_window, pmr_send_window_array, pmr_send_window_alloc
  public :: pmr_recv_window, pmr_recv_window_array, pmr_recv_window_alloc
  public :: pmr_window_buffer, pmr_window_post_bytes, pmr_window_test, pmr_window_received
  public :: pmr_exchange_create, pmr_exchange_test
  public :: pmr_allreduce, pmr_allreduce_array, pmr_allreduce_function, pmr_reduce_function
  public :: pmr_alloc, pmr_alloc_bytes, pmr_free
  public :: pmr_set_error, pmr_set_wait_hooks, pmr_comm_from_callbacks, pmr_finalize_callbacks

  ! Handles are plain values. Their one component is the pointer that C's functions take.
  type, public, bind(C) :: pmr_comm
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, public, bind(C) :: pmr_connection
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, public, bind(C) :: pmr_window
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, public, bind(C) :: pmr_exchange
    type(c_ptr) :: handle = c_null_ptr
  end type

  integer, parameter, public :: pmr_null_rank = -2

  integer, parameter, public :: pmr_success = 0, &
    pmr_err_argument = 1, pmr_err_type = 2, pmr_err_handle = 3, pmr_err_state = 4, &
    pmr_err_truncated = 5, pmr_err_mismatch = 6, pmr_err_timeout = 7, pmr_err_interrupted = 8, &
    pmr_err_peer_failed = 9, pmr_err_revoked = 10, pmr_err_setting = 11, pmr_err_launch = 12, &
    pmr_err_forked = 13, pmr_err_system = 14, pmr_err_callback = 15

  type, public, bind(C) :: pmr_op
    integer(c_int) :: code = -1
  end type
  type(pmr_op), parameter, public :: &
    pmr_sum = pmr_op(0), pmr_prod = pmr_op(1), pmr_min = pmr_op(2), pmr_max = pmr_op(3), &
    pmr_land = pmr_op(4), pmr_lor = pmr_op(5), pmr_lxor = pmr_op(6), &
    pmr_band = pmr_op(7), pmr_bor = pmr_op(8), pmr_bxor = pmr_op(9)

  ! Needed only for a window's own buffer, where no pointer gives the type.
  type, public, bind(C) :: pmr_type
    integer(c_int) :: code = -1
  end type
  type(pmr_type), parameter, public :: pmr_bytes = pmr_type(0), pmr_bool = pmr_type(1), &
    pmr_int8 = pmr_type(2), pmr_int16 = pmr_type(3), pmr_int32 = pmr_type(4), pmr_int64 = pmr_type(5), &
    pmr_uint8 = pmr_type(6), pmr_uint16 = pmr_type(7), pmr_uint32 = pmr_type(8), pmr_uint64 = pmr_type(9), &
    pmr_float16 = pmr_type(10), pmr_float32 = pmr_type(11), pmr_float64 = pmr_type(12), &
    pmr_complex64 = pmr_type(13), pmr_complex128 = pmr_type(14)

  ! The calls that take these two fill in their size.
  type, public, bind(C) :: pmr_wait_hooks
    integer(c_size_t) :: size = 0
    type(c_funptr) :: begin = c_null_funptr, interrupted = c_null_funptr, end = c_null_funptr
  end type
  integer(c_int32_t), parameter, public :: pmr_callbacks_linger = 1

  type, public, bind(C) :: pmr_host_callbacks
    integer(c_size_t) :: size = 0
    type(c_ptr) :: context = c_null_ptr
    integer(c_int32_t) :: rank = 0, ranks = 0, thread_level = 0, reserved = 0
    type(c_funptr) :: isend = c_null_funptr, irecv = c_null_funptr, test = c_null_funptr
    type(c_funptr) :: cancel = c_null_funptr, abort = c_null_funptr, release = c_null_funptr
  end type

  ! The default integer kind, in a form that -Wc-binding-type accepts.
  integer, parameter :: c_default = merge(c_int64_t, c_int32_t, kind(0) == c_int64_t)
  integer(c_int), parameter :: ok = pmr_success

  abstract interface
    ! Sets inout(i) = in(i) op inout(i) for count elements, and returns 0. `in` stands for lower ranks.
    integer(c_int) function pmr_reduce_function(in, inout, count, context) bind(C)
      import
      type(c_ptr), value :: in, inout, context
      integer(c_size_t), value :: count
    end function
  end interface

  ! Calls that keep the program's arrays go straight to C: a wrapper here would get cells%e as a
  ! temporary. There stat has assumed rank, so that C can see its kind. errmsg, a character scalar,
  ! has assumed type, because gfortran 12 crashes when it passes an optional string to bind(C).
  ! A send buffer is intent(inout) too, so that an expression, which is a temporary, does not compile.
  interface
    subroutine pmr_send_window(connection, buffer, window, stat, errmsg) bind(C, name='pmr_fortran_send_window')
      import
      type(pmr_connection), intent(in) :: connection
      type(*), target, asynchronous, intent(inout) :: buffer(..)
      type(pmr_window), intent(out) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_recv_window(connection, buffer, window, stat, errmsg) bind(C, name='pmr_fortran_recv_window')
      import
      type(pmr_connection), intent(in) :: connection
      type(*), target, asynchronous, intent(inout) :: buffer(..)
      type(pmr_window), intent(out) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine
  end interface

  interface pmr_send_window_array
    procedure :: pmr_send_window
  end interface
  interface pmr_recv_window_array
    procedure :: pmr_recv_window
  end interface

  ! The forms with in and out are generated: out needs a type, or it could not be told from op.
  interface pmr_allreduce
    procedure :: allreduce_in_place
  end interface
  interface pmr_allreduce_function
    procedure :: allreduce_function_in_place, allreduce_function
  end interface

  interface
    integer(c_int) function c_allreduce_in_place(comm, x, op) bind(C, name='pmr_fortran_allreduce_in_place')
      import
      type(pmr_comm), intent(in) :: comm
      type(*), intent(inout) :: x(..)
      type(pmr_op), intent(in) :: op
    end function

    integer(c_int) function c_allreduce(comm, in, out, op) bind(C, name='pmr_fortran_allreduce')
      import
      type(pmr_comm), intent(in) :: comm
      type(*), intent(in) :: in(..)
      type(*), intent(inout) :: out(..)
      type(pmr_op), intent(in) :: op
    end function

    integer(c_int) function c_allreduce_function_in_place(comm, x, op, context) &
      bind(C, name='pmr_fortran_allreduce_function_in_place')
      import
      type(pmr_comm), intent(in) :: comm
      type(*), intent(inout) :: x(..)
      procedure(pmr_reduce_function) :: op
      type(c_ptr), intent(in), optional :: context
    end function

    integer(c_int) function c_allreduce_function(comm, in, out, op, context) &
      bind(C, name='pmr_fortran_allreduce_function')
      import
      type(pmr_comm), intent(in) :: comm
      type(*), intent(in) :: in(..)
      type(*), intent(inout) :: out(..)
      procedure(pmr_reduce_function) :: op
      type(c_ptr), intent(in), optional :: context
    end function
  end interface

  ! No program can make one of these, so the arguments after it need their keywords.
  type :: keywords_only
  end type

  ! Ids by position come as a pair, so that a trailing ierr is not taken for send_id.
  interface pmr_connect
    procedure :: connect, connect_with_send_id, connect_with_recv_id
  end interface

  interface pmr_window_post_bytes
    procedure :: post_bytes_i4, post_bytes_i8
  end interface
  interface pmr_window_received
    procedure :: received_i4, received_i8
  end interface
  interface pmr_send_window_alloc
    procedure :: send_window_alloc
  end interface
  interface pmr_recv_window_alloc
    procedure :: recv_window_alloc
  end interface
  interface pmr_free
    procedure :: free_address
  end interface

  abstract interface
    pure integer(c_int) function c_handle_query(handle) bind(C)
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_test_call(handle, done) bind(C)
      import
      type(c_ptr), value :: handle
      integer(c_int), intent(inout) :: done
    end function

    integer(c_int) function c_window_maker(connection, count, type, window) bind(C)
      import
      type(c_ptr), value :: connection
      integer(c_size_t), value :: count
      integer(c_int), value :: type
      type(c_ptr), intent(inout) :: window
    end function

    pure type(c_ptr) function c_text_query() bind(C)
      import
    end function
  end interface

  procedure(c_handle_query), bind(C, name='pmr_rank') :: c_rank
  procedure(c_handle_query), bind(C, name='pmr_size') :: c_size
  procedure(c_test_call), bind(C, name='pmr_window_test') :: c_window_test
  procedure(c_test_call), bind(C, name='pmr_exchange_test') :: c_exchange_test
  procedure(c_window_maker), bind(C, name='pmr_send_window_alloc') :: c_send_window_alloc
  procedure(c_window_maker), bind(C, name='pmr_recv_window_alloc') :: c_recv_window_alloc
  procedure(c_text_query), bind(C, name='pmr_version') :: c_version
  procedure(c_text_query), bind(C, name='pmr_error_message') :: c_error_message

  interface
    pure integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function c_set_error(code, message) bind(C, name='pmr_set_error')
      import
      integer(c_int), value :: code
      character(kind=c_char), intent(in) :: message(*)
    end function

    subroutine c_report(code, procedure, stat, errmsg) bind(C, name='pmr_fortran_report')
      import
      integer(c_int), value :: code
      character(kind=c_char), intent(in) :: procedure(*)
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    integer(c_int) function c_init(world) bind(C, name='pmr_init')
      import
      type(c_ptr), intent(inout) :: world
    end function

    integer(c_int) function c_finalize() bind(C, name='pmr_finalize')
      import
    end function

    integer(c_int) function c_abort(comm, status, message) bind(C, name='pmr_abort')
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: status
      character(kind=c_char), intent(in) :: message(*)
    end function

    pure subroutine c_copy_text(address, text) bind(C, name='pmr_fortran_copy_text')
      import
      type(c_ptr), value :: address
      character(kind=c_char), intent(out) :: text(*)
    end subroutine

    pure subroutine c_error_ranks(ranks, count) bind(C, name='pmr_fortran_error_ranks')
      import
      integer(c_int), intent(out), optional :: ranks(*)
      integer(c_size_t), intent(inout) :: count
    end subroutine

    integer(c_int) function c_comm_set_timeout(comm, seconds) bind(C, name='pmr_comm_set_timeout')
      import
      type(c_ptr), value :: comm
      real(c_double), value :: seconds
    end function

    integer(c_int) function c_comm_get_timeout(comm, seconds) bind(C, name='pmr_comm_get_timeout')
      import
      type(c_ptr), value :: comm
      real(c_double), intent(out) :: seconds
    end function

    integer(c_int) function c_connect(comm, peer, send_id, recv_id, connection) bind(C, name='pmr_connect')
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: peer, send_id, recv_id
      type(c_ptr), intent(inout) :: connection
    end function

    integer(c_int) function c_connection_provider(connection, name) bind(C, name='pmr_connection_provider')
      import
      type(c_ptr), value :: connection
      type(c_ptr), intent(out) :: name
    end function

    integer(c_int) function c_window_buffer(window, buffer, bytes) bind(C, name='pmr_window_buffer')
      import
      type(c_ptr), value :: window
      type(c_ptr), intent(inout) :: buffer
      integer(c_size_t), intent(inout) :: bytes
    end function

    integer(c_int) function c_window_post_bytes(window, bytes) bind(C, name='pmr_window_post_bytes')
      import
      type(c_ptr), value :: window
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function c_window_received(window, bytes) bind(C, name='pmr_window_received')
      import
      type(c_ptr), value :: window
      integer(c_size_t), intent(inout) :: bytes
    end function

    integer(c_int) function c_exchange_create(windows, count, exchange) bind(C, name='pmr_exchange_create')
      import
      type(pmr_window), intent(in) :: windows(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(inout) :: exchange
    end function

    integer(c_int) function c_alloc(bytes, buffer) bind(C, name='pmr_alloc')
      import
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(inout) :: buffer
    end function

    integer(c_int) function c_free(buffer) bind(C, name='pmr_free')
      import
      type(c_ptr), value :: buffer
    end function

    integer(c_int) function c_set_wait_hooks(hooks) bind(C, name='pmr_set_wait_hooks')
      import
      type(pmr_wait_hooks), intent(in), optional :: hooks
    end function

    integer(c_int) function c_comm_from_callbacks(callbacks, comm) bind(C, name='pmr_comm_from_callbacks')
      import
      type(pmr_host_callbacks), intent(in) :: callbacks
      type(c_ptr), intent(inout) :: comm
    end function

    integer(c_int) function c_finalize_callbacks() bind(C, name='pmr_finalize_callbacks')
      import
    end function
  end interface

  ! fortran/generate.py writes the regions between marks like these.
  ! begin generated: declarations
  public :: pmr_barrier, pmr_comm_free, pmr_connection_free, pmr_window_init, pmr_window_post, &
    pmr_window_wait, pmr_window_free, pmr_exchange_start, pmr_exchange_wait, pmr_exchange_run, &
    pmr_exchange_free
  interface
    subroutine pmr_barrier(comm, stat, errmsg) bind(C, name='pmr_fortran_barrier')
      import
      type(pmr_comm), intent(in) :: comm
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_comm_free(comm, stat, errmsg) bind(C, name='pmr_fortran_comm_free')
      import
      type(pmr_comm), intent(in) :: comm
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_connection_free(connection, stat, errmsg) bind(C, name='pmr_fortran_connection_free')
      import
      type(pmr_connection), intent(in) :: connection
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_window_init(window, stat, errmsg) bind(C, name='pmr_fortran_window_init')
      import
      type(pmr_window), intent(in) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_window_post(window, stat, errmsg) bind(C, name='pmr_fortran_window_post')
      import
      type(pmr_window), intent(in) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_window_wait(window, stat, errmsg) bind(C, name='pmr_fortran_window_wait')
      import
      type(pmr_window), intent(in) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_window_free(window, stat, errmsg) bind(C, name='pmr_fortran_window_free')
      import
      type(pmr_window), intent(in) :: window
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_exchange_start(exchange, stat, errmsg) bind(C, name='pmr_fortran_exchange_start')
      import
      type(pmr_exchange), intent(in) :: exchange
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_exchange_wait(exchange, stat, errmsg) bind(C, name='pmr_fortran_exchange_wait')
      import
      type(pmr_exchange), intent(in) :: exchange
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_exchange_run(exchange, stat, errmsg) bind(C, name='pmr_fortran_exchange_run')
      import
      type(pmr_exchange), intent(in) :: exchange
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine

    subroutine pmr_exchange_free(exchange, stat, errmsg) bind(C, name='pmr_fortran_exchange_free')
      import
      type(pmr_exchange), intent(in) :: exchange
      integer(c_default), intent(out), optional :: stat(..)
      type(*), intent(inout), optional :: errmsg(..)
    end subroutine
  end interface

  interface pmr_allreduce
    procedure :: allreduce_i1, allreduce_i2, allreduce_i4, allreduce_i8, allreduce_r4, allreduce_r8, &
      allreduce_c4, allreduce_c8, allreduce_l1, allreduce_l2, allreduce_l4, allreduce_l8, &
      allreduce_r16, allreduce_c16
  end interface
  interface pmr_alloc
    procedure :: alloc_i1, alloc_i2, alloc_i4, alloc_i8, alloc_r4, alloc_r8, alloc_c4, alloc_c8, &
      alloc_l1, alloc_l2, alloc_l4, alloc_l8
  end interface
  interface pmr_free
    procedure :: free_i1, free_i2, free_i4, free_i8, free_r4, free_r8, free_c4, free_c8, free_l1, &
      free_l2, free_l4, free_l8
  end interface
  interface pmr_send_window_alloc
    procedure :: send_window_alloc_i1, send_window_alloc_i2, send_window_alloc_i4, &
      send_window_alloc_i8, send_window_alloc_r4, send_window_alloc_r8, send_window_alloc_c4, &
      send_window_alloc_c8, send_window_alloc_l1, send_window_alloc_l2, send_window_alloc_l4, &
      send_window_alloc_l8
  end interface
  interface pmr_recv_window_alloc
    procedure :: recv_window_alloc_i1, recv_window_alloc_i2, recv_window_alloc_i4, &
      recv_window_alloc_i8, recv_window_alloc_r4, recv_window_alloc_r8, recv_window_alloc_c4, &
      recv_window_alloc_c8, recv_window_alloc_l1, recv_window_alloc_l2, recv_window_alloc_l4, &
      recv_window_alloc_l8
  end interface
  ! end generated

contains

  ! Failures

  recursive subroutine finish(code, procedure, stat, errmsg)
    integer(c_int), value :: code
    character(*), intent(in) :: procedure
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = code
    if (code /= ok) call c_report(code, procedure//c_null_char, stat, errmsg)
  end subroutine

  recursive integer(c_int) function refuse(message)
    character(*), intent(in) :: message
    refuse = c_set_error(int(pmr_err_argument, c_int), message//c_null_char)
  end function

  recursive integer(c_int) function refuse_number(name, number, problem)
    character(*), intent(in) :: name, problem
    integer(c_int64_t), intent(in) :: number
    character(20) :: digits
    write (digits, '(i0)') number
    refuse_number = refuse(name//' is '//trim(digits)//', '//problem)
  end function

  ! Results have a stated length: gfortran keeps a deferred one in a variable that threads share.
  pure recursive function pmr_error_message() result(message)
    character(c_strlen(c_error_message())) :: message
    call c_copy_text(c_error_message(), message)
  end function

  ! The ranks that failed, after pmr_err_peer_failed.
  pure recursive function pmr_error_ranks() result(ranks)
    integer, allocatable :: ranks(:)
    integer(c_int), allocatable :: failed(:)
    integer(c_size_t) :: count
    count = 0
    call c_error_ranks(count=count)
    allocate (failed(count))
    call c_error_ranks(failed, count)
    ranks = failed
  end function

  ! Conversions

  ! With -fdefault-integer-8 a number must not wrap around into a valid one.
  recursive subroutine to_c_int(name, number, narrow, code)
    character(*), intent(in) :: name
    integer, intent(in), optional :: number
    integer(c_int), intent(out) :: narrow
    integer(c_int), intent(inout) :: code
    narrow = 0
    if (.not. present(number)) return
    narrow = int(number, c_int)
    if (narrow /= number) code = refuse_number(name, int(number, c_int64_t), 'which does not fit in 32 bits')
  end subroutine

  recursive logical function is_integer(number)
    class(*), intent(in) :: number
    is_integer = .false.
    select type (number)
    type is (integer(c_int32_t))
      is_integer = .true.
    type is (integer(c_int64_t))
      is_integer = .true.
    end select
  end function

  recursive integer(c_int64_t) function to_int64(number)
    class(*), intent(in) :: number
    to_int64 = 0
    select type (number)
    type is (integer(c_int32_t))
      to_int64 = number
    type is (integer(c_int64_t))
      to_int64 = number
    end select
  end function

  recursive integer(c_int) function check_count(name, count) result(code)
    character(*), intent(in) :: name
    class(*), intent(in) :: count
    code = ok
    if (.not. is_integer(count)) then
      code = refuse(name//' must be an integer of 32 or 64 bits')
    else if (to_int64(count) < 0) then
      code = refuse_number(name, to_int64(count), 'and must not be negative')
    end if
  end function

  ! The job

  recursive subroutine pmr_init(world, stat, errmsg)
    type(pmr_comm), intent(out) :: world
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_init(world%handle), 'pmr_init', stat, errmsg)
  end subroutine

  recursive subroutine pmr_finalize(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_finalize(), 'pmr_finalize', stat, errmsg)
  end subroutine

  recursive subroutine pmr_abort(comm, status, message, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    integer, intent(in) :: status
    character(*), intent(in), optional :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code, c_status
    integer :: ignored
    flush (output_unit, iostat=ignored)
    flush (error_unit, iostat=ignored)
    code = ok
    call to_c_int('status', status, c_status, code)
    if (code == ok .and. present(message)) then
      code = c_abort(comm%handle, c_status, trim(message)//c_null_char)
    else if (code == ok) then
      code = c_abort(comm%handle, c_status, c_null_char)
    end if
    call finish(code, 'pmr_abort', stat, errmsg)
  end subroutine

  pure recursive function pmr_version() result(version)
    character(c_strlen(c_version())) :: version
    call c_copy_text(c_version(), version)
  end function

  ! Communicators

  pure recursive integer function pmr_rank(comm)
    type(pmr_comm), intent(in) :: comm
    pmr_rank = c_rank(comm%handle)
  end function

  pure recursive integer function pmr_size(comm)
    type(pmr_comm), intent(in) :: comm
    pmr_size = c_size(comm%handle)
  end function

  ! Seconds are an integer or a real of any usual kind. huge() of a real, or infinity, is no limit.
  recursive subroutine pmr_comm_set_timeout(comm, seconds, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    class(*), intent(in) :: seconds
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), parameter :: infinity_bits = int(z'7FF0000000000000', c_int64_t)
    real(real128) :: wide
    real(c_double) :: limit
    select type (seconds)
    type is (real(c_float))
      wide = real(seconds, real128)
    type is (real(c_double))
      wide = real(seconds, real128)
    type is (real(real128))
      wide = seconds
    class default
      if (.not. is_integer(seconds)) then
        call finish(refuse('seconds must be a real or an integer'), 'pmr_comm_set_timeout', stat, errmsg)
        return
      end if
      wide = real(to_int64(seconds), real128)
    end select
    if (wide >= real(huge(0.0_c_float), real128)) then
      limit = transfer(infinity_bits, limit)
    else
      limit = real(wide, c_double)
    end if
    call finish(c_comm_set_timeout(comm%handle, limit), 'pmr_comm_set_timeout', stat, errmsg)
  end subroutine

  recursive subroutine pmr_comm_get_timeout(comm, seconds, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    real(c_double), intent(out) :: seconds
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_comm_get_timeout(comm%handle, seconds), 'pmr_comm_get_timeout', stat, errmsg)
  end subroutine

  ! Connections

  ! errmsg comes first, to tell this from connect_with_recv_id.
  recursive subroutine connect_with_send_id(comm, peer, connection, unused, errmsg, stat, send_id)
    type(pmr_comm), intent(in) :: comm
    integer, intent(in) :: peer
    type(pmr_connection), intent(out) :: connection
    type(keywords_only), intent(in), optional :: unused
    character(*), intent(inout), optional :: errmsg
    integer, intent(out), optional :: stat
    integer, intent(in), optional :: send_id
    integer :: id
    if (present(unused)) continue
    id = 0
    if (present(send_id)) id = send_id
    call connect(comm, peer, connection, id, 0, stat, errmsg)
  end subroutine

  recursive subroutine connect_with_recv_id(comm, peer, connection, unused, recv_id, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    integer, intent(in) :: peer
    type(pmr_connection), intent(out) :: connection
    type(keywords_only), intent(in), optional :: unused
    integer, intent(in) :: recv_id
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(unused)) continue
    call connect(comm, peer, connection, 0, recv_id, stat, errmsg)
  end subroutine

  recursive subroutine connect(comm, peer, connection, send_id, recv_id, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    integer, intent(in) :: peer
    type(pmr_connection), intent(out) :: connection
    integer, intent(in) :: send_id, recv_id
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code, c_peer, c_send_id, c_recv_id
    code = ok
    call to_c_int('peer', peer, c_peer, code)
    call to_c_int('send_id', send_id, c_send_id, code)
    call to_c_int('recv_id', recv_id, c_recv_id, code)
    if (code == ok) code = c_connect(comm%handle, c_peer, c_send_id, c_recv_id, connection%handle)
    call finish(code, 'pmr_connect', stat, errmsg)
  end subroutine

  recursive subroutine pmr_connection_provider(connection, name, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    character(:), allocatable, intent(out) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: text
    integer(c_int) :: code
    code = c_connection_provider(connection%handle, text)
    if (code == ok) then
      allocate (character(c_strlen(text)) :: name)
      call c_copy_text(text, name)
    else
      name = ''
    end if
    call finish(code, 'pmr_connection_provider', stat, errmsg)
  end subroutine

  ! Windows

  recursive subroutine send_window_alloc(connection, count, type, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    type(pmr_type), intent(in) :: type
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    code = check_count('count', count)
    if (code == ok) code = c_send_window_alloc(connection%handle, to_int64(count), type%code, window%handle)
    call finish(code, 'pmr_send_window_alloc', stat, errmsg)
  end subroutine

  recursive subroutine recv_window_alloc(connection, count, type, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    type(pmr_type), intent(in) :: type
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    code = check_count('count', count)
    if (code == ok) code = c_recv_window_alloc(connection%handle, to_int64(count), type%code, window%handle)
    call finish(code, 'pmr_recv_window_alloc', stat, errmsg)
  end subroutine

  recursive subroutine pmr_window_buffer(window, buffer, bytes, stat, errmsg)
    type(pmr_window), intent(in) :: window
    type(c_ptr), intent(out) :: buffer
    integer(c_int64_t), intent(out), optional :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: length
    buffer = c_null_ptr
    length = 0
    call finish(c_window_buffer(window%handle, buffer, length), 'pmr_window_buffer', stat, errmsg)
    if (present(bytes)) bytes = length
  end subroutine

  recursive type(c_ptr) function window_address(window) result(address)
    type(pmr_window), intent(in) :: window
    call pmr_window_buffer(window, address)
  end function

  recursive subroutine post_bytes_i8(window, bytes, stat, errmsg)
    type(pmr_window), intent(in) :: window
    integer(c_int64_t), intent(in) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    if (bytes < 0) then
      code = check_count('bytes', bytes)
    else
      code = c_window_post_bytes(window%handle, bytes)
    end if
    call finish(code, 'pmr_window_post_bytes', stat, errmsg)
  end subroutine

  recursive subroutine post_bytes_i4(window, bytes, stat, errmsg)
    type(pmr_window), intent(in) :: window
    integer(c_int32_t), intent(in) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call post_bytes_i8(window, int(bytes, c_int64_t), stat, errmsg)
  end subroutine

  recursive subroutine received_i8(window, bytes, stat, errmsg)
    type(pmr_window), intent(in) :: window
    integer(c_int64_t), intent(out) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    bytes = 0
    call finish(c_window_received(window%handle, bytes), 'pmr_window_received', stat, errmsg)
  end subroutine

  recursive subroutine received_i4(window, bytes, stat, errmsg)
    type(pmr_window), intent(in) :: window
    integer(c_int32_t), intent(out) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: wide
    bytes = 0
    call received_i8(window, wide, stat, errmsg)
    if (wide <= huge(bytes)) then
      bytes = int(wide, c_int32_t)
    else
      call finish(refuse_number('the length', wide, 'so bytes must be a 64-bit integer'), &
                  'pmr_window_received', stat, errmsg)
    end if
  end subroutine

  recursive subroutine pmr_window_test(window, done, stat, errmsg)
    type(pmr_window), intent(in) :: window
    logical, intent(out) :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: flag
    flag = 0
    call finish(c_window_test(window%handle, flag), 'pmr_window_test', stat, errmsg)
    done = flag /= 0
  end subroutine

  ! Exchanges

  recursive subroutine pmr_exchange_create(windows, exchange, stat, errmsg)
    type(pmr_window), intent(in) :: windows(:)
    type(pmr_exchange), intent(out) :: exchange
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_exchange_create([windows], size(windows, kind=c_size_t), exchange%handle), &
                'pmr_exchange_create', stat, errmsg)
  end subroutine

  recursive subroutine pmr_exchange_test(exchange, done, stat, errmsg)
    type(pmr_exchange), intent(in) :: exchange
    logical, intent(out) :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: flag
    flag = 0
    call finish(c_exchange_test(exchange%handle, flag), 'pmr_exchange_test', stat, errmsg)
    done = flag /= 0
  end subroutine

  ! Allreduce. These wrappers make gfortran copy a component such as cells%e in and out. Passed
  ! straight to C, it would move the base address of an allocatable or pointer cells.
  ! errmsg is polymorphic, because a string in a type(*) argument would corrupt a string's length.

  recursive subroutine finish_allreduce(code, procedure, stat, errmsg)
    integer(c_int), value :: code
    character(*), intent(in) :: procedure
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = code
    if (code == ok) return
    call finish(code, procedure, stat)
    if (.not. present(errmsg)) return
    select type (errmsg)
    type is (character(*))
      errmsg = pmr_error_message()
    end select
  end subroutine

  recursive subroutine allreduce_in_place(comm, x, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(inout) :: x(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce_in_place(comm, x, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine pmr_allreduce_array(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    type(*), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_function_in_place(comm, x, op, context, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(inout) :: x(..)
    procedure(pmr_reduce_function) :: op
    type(c_ptr), intent(in), optional :: context
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce_function_in_place(comm, x, op, context), &
                          'pmr_allreduce_function', stat, errmsg)
  end subroutine

  ! Under the keyword op, gfortran would find the two forms ambiguous.
  recursive subroutine allreduce_function(comm, in, out, operation, context, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    type(*), intent(inout) :: out(..)
    procedure(pmr_reduce_function) :: operation
    type(c_ptr), intent(in), optional :: context
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce_function(comm, in, out, operation, context), &
                          'pmr_allreduce_function', stat, errmsg)
  end subroutine

  ! Memory

  ! For the types and ranks that pmr_alloc lacks; c_f_pointer gives the memory a shape.
  recursive subroutine pmr_alloc_bytes(bytes, buffer, stat, errmsg)
    class(*), intent(in) :: bytes
    type(c_ptr), intent(out) :: buffer
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    buffer = c_null_ptr
    code = check_count('bytes', bytes)
    if (code == ok) code = c_alloc(to_int64(bytes), buffer)
    call finish(code, 'pmr_alloc_bytes', stat, errmsg)
  end subroutine

  recursive subroutine free_address(buffer, stat, errmsg)
    type(c_ptr), intent(inout) :: buffer
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    code = c_free(buffer)
    if (code == ok) buffer = c_null_ptr
    call finish(code, 'pmr_free', stat, errmsg)
  end subroutine

  ! One bound for each axis, or a scalar for them all.
  recursive integer(c_int) function read_bounds(name, given, bounds) result(code)
    character(*), intent(in) :: name
    class(*), intent(in) :: given(..)
    integer(c_int64_t), intent(out) :: bounds(:)
    logical :: valid
    integer :: axis
    valid = .false.
    select rank (given)
    rank (0)
      valid = is_integer(given)
      bounds = to_int64(given)
    rank (1)
      valid = size(given) == size(bounds)
      do axis = 1, merge(size(bounds), 0, valid)
        valid = is_integer(given(axis))
        bounds(axis) = to_int64(given(axis))
      end do
    end select
    code = ok
    if (.not. valid) code = refuse_number('the rank of the array', size(bounds, kind=c_int64_t), &
                                          'and '//name//' must hold that many integers of 32 or 64 bits')
  end function

  ! The part of pmr_alloc that is the same for every type. The address is null after a failure.
  recursive subroutine alloc_box(lower, upper, element_bits, l, u, address, stat, errmsg)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(in) :: element_bits
    integer(c_int64_t), intent(out) :: l(:), u(:)
    type(c_ptr), intent(out) :: address
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code
    address = c_null_ptr
    code = ok
    if (size(l) < 1 .or. size(l) > 7) code = refuse_number('the rank of the array', size(l, kind=c_int64_t), &
                                                           'not 1 to 7; use pmr_alloc_bytes and c_f_pointer')
    if (code == ok) code = read_bounds('lower', lower, l)
    if (code == ok) code = read_bounds('upper', upper, u)
    if (code == ok) then
      where (u < l) u = l - 1
      if (product(real(u, real128) - real(l, real128) + 1)*(element_bits/8) > real(huge(u), real128)) then
        code = refuse('the bounds make an array of 2^63 bytes or more')
      else
        code = c_alloc(max(product(u - l + 1)*(element_bits/8), 1_c_int64_t), address)
      end if
    end if
    call finish(code, 'pmr_alloc', stat, errmsg)
  end subroutine

  ! For other libraries

  ! Fails as any other call would, with this code and message.
  recursive subroutine pmr_set_error(code, message, stat, errmsg)
    integer, intent(in) :: code
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_set_error(int(code, c_int), trim(message)//c_null_char), 'pmr', stat, errmsg)
  end subroutine

  ! Without hooks, removes them.
  recursive subroutine pmr_set_wait_hooks(hooks, stat, errmsg)
    type(pmr_wait_hooks), intent(in), optional :: hooks
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(pmr_wait_hooks) :: sized
    integer(c_int) :: code
    if (present(hooks)) then
      sized = hooks
      sized%size = c_sizeof(sized)
      code = c_set_wait_hooks(sized)
    else
      code = c_set_wait_hooks()
    end if
    call finish(code, 'pmr_set_wait_hooks', stat, errmsg)
  end subroutine

  recursive subroutine pmr_comm_from_callbacks(callbacks, comm, stat, errmsg)
    type(pmr_host_callbacks), intent(in) :: callbacks
    type(pmr_comm), intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(pmr_host_callbacks) :: sized
    sized = callbacks
    sized%size = c_sizeof(sized)
    call finish(c_comm_from_callbacks(sized, comm%handle), 'pmr_comm_from_callbacks', stat, errmsg)
  end subroutine

  recursive subroutine pmr_finalize_callbacks(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_finalize_callbacks(), 'pmr_finalize_callbacks', stat, errmsg)
  end subroutine

  ! begin generated: procedures
  recursive subroutine allreduce_i1(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    integer(c_int8_t), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_i2(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    integer(c_int16_t), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_i4(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    integer(c_int32_t), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_i8(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    integer(c_int64_t), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_r4(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    real(c_float), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_r8(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    real(c_double), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_c4(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    complex(c_float_complex), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_c8(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    complex(c_double_complex), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_l1(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    logical(1), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_l2(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    logical(2), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_l4(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    logical(4), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_l8(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    logical(8), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_r16(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    real(real128), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine allreduce_c16(comm, in, out, op, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(*), intent(in) :: in(..)
    complex(real128), intent(inout) :: out(..)
    type(pmr_op), intent(in) :: op
    integer, intent(out), optional :: stat
    class(*), intent(inout), optional :: errmsg
    call finish_allreduce(c_allreduce(comm, in, out, op), 'pmr_allreduce', stat, errmsg)
  end subroutine

  recursive subroutine alloc_i1(array, lower, upper, stat, errmsg)
    integer(c_int8_t), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int8_t), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_i1(array, stat, errmsg)
    integer(c_int8_t), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_i1(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int8_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int8, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_i1(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int8_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int8, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_i2(array, lower, upper, stat, errmsg)
    integer(c_int16_t), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int16_t), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_i2(array, stat, errmsg)
    integer(c_int16_t), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_i2(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int16_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int16, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_i2(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int16_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int16, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_i4(array, lower, upper, stat, errmsg)
    integer(c_int32_t), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_i4(array, stat, errmsg)
    integer(c_int32_t), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_i4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int32_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_i4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int32_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_i8(array, lower, upper, stat, errmsg)
    integer(c_int64_t), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_i8(array, stat, errmsg)
    integer(c_int64_t), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_i8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int64_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_i8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    integer(c_int64_t), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_r4(array, lower, upper, stat, errmsg)
    real(c_float), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_float), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_r4(array, stat, errmsg)
    real(c_float), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_r4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    real(c_float), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_float32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_r4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    real(c_float), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_float32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_r8(array, lower, upper, stat, errmsg)
    real(c_double), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_r8(array, stat, errmsg)
    real(c_double), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_r8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    real(c_double), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_float64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_r8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    real(c_double), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_float64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_c4(array, lower, upper, stat, errmsg)
    complex(c_float_complex), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    complex(c_float_complex), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_c4(array, stat, errmsg)
    complex(c_float_complex), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_c4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    complex(c_float_complex), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_complex64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_c4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    complex(c_float_complex), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_complex64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_c8(array, lower, upper, stat, errmsg)
    complex(c_double_complex), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    complex(c_double_complex), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_c8(array, stat, errmsg)
    complex(c_double_complex), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_c8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    complex(c_double_complex), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_complex128, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_c8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    complex(c_double_complex), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_complex128, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_l1(array, lower, upper, stat, errmsg)
    logical(1), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(1), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_l1(array, stat, errmsg)
    logical(1), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_l1(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(1), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_bool, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_l1(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(1), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_bool, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_l2(array, lower, upper, stat, errmsg)
    logical(2), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(2), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_l2(array, stat, errmsg)
    logical(2), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_l2(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(2), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int16, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_l2(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(2), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int16, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_l4(array, lower, upper, stat, errmsg)
    logical(4), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(4), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_l4(array, stat, errmsg)
    logical(4), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_l4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(4), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_l4(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(4), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int32, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine alloc_l8(array, lower, upper, stat, errmsg)
    logical(8), pointer, intent(inout) :: array(..)
    class(*), intent(in) :: lower(..), upper(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(8), pointer :: flat(:)
    integer(c_int64_t) :: l(rank(array)), u(rank(array))
    type(c_ptr) :: address
    call alloc_box(lower, upper, storage_size(flat), l, u, address, stat, errmsg)
    if (.not. c_associated(address)) return
    call c_f_pointer(address, flat, [product(u - l + 1)])
    select rank (array)
    rank (1); array(l(1):u(1)) => flat
    rank (2); array(l(1):u(1), l(2):u(2)) => flat
    rank (3); array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7); array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  recursive subroutine free_l8(array, stat, errmsg)
    logical(8), pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    if (associated(array)) address = c_loc(array)
    call free_address(address, stat, errmsg)
    if (c_associated(address)) return
    select rank (array)
    rank (1); nullify (array)
    rank (2); nullify (array)
    rank (3); nullify (array)
    rank (4); nullify (array)
    rank (5); nullify (array)
    rank (6); nullify (array)
    rank (7); nullify (array)
    end select
  end subroutine

  recursive subroutine send_window_alloc_l8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(8), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call send_window_alloc(connection, count, pmr_int64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine

  recursive subroutine recv_window_alloc_l8(connection, count, buffer, window, stat, errmsg)
    type(pmr_connection), intent(in) :: connection
    class(*), intent(in) :: count
    logical(8), pointer, intent(out) :: buffer(:)
    type(pmr_window), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    nullify (buffer)
    call recv_window_alloc(connection, count, pmr_int64, window, stat, errmsg)
    if (c_associated(window%handle)) call c_f_pointer(window_address(window), buffer, [to_int64(count)])
  end subroutine
  ! end generated

end module
