  ! The job and its communicators

  public :: pmr_init, pmr_finalize, pmr_abort, pmr_version, pmr_set_profiling
  public :: pmr_rank, pmr_size, pmr_comm_set_timeout, pmr_comm_get_timeout, pmr_split, pmr_split_host

  abstract interface
    pure integer(c_int) function c_handle_query(handle) bind(C)
      import
      type(c_ptr), value :: handle
    end function
  end interface

  procedure(c_handle_query), bind(C, name='pmr_rank') :: c_rank
  procedure(c_handle_query), bind(C, name='pmr_size') :: c_size
  procedure(c_text_query), bind(C, name='pmr_version') :: c_version

  interface
    integer(c_int) function c_set_profiling(on) bind(C, name='pmr_set_profiling')
      import
      integer(c_int), value :: on
    end function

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

    integer(c_int) function c_split(comm, color, key, part) bind(C, name='pmr_split')
      import
      type(c_ptr), value :: comm
      integer(c_int), value :: color, key
      type(c_ptr), intent(inout) :: part
    end function

    integer(c_int) function c_split_host(comm, host) bind(C, name='pmr_split_host')
      import
      type(c_ptr), value :: comm
      type(c_ptr), intent(inout) :: host
    end function
  end interface

contains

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

  recursive subroutine pmr_split(comm, color, key, part, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    integer, intent(in) :: color, key
    type(pmr_comm), intent(out) :: part
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: code, c_color, c_key
    code = ok
    call to_c_int('color', color, c_color, code)
    call to_c_int('key', key, c_key, code)
    if (code == ok) code = c_split(comm%handle, c_color, c_key, part%handle)
    call finish(code, 'pmr_split', stat, errmsg)
  end subroutine

  recursive subroutine pmr_split_host(comm, host, stat, errmsg)
    type(pmr_comm), intent(in) :: comm
    type(pmr_comm), intent(out) :: host
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_split_host(comm%handle, host%handle), 'pmr_split_host', stat, errmsg)
  end subroutine

  recursive subroutine pmr_set_profiling(on, stat, errmsg)
    logical, intent(in) :: on
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call finish(c_set_profiling(merge(1_c_int, 0_c_int, on)), 'pmr_set_profiling', stat, errmsg)
  end subroutine
