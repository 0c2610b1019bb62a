! The solver's communication over MPI on two ranks, in each form that might be the fastest. Only
! the last axis is split. Along the others a block copies its own faces, while the messages travel.
module cg_over_mpi
  use, intrinsic :: iso_c_binding
  use cg
  use mpi
  implicit none
  private

  ! In the order of the contenders in cg_row.c, which has each with persistent requests and then without.
  integer, parameter :: packed = 1, joined = 2, subarrays = 3, spans = 4, layouts = 4
  integer, parameter :: packing = 1, wrapping = 2, unpacking = 3

  type :: message
    real(c_double), pointer, contiguous :: from(:), into(:)
    integer :: count, datatype
  end type

  ! A layout's first message goes down the axis and its second goes up, unless they are joined.
  type(message) :: messages(2, layouts)
  integer, parameter :: message_counts(layouts) = [2, 1, 2, 2]
  integer :: requests(4, layouts), face_type, peer, layout
  real(c_double), allocatable, target, asynchronous :: outgoing(:), incoming(:)

contains

  subroutine cg_mpi_open(block_edge) bind(C)
    integer(c_int), value :: block_edge
    integer :: rank, error
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    peer = 1 - rank
    call cg_open(block_edge, rank, 2, add_up)
    call describe_messages()
    call make_requests()
  end subroutine

  subroutine describe_messages()
    real(c_double), pointer, contiguous :: cells(:)
    integer :: face, way, from, into, error
    face = edge**3
    allocate (outgoing(2 * face), incoming(2 * face))
    cells(1:size(p)) => p
    call MPI_Type_create_subarray(3, shape(p(:, :, :, 0)), [edge, edge, edge], [1, 1, 1], MPI_ORDER_FORTRAN, &
                                  MPI_DOUBLE_PRECISION, face_type, error)
    call MPI_Type_commit(face_type, error)
    messages(1, joined) = message(outgoing, incoming, 2 * face, MPI_DOUBLE_PRECISION)
    do way = 1, 2
      from = (way - 1) * face + 1
      messages(way, packed) = message(outgoing(from:), incoming(from:), face, MPI_DOUBLE_PRECISION)
      from = merge(1, edge, way == 1)
      into = merge(edge + 1, 0, way == 1)
      messages(way, subarrays) = message(cells(place(0, from):), cells(place(0, into):), 1, face_type)
      ! All from a face's first site to its last, with the ghosts between them.
      messages(way, spans) = message(cells(place(1, from):), cells(place(1, into):), &
                                     place(edge, 0) - place(1, 0) + 1, MPI_DOUBLE_PRECISION)
    end do
  end subroutine

  ! Where p(i, i, i, t) lies in memory, counted from 1.
  integer function place(i, t)
    integer, intent(in) :: i, t
    place = 1 + i + (edge + 2) * (i + (edge + 2) * (i + (edge + 2) * t))
  end function

  subroutine make_requests()
    integer :: k, tag, error
    requests = MPI_REQUEST_NULL
    do k = 1, layouts
      do tag = 1, message_counts(k)
        associate (m => messages(tag, k))
          call MPI_Recv_init(m%into, m%count, m%datatype, peer, tag, MPI_COMM_WORLD, requests(tag, k), error)
          call MPI_Send_init(m%from, m%count, m%datatype, peer, tag, MPI_COMM_WORLD, &
                             requests(message_counts(k) + tag, k), error)
        end associate
      end do
    end do
  end subroutine

  subroutine cg_mpi_close() bind(C)
    integer :: k, i, error
    do k = 1, layouts
      do i = 1, 2 * message_counts(k)
        call MPI_Request_free(requests(i, k), error)
      end do
    end do
    call MPI_Type_free(face_type, error)
    deallocate (outgoing, incoming)
    call cg_close()
  end subroutine

  subroutine cg_mpi_iterate(iterations, form) bind(C)
    integer(c_long), value :: iterations
    integer(c_int), value :: form
    layout = mod(form, layouts) + 1
    if (form < layouts) then
      call cg_iterate(iterations, fill_persistently, add_up)
    else
      call cg_iterate(iterations, fill_immediately, add_up)
    end if
  end subroutine

  subroutine fill_persistently()
    integer :: error
    call before_start()
    call MPI_Startall(2 * message_counts(layout), requests(:, layout), error)
    call finish(requests(:, layout))
  end subroutine

  subroutine fill_immediately()
    integer :: started(4), tag, error
    call before_start()
    do tag = 1, message_counts(layout)
      associate (m => messages(tag, layout))
        call MPI_Isend(m%from, m%count, m%datatype, peer, tag, MPI_COMM_WORLD, started(2 * tag), error)
      end associate
    end do
    do tag = 1, message_counts(layout)
      associate (m => messages(tag, layout))
        call MPI_Irecv(m%into, m%count, m%datatype, peer, tag, MPI_COMM_WORLD, started(2 * tag - 1), error)
      end associate
    end do
    call finish(started)
  end subroutine

  ! A span holds ghosts of the other axes, which must not change while it is being sent.
  subroutine before_start()
    if (layout <= joined) call copy(packing, p, outgoing)
    if (layout == spans) call copy(wrapping, p, outgoing)
  end subroutine

  subroutine finish(started)
    integer, intent(inout) :: started(4)
    integer :: error
    if (layout /= spans) call copy(wrapping, p, outgoing)
    call MPI_Waitall(2 * message_counts(layout), started, MPI_STATUSES_IGNORE, error)
    if (layout <= joined) call copy(unpacking, p, incoming)
  end subroutine

  subroutine add_up(term, total)
    real(c_double), intent(in) :: term
    real(c_double), intent(out) :: total
    integer :: error
    call MPI_Allreduce(term, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end subroutine

  ! With a constant edge, the compiler unrolls the copies, and calls no memcpy for each short row.
  subroutine copy(job, field, faces)
    integer, value :: job
    real(c_double), intent(inout) :: field(*), faces(*)
    select case (edge)
    case (2); call copy_2(job, field, faces)
    case (4); call copy_4(job, field, faces)
    case (6); call copy_6(job, field, faces)
    case (8); call copy_8(job, field, faces)
    case default; error stop 'the solver takes an edge of 2, 4, 6 or 8'
    end select
  end subroutine

  subroutine copy_2(job, field, faces)
    integer, parameter :: n = 2
    include 'cg_copies.inc'
  end subroutine

  subroutine copy_4(job, field, faces)
    integer, parameter :: n = 4
    include 'cg_copies.inc'
  end subroutine

  subroutine copy_6(job, field, faces)
    integer, parameter :: n = 6
    include 'cg_copies.inc'
  end subroutine

  subroutine copy_8(job, field, faces)
    integer, parameter :: n = 8
    include 'cg_copies.inc'
  end subroutine

end module
