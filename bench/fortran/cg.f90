! Conjugate gradients on the problem of method/lattice.h. All contenders share this arithmetic.
module cg
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: edge, p, cg_open, cg_close, cg_iterate

  abstract interface
    subroutine ghost_filler()
    end subroutine
    subroutine summer(term, total)
      import :: c_double
      real(c_double), intent(in) :: term
      real(c_double), intent(out) :: total
    end subroutine
  end interface

  interface
    subroutine lattice_pose(edge, rank, ranks, diagonal, source) bind(C)
      import :: c_int, c_double
      integer(c_int), value :: edge, rank, ranks
      real(c_double), intent(out) :: diagonal(*), source(*)
    end subroutine
    logical(c_bool) function lattice_check(squared_residual, solution) bind(C)
      import :: c_bool, c_double
      real(c_double), value :: squared_residual
      real(c_double), intent(in) :: solution(*)
    end function
    subroutine stopwatch_start() bind(C)
    end subroutine
    subroutine stopwatch_end_halo() bind(C)
    end subroutine
    subroutine stopwatch_end_sum() bind(C)
    end subroutine
  end interface

  integer, protected :: edge
  ! The direction of search, which alone has ghosts.
  real(c_double), allocatable, target, asynchronous :: p(:, :, :, :)
  real(c_double), allocatable, dimension(:, :, :, :) :: diagonal, source, x, r, q
  real(c_double) :: squared_source, squared_residual

contains

  subroutine cg_open(block_edge, rank, ranks, add_up)
    integer, intent(in) :: block_edge, rank, ranks
    procedure(summer) :: add_up
    edge = block_edge
    allocate (p(0:edge + 1, 0:edge + 1, 0:edge + 1, 0:edge + 1), source=0.0_c_double)
    allocate (x(edge, edge, edge, edge))
    allocate (diagonal, source, r, q, mold=x)
    call lattice_pose(edge, rank, ranks, diagonal, source)
    call add_up(sum(source**2), squared_source)
    call begin()
  end subroutine

  subroutine cg_close()
    deallocate (p, diagonal, source, x, r, q)
  end subroutine

  subroutine begin()
    x = 0
    r(:, :, :, :) = source
    p(1:edge, 1:edge, 1:edge, 1:edge) = source
    squared_residual = squared_source
  end subroutine

  subroutine cg_iterate(iterations, fill_ghosts, add_up)
    integer(c_long), intent(in) :: iterations
    procedure(ghost_filler) :: fill_ghosts
    procedure(summer) :: add_up
    integer(c_long) :: iteration
    real(c_double) :: term, total
    do iteration = 1, iterations
      call stopwatch_start()
      call fill_ghosts()
      call stopwatch_end_halo()
      term = apply(edge, diagonal, p, q)
      call stopwatch_start()
      call add_up(term, total)
      call stopwatch_end_sum()
      term = descend(edge, squared_residual / total, p, q, x, r)
      call stopwatch_start()
      call add_up(term, total)
      call stopwatch_end_sum()
      call turn(edge, total / squared_residual, r, p)
      squared_residual = total
      if (lattice_check(squared_residual, x)) call begin()
    end do
  end subroutine

  ! Sets q to the operator times p, and returns this rank's part of their inner product.
  real(c_double) function apply(n, diagonal, p, q) result(term)
    integer, value :: n
    real(c_double), intent(in) :: diagonal(n, n, n, n), p(0:n + 1, 0:n + 1, 0:n + 1, 0:n + 1)
    real(c_double), intent(out) :: q(n, n, n, n)
    integer :: j, k, t
    term = 0
    do t = 1, n
      do k = 1, n
        do j = 1, n
          q(:, j, k, t) = diagonal(:, j, k, t) * p(1:n, j, k, t) &
                          - p(0:n - 1, j, k, t) - p(2:n + 1, j, k, t) - p(1:n, j - 1, k, t) - p(1:n, j + 1, k, t) &
                          - p(1:n, j, k - 1, t) - p(1:n, j, k + 1, t) - p(1:n, j, k, t - 1) - p(1:n, j, k, t + 1)
          term = term + dot_product(p(1:n, j, k, t), q(:, j, k, t))
        end do
      end do
    end do
  end function

  ! Returns this rank's part of the new squared residual.
  real(c_double) function descend(n, alpha, p, q, x, r) result(term)
    integer, value :: n
    real(c_double), intent(in) :: alpha, p(0:n + 1, 0:n + 1, 0:n + 1, 0:n + 1), q(n, n, n, n)
    real(c_double), intent(inout) :: x(n, n, n, n), r(n, n, n, n)
    x = x + alpha * p(1:n, 1:n, 1:n, 1:n)
    r = r - alpha * q
    term = sum(r**2)
  end function

  subroutine turn(n, beta, r, p)
    integer, value :: n
    real(c_double), intent(in) :: beta, r(n, n, n, n)
    real(c_double), intent(inout) :: p(0:n + 1, 0:n + 1, 0:n + 1, 0:n + 1)
    p(1:n, 1:n, 1:n, 1:n) = r + beta * p(1:n, 1:n, 1:n, 1:n)
  end subroutine

end module
