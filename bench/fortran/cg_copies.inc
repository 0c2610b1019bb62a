! The body of a procedure in cg_over_mpi.f90, for blocks whose edge is the constant n.
integer, value :: job
real(c_double), intent(inout) :: field(0:n + 1, 0:n + 1, 0:n + 1, 0:n + 1), faces(n, n, n, 2)
integer :: k, t
select case (job)
case (packing)
  faces(:, :, :, 1) = field(1:n, 1:n, 1:n, 1)
  faces(:, :, :, 2) = field(1:n, 1:n, 1:n, n)
case (unpacking)
  field(1:n, 1:n, 1:n, n + 1) = faces(:, :, :, 1)
  field(1:n, 1:n, 1:n, 0) = faces(:, :, :, 2)
case (wrapping)
  do t = 1, n
    do k = 1, n
      field(0, 1:n, k, t) = field(n, 1:n, k, t)
      field(n + 1, 1:n, k, t) = field(1, 1:n, k, t)
      field(1:n, 0, k, t) = field(1:n, n, k, t)
      field(1:n, n + 1, k, t) = field(1:n, 1, k, t)
    end do
    field(1:n, 1:n, 0, t) = field(1:n, 1:n, n, t)
    field(1:n, 1:n, n + 1, t) = field(1:n, 1:n, 1, t)
  end do
end select
