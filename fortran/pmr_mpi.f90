! pmr for programs that already have an MPI communicator. Compile this file after pmr.f90, with the
! program's MPI compiler wrapper. It also passes on everything in module pmr.
module pmr_mpi
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08, only: MPI_SUCCESS
  use pmr
  implicit none

  ! mpi_f08 is otherwise used only inside procedures, or its names would clash with `use mpi`.
  private :: c_int, MPI_SUCCESS, mpi_kind, transfer_state
  private :: from_comm, from_i4, from_i8, own_comm, keep_request, watch_finalize, on_finalize
  private :: isend, irecv, test, cancel, abort_job, release

  ! The kind of MPI's integers and logicals, which -fdefault-integer-8 does not change.
  integer, parameter :: mpi_kind = kind(MPI_SUCCESS)

  type :: transfer_state
    integer(mpi_kind) :: request
    logical :: receive
  end type

  ! Collective over mpi_comm, which stays the caller's. pmr_finalize comes before MPI_Finalize.
  interface pmr_comm_from_mpi
    procedure :: from_comm, from_i4, from_i8
  end interface

contains

  recursive subroutine from_comm(mpi_comm, comm, stat, errmsg)
    use, intrinsic :: iso_c_binding
    use mpi_f08, mpi_comm_type => MPI_Comm
    type(mpi_comm_type), intent(in) :: mpi_comm
    type(pmr_comm), intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(mpi_comm_type) :: duplicate
    type(pmr_host_callbacks) :: host
    integer(mpi_kind), pointer :: context
    integer(mpi_kind) :: error, level
    logical(mpi_kind) :: started, ended, inter

    call MPI_Initialized(started)
    call MPI_Finalized(ended)
    if (.not. started .or. ended) then
      call pmr_set_error(pmr_err_state, 'MPI is not running; call pmr_comm_from_mpi between MPI_Init and MPI_Finalize', &
                         stat, errmsg)
      return
    end if
    if (mpi_comm == MPI_COMM_NULL) then
      call pmr_set_error(pmr_err_argument, 'pmr_comm_from_mpi was given MPI_COMM_NULL', stat, errmsg)
      return
    end if
    call MPI_Comm_test_inter(mpi_comm, inter, error)
    if (error == MPI_SUCCESS) then
      if (inter) then
        call pmr_set_error(pmr_err_argument, 'pmr_comm_from_mpi was given an intercommunicator; merge it first', &
                           stat, errmsg)
        return
      end if
      call MPI_Comm_dup(mpi_comm, duplicate, error)
    end if
    if (error /= MPI_SUCCESS) then
      call pmr_set_error(pmr_err_system, 'cannot duplicate the MPI communicator; check it, or free some others', &
                         stat, errmsg)
      return
    end if

    call MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN)
    call MPI_Comm_rank(duplicate, host%rank)
    call MPI_Comm_size(duplicate, host%ranks)
    call MPI_Query_thread(level)
    host%thread_level = count(level > [MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED], kind=c_int32_t)
    allocate (context, source=duplicate%MPI_VAL)
    host%context = c_loc(context)
    if (watch_finalize()) host%reserved = pmr_callbacks_linger
    host%isend = c_funloc(isend)
    host%irecv = c_funloc(irecv)
    host%test = c_funloc(test)
    host%cancel = c_funloc(cancel)
    host%abort = c_funloc(abort_job)
    host%release = c_funloc(release)
    call pmr_comm_from_callbacks(host, comm, stat, errmsg)
  end subroutine

  recursive subroutine from_i4(mpi_comm, comm, stat, errmsg)
    use, intrinsic :: iso_c_binding, only: c_int32_t
    use mpi_f08, only: mpi_comm_type => MPI_Comm
    integer(c_int32_t), intent(in) :: mpi_comm
    type(pmr_comm), intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call from_comm(mpi_comm_type(mpi_comm), comm, stat, errmsg)
  end subroutine

  recursive subroutine from_i8(mpi_comm, comm, stat, errmsg)
    use, intrinsic :: iso_c_binding, only: c_int64_t
    use mpi_f08, only: mpi_comm_type => MPI_Comm
    integer(c_int64_t), intent(in) :: mpi_comm
    type(pmr_comm), intent(out) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (int(mpi_comm, mpi_kind) == mpi_comm) then
      call from_comm(mpi_comm_type(int(mpi_comm, mpi_kind)), comm, stat, errmsg)
    else
      call pmr_set_error(pmr_err_argument, 'the handle is too large to be an MPI communicator', stat, errmsg)
    end if
  end subroutine

  ! MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while MPI still works.
  ! A second attribute, from another thread, does no harm.
  recursive logical function watch_finalize()
    use mpi_f08
    logical, save, volatile :: watching = .false.
    integer(mpi_kind) :: key, error
    if (.not. watching) then
      call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, key, 0_MPI_ADDRESS_KIND, error)
      if (error == MPI_SUCCESS) then
        call MPI_Comm_set_attr(MPI_COMM_SELF, key, 0_MPI_ADDRESS_KIND, error)
        watching = error == MPI_SUCCESS
        call MPI_Comm_free_keyval(key, error)
      end if
    end if
    watch_finalize = watching
  end function

  recursive subroutine on_finalize(self, key, value, state, error)
    use mpi_f08, only: MPI_Comm, MPI_ADDRESS_KIND
    type(MPI_Comm) :: self
    integer(mpi_kind) :: key, error
    integer(MPI_ADDRESS_KIND) :: value, state
    integer :: ignored
    if (kind(self%MPI_VAL) + kind(key) + kind(value) + kind(state) == 0) continue ! unused, and -Wextra would say so
    call pmr_finalize_callbacks(ignored)
    error = MPI_SUCCESS
  end subroutine

  ! The callbacks. Their context points to the handle of the duplicate communicator.

  recursive function own_comm(context)
    use, intrinsic :: iso_c_binding
    use mpi_f08, only: MPI_Comm
    type(c_ptr), intent(in) :: context
    type(MPI_Comm) :: own_comm
    integer(mpi_kind), pointer :: handle
    call c_f_pointer(context, handle)
    own_comm%MPI_VAL = handle
  end function

  ! Hands pmr the request of a transfer that began without error.
  recursive integer(c_int) function keep_request(error, transfer, request)
    use, intrinsic :: iso_c_binding
    integer(mpi_kind), intent(in) :: error
    type(transfer_state), intent(in) :: transfer
    type(c_ptr), intent(out) :: request
    type(transfer_state), pointer :: kept
    keep_request = int(error, c_int)
    request = c_null_ptr
    if (error /= MPI_SUCCESS) return
    allocate (kept, source=transfer)
    request = c_loc(kept)
  end function

  recursive integer(c_int) function isend(context, buffer, bytes, peer, tag, request) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context
    integer(c_size_t), value :: bytes
    integer(c_int8_t), asynchronous, intent(in) :: buffer(bytes)
    integer(c_int), value :: peer, tag
    type(c_ptr), intent(out) :: request
    type(MPI_Request) :: handle
    integer(mpi_kind) :: error
    call MPI_Isend(buffer, int(bytes, mpi_kind), MPI_BYTE, peer, tag, own_comm(context), handle, error)
    isend = keep_request(error, transfer_state(handle%MPI_VAL, .false.), request)
  end function

  recursive integer(c_int) function irecv(context, buffer, bytes, peer, tag, request) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context
    integer(c_size_t), value :: bytes
    integer(c_int8_t), asynchronous, intent(inout) :: buffer(bytes)
    integer(c_int), value :: peer, tag
    type(c_ptr), intent(out) :: request
    type(MPI_Request) :: handle
    integer(mpi_kind) :: error
    call MPI_Irecv(buffer, int(bytes, mpi_kind), MPI_BYTE, peer, tag, own_comm(context), handle, error)
    irecv = keep_request(error, transfer_state(handle%MPI_VAL, .true.), request)
  end function

  recursive integer(c_int) function test(context, request, done, bytes) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context, request
    integer(c_int), intent(out) :: done
    integer(c_size_t), intent(inout) :: bytes
    type(transfer_state), pointer :: transfer
    type(MPI_Request) :: handle
    type(MPI_Status) :: status
    integer(mpi_kind) :: error, length
    logical(mpi_kind) :: complete
    if (c_associated(context)) continue
    call c_f_pointer(request, transfer)
    handle%MPI_VAL = transfer%request
    call MPI_Test(handle, complete, status, error)
    transfer%request = handle%MPI_VAL
    done = 0
    if (error == MPI_SUCCESS .and. complete) then
      if (transfer%receive) then
        call MPI_Get_count(status, MPI_BYTE, length, error)
        bytes = length
      end if
      deallocate (transfer)
      done = 1
    end if
    test = int(error, c_int)
  end function

  recursive integer(c_int) function cancel(context, request) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context, request
    type(transfer_state), pointer :: transfer
    type(MPI_Request) :: handle
    type(MPI_Status) :: status
    integer(mpi_kind) :: error
    if (c_associated(context)) continue
    call c_f_pointer(request, transfer)
    handle%MPI_VAL = transfer%request
    deallocate (transfer)
    call MPI_Cancel(handle, error)
    if (error == MPI_SUCCESS) call MPI_Wait(handle, status, error)
    cancel = int(error, c_int)
  end function

  recursive subroutine abort_job(context, status) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context
    integer(c_int), value :: status
    if (c_associated(context)) continue
    call MPI_Abort(MPI_COMM_WORLD, status)
  end subroutine

  recursive subroutine release(context) bind(C, name='')
    use, intrinsic :: iso_c_binding
    use mpi_f08
    type(c_ptr), value :: context
    type(MPI_Comm) :: duplicate
    integer(mpi_kind), pointer :: handle
    logical(mpi_kind) :: ended
    duplicate = own_comm(context)
    call c_f_pointer(context, handle)
    deallocate (handle)
    call MPI_Finalized(ended) ! it has, when the program left pmr_finalize to its exit
    if (.not. ended) call MPI_Comm_free(duplicate)
  end subroutine

end module
