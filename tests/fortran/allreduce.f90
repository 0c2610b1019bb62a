module reductions
  use, intrinsic :: iso_c_binding
  use checks
  implicit none
contains

  ! Writes the digits of `in` before those of `inout`, so the order of ranks shows.
  integer(c_int) function join_digits(in, inout, count, context) bind(C)
    type(c_ptr), value :: in, inout, context
    integer(c_size_t), value :: count
    type(cell), pointer :: left(:), right(:)
    call c_f_pointer(in, left, [count])
    call c_f_pointer(inout, right, [count])
    right%e = left%e*10**right%id + right%e
    right%id = left%id + right%id
    join_digits = merge(1_c_int, 0_c_int, c_associated(context))
  end function

  integer(c_int) function add_modulo(in, inout, count, context) bind(C)
    type(c_ptr), value :: in, inout, context
    integer(c_size_t), value :: count
    integer, pointer :: left(:), right(:), modulus
    call c_f_pointer(in, left, [count])
    call c_f_pointer(inout, right, [count])
    call c_f_pointer(context, modulus)
    right = modulo(left + right, modulus)
    add_modulo = 0
  end function

end module

program allreduce
  use, intrinsic :: ieee_arithmetic
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32
  use reductions
  implicit none
  integer :: total, i

  call begin()
  total = ranks*(ranks + 1)/2
  call numbers()
  call operations()
  call logicals()
  call layouts()
  call components()
  call functions()
  call exceptional_values()
  call passed()

contains

  subroutine numbers()
    integer(int8) :: i1(2)
    integer(int16) :: i2(2)
    integer(int32) :: i4(2)
    integer(int64) :: i8(2)
    real(real32) :: r4(2)
    real(dp) :: r8(2)
    complex(real32) :: c4(2)
    complex(dp) :: c8(2)
    real :: plain
    ! The negative values carry into the neighbour if the width is wrong.
    i1 = int([-1, 1]*(rank + 1), int8)
    i2 = i1; i4 = i1; i8 = i1*2_int64**40; r4 = i1; r8 = i1; plain = i1(2)
    c4 = cmplx(i1, 1, real32); c8 = c4
    call pmr_allreduce(world, i1, pmr_sum)
    call pmr_allreduce(world, i2, pmr_sum)
    call pmr_allreduce(world, i4, pmr_sum)
    call pmr_allreduce(world, i8, pmr_sum)
    call pmr_allreduce(world, r4, pmr_sum)
    call pmr_allreduce(world, r8, pmr_sum)
    call pmr_allreduce(world, c4, pmr_sum)
    call pmr_allreduce(world, c8, pmr_sum)
    call pmr_allreduce(world, plain, pmr_sum)
    call expect(all(i1 == [-total, total] .and. i2 == i1 .and. i4 == i1 .and. i8 == i1*2_int64**40), 'integers')
    call expect(all(nint(r4) == i1 .and. nint(r8) == i1) .and. nint(plain) == total, 'reals')
    call expect(all(abs(c4 - cmplx(i1, ranks, real32)) <= 0 .and. abs(c8 - c4) <= 0), 'complex sums')
    c4 = (0, 1); c8 = c4
    call pmr_allreduce(world, c4, pmr_prod)
    call pmr_allreduce(world, c8, pmr_prod)
    call expect(all(nint(abs(c4 - (0.0_real32, 1.0_real32)**ranks)) == 0 .and. abs(c8 - c4) <= 0), 'complex products')
  end subroutine

  subroutine operations()
    integer :: values(ranks)
    values = [(3*i - 6, i=1, ranks)]
    call reduces(pmr_sum, sum(values), 'sum')
    call reduces(pmr_prod, product(values), 'prod')
    call reduces(pmr_min, minval(values), 'min')
    call reduces(pmr_max, maxval(values), 'max')
    call reduces(pmr_land, merge(1, 0, all(values /= 0)), 'land')
    call reduces(pmr_lor, 1, 'lor')
    call reduces(pmr_lxor, mod(count(values /= 0), 2), 'lxor')
    call reduces(pmr_band, iall(values), 'band')
    call reduces(pmr_bor, iany(values), 'bor')
    call reduces(pmr_bxor, iparity(values), 'bxor')
  end subroutine

  subroutine reduces(op, wanted, name)
    type(pmr_op), intent(in) :: op
    integer, intent(in) :: wanted
    character(*), intent(in) :: name
    integer :: result
    call pmr_allreduce(world, 3*rank - 3, result, op)
    call expect(result == wanted, name)
  end subroutine

  subroutine logicals()
    logical :: mine(3), plain(3)
    logical(1) :: l1(3)
    logical(2) :: l2(3)
    logical(8) :: l8(3)
    mine = [.true., rank == 0, .false.]
    l1 = logical(mine, 1); l2 = l1; l8 = l1
    call pmr_allreduce(world, mine, plain, pmr_land)
    call pmr_allreduce(world, l1, pmr_lor)
    call pmr_allreduce(world, l2, pmr_lxor)
    call pmr_allreduce(world, l8, pmr_min)
    call expect(all(plain .eqv. [.true., ranks == 1, .false.]), 'logical')
    call expect(all(logical(l1) .eqv. [.true., .true., .false.]), 'logical(1)')
    call expect(all(logical(l2) .eqv. [mod(ranks, 2) == 1, .true., .false.]), 'logical(2)')
    call expect(all(logical(l8) .eqv. plain), 'logical(8)')
  end subroutine

  subroutine layouts()
    integer :: numbers(4, 4), a(4, 4), flat(16), deep(2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 2)
    integer, allocatable :: long(:)
    type(cell) :: cells(5)
    numbers = reshape([(i, i=1, 16)], [4, 4])
    a = numbers
    call pmr_allreduce(world, a(1, :), pmr_sum)
    call expect(all(a(1, :) == ranks*numbers(1, :)) .and. all(a(2:, :) == numbers(2:, :)), 'one row, in place')
    call pmr_allreduce(world, numbers, flat, pmr_sum)
    call expect(all(flat == ranks*[numbers]), 'another shape')
    call pmr_allreduce_array(world, numbers(4:1:-1, :), a(:, 4:1:-1), pmr_sum)
    call expect(all(a(:, 4:1:-1) == ranks*numbers(4:1:-1, :)), 'negative strides')
    call pmr_allreduce(world, transpose(numbers), a, pmr_max)
    call expect(all(a == transpose(numbers)), 'an expression')
    call pmr_allreduce(world, numbers(:, 1), flat(4:1:-1), pmr_sum)
    call pmr_allreduce(world, numbers(4:1:-1, 2), flat(5:8), pmr_sum)
    call pmr_allreduce(world, numbers(3:3, 1), flat(9), pmr_sum)
    call expect(all(flat(:9) == ranks*[4, 3, 2, 1, 8, 7, 6, 5, 3]), 'vectors backwards, and one into a scalar')

    ! Ranks need not agree on the layout.
    a = numbers
    if (rank == 0) call pmr_allreduce(world, a(2, :), pmr_sum)
    if (rank /= 0) call pmr_allreduce(world, a(:, 2), pmr_sum)
    flat(:4) = merge(a(2, :), a(:, 2), rank == 0)
    call expect(all(flat(:4) == numbers(2, :) + (ranks - 1)*numbers(:, 2)), 'a row with columns')

    deep = 1
    call pmr_allreduce(world, deep, pmr_sum)
    call pmr_allreduce(world, deep(2:2, :, :, :, :, :, :, :, :, :, :, :, :, :, :), pmr_sum)
    call expect(all([deep] == [(ranks, ranks**2, i=1, 4)]), 'rank 15')
    cells = cell(3, rank + 1, 3)
    call pmr_allreduce(world, cells%e, op=pmr_sum)
    call expect(all(is(cells%e, total) .and. cells%id == 3 .and. is(cells%v(1), 3)), 'cells%e')
    allocate (long(300001), source=rank + 1)
    call pmr_allreduce(world, long, pmr_sum)
    call pmr_allreduce(world, long(::3), pmr_sum)
    call expect(all(long(::3) == ranks*total) .and. all(long(2::3) == total), 'a long array')

    a = numbers
    call pmr_allreduce(world, a(:, 3:2), pmr_sum)
    call pmr_allreduce(world, [integer ::], a(3:2, :), pmr_sum)
    call expect(all(a == numbers), 'no elements')
  end subroutine

  subroutine components()
    type(cell), allocatable, target :: cells(:)
    type(cell), pointer :: others(:)
    real(dp), pointer :: energy(:)
    real(dp) :: sums(3)
    integer :: order(3)
    integer, target :: large
    large = 1000
    allocate (cells(4), others(4), source=cell(3, rank + 1, 3))
    call pmr_allreduce(world, cells%e, others%v(2), op=pmr_sum)
    call pmr_allreduce_array(world, others%e, cells%v(3), op=pmr_sum)
    call pmr_allreduce(world, cells%e, pmr_sum)
    call pmr_allreduce(world, others%e, pmr_max)
    call pmr_allreduce_function(world, cells%id, others%id, add_modulo, context=c_loc(large))
    call pmr_allreduce_function(world, cells%id, op=add_modulo, context=c_loc(large))
    call expect(all(cells%id == 3*ranks .and. is(cells%e, total) .and. is(cells%v(1), 3) .and. is(cells%v(3), total)), &
                'components of an allocatable array')
    call expect(all(others%id == 3*ranks .and. is(others%e, ranks) .and. is(others%v(1), 3) .and. is(others%v(2), total)), &
                'components of a pointer array')

    cells%e = [1, 2, 3, 4]
    energy => cells%e
    call pmr_allreduce(world, energy(2:4), sums, pmr_sum)
    call expect(all(is(sums, ranks*[2, 3, 4])), 'a section of a pointer to a component')
    order = [3, 1, 2]
    call pmr_allreduce(world, sums(order), others(:3)%e, pmr_max)
    call expect(all(is(others(:3)%e, ranks*[4, 2, 3])), 'a vector subscript')
    deallocate (cells, others)
  end subroutine

  subroutine functions()
    type(cell) :: cells(3)
    integer, target :: modulus
    integer :: sums(2)
    cells = cell(1, rank + 1, 0)
    call pmr_allreduce_function(world, cells(::2), join_digits)
    call expect(all(is(cells(::2)%e, sum([(i*10**(ranks - i), i=1, ranks)]))) .and. cells(2)%id == 1, 'rank order')
    modulus = 7
    call pmr_allreduce_function(world, [5, 6], sums, add_modulo, c_loc(modulus))
    call expect(all(sums == modulo(ranks*[5, 6], 7)), 'a context')
  end subroutine

  ! Under -ffpe-trap, none of this may trap in the library, and the traps must be back afterwards.
  subroutine exceptional_values()
    real(dp) :: x(40), nan
    logical(4) :: before(3), after(3)
    nan = transfer(int(z'7FF8000000000000', int64), nan)
    call ieee_get_halting_mode(ieee_usual, before)
    x = huge(x)
    call pmr_allreduce(world, x(1), pmr_sum)
    call pmr_allreduce(world, x(2:), pmr_prod)
    call expect(all(ieee_is_finite(x) .eqv. ranks == 1), 'overflow')
    x = merge(nan, 1.0_dp, rank == ranks - 1)
    call pmr_allreduce(world, x(1), pmr_min)
    call pmr_allreduce(world, x(2:), pmr_max)
    call expect(count(ieee_is_nan(x)) == size(x), 'NaN')
    call ieee_get_halting_mode(ieee_usual, after)
    call expect(count(before .neqv. after) == 0, 'the halting modes stay')
  end subroutine

end program
