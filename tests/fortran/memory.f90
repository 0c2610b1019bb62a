! pmr_alloc and pmr_free, which need no init.
program memory
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real32
  use checks
  implicit none
  real, pointer :: plain(:, :) => null()
  real(dp), pointer :: u(:, :, :) => null(), deep(:, :, :, :, :, :, :) => null(), scalar => null()
  real(dp), pointer :: too_deep(:, :, :, :, :, :, :, :) => null(), part(:, :, :)
  integer(int8), pointer :: bytes(:) => null()
  integer(int16), pointer :: shorts(:) => null()
  complex(real32), pointer :: z(:) => null()
  logical, pointer :: mask(:, :) => null()
  type(cell), pointer :: cells(:)
  type(c_ptr) :: address

  call pmr_alloc(u, [1, -1, 0], [5, 10, 2])
  call expect(all(lbound(u) == [1, -1, 0] .and. ubound(u) == [5, 10, 2]) .and. is_contiguous(u), 'bounds')
  call expect(all(is(u, 0)) .and. modulo(transfer(c_loc(u), 0_int64), 64_int64) == 0, 'zeroed and aligned')
  u = 3
  call pmr_alloc(plain, 0, 3)
  call pmr_alloc(deep, 1, [2, 2, 2, 2, 2, 2, 3])
  call pmr_alloc(z, [-2], [2])
  call pmr_alloc(mask, [1, 1], [3, 2])
  call expect(all(lbound(plain) == 0 .and. ubound(plain) == 3), 'scalar bounds')
  call expect(size(deep) == 192 .and. size(z) == 5 .and. size(mask) == 6 .and. .not. any(mask), 'other types')
  plain = 1; deep = 1; z = 1; mask = .true.

  call begin()
  call pmr_finalize()
  call expect(all(is(u, 3)), 'memory outlives finalize')

  part => u(:, :, 1:)
  call pmr_free(part, stat, errmsg)
  call expect_error(pmr_err_argument, 'pmr_alloc')
  call expect(associated(part), 'a failed free keeps the pointer')
  call pmr_free(u); call pmr_free(plain); call pmr_free(deep); call pmr_free(z); call pmr_free(mask)
  call expect(.not. (associated(u) .or. associated(plain) .or. associated(deep) .or. associated(mask)), 'nullified')
  call pmr_free(u)

  call pmr_alloc(shorts, 5, 1)
  call expect(associated(shorts) .and. size(shorts) == 0, 'an empty array')
  call pmr_free(shorts)
  call pmr_alloc(bytes, 1, 2_int64**31 + 1)
  bytes(2_int64**31 + 1) = 7
  call expect(size(bytes, kind=int64) == 2_int64**31 + 1 .and. bytes(2_int64**31 + 1) == 7, '64-bit bounds')
  call pmr_free(bytes)

  call pmr_alloc_bytes(10*storage_size(cells)/8, address)
  call c_f_pointer(address, cells, [10])
  call expect(all(cells%id == 0), 'a derived type')
  call pmr_free(address)
  call expect(.not. c_associated(address), 'the address is nulled')

  call pmr_alloc(u, [1, 1], [2, 2, 2], stat, errmsg)
  call expect_error(pmr_err_argument, 'is 3, and lower must hold')
  call pmr_alloc(u, 1, 2.5, stat, errmsg)
  call expect_error(pmr_err_argument, 'upper must hold')
  call pmr_alloc(u, 'one', 2, stat, errmsg)
  call expect_error(pmr_err_argument, 'lower must hold')
  call pmr_alloc(u, 1, 2**22, stat, errmsg)
  call expect_error(pmr_err_argument, '2^63')
  call pmr_alloc(bytes, -huge(1_int64), huge(1_int64), stat, errmsg)
  call expect_error(pmr_err_argument, '2^63')
  call pmr_alloc(bytes, 1, 2_int64**60, stat, errmsg)
  call expect(stat /= 0 .and. errmsg /= '', 'more than the machine has')
  call pmr_alloc(too_deep, 1, 1, stat, errmsg)
  call expect_error(pmr_err_argument, 'pmr_alloc_bytes')
  call pmr_alloc(scalar, 1, 1, stat, errmsg)
  call expect_error(pmr_err_argument, 'pmr_alloc_bytes')
  call pmr_alloc_bytes(-1, address, stat, errmsg)
  call expect_error(pmr_err_argument, 'bytes is -1')
  call expect(.not. (associated(u) .or. associated(bytes)), 'failures leave the pointer')
  call passed()
end program
