! Windows and exchanges round a ring of any size.
program windows
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real128
  use checks
  implicit none
  type(pmr_connection) :: next, back
  type(pmr_window) :: s, r
  integer :: previous, i

  call begin()
  call connect_ring(next, back, previous)
  call components()
  call components_of_dynamic_arrays()
  call read_only_source()
  call forms_of_connect()
  call every_second_row()
  call element_order()
  call untyped_elements()
  call element_sizes()
  call empty_arrays()
  call prefixes_and_tests()
  call own_buffers()
  call exchanges()
  call large_shared_arrays()
  call null_rank_and_providers()
  call pmr_barrier(world)
  call passed()

contains

  subroutine components()
    type(cell), target, asynchronous :: cells(6), ghosts(6)
    complex(dp), target, asynchronous :: z(6)
    real(dp), pointer, asynchronous :: energy(:)
    integer :: round
    cells = cell(-1, -1, -1)
    ghosts = cell(-2, -2, -2)
    call pmr_send_window(next, cells%e, s)
    call pmr_recv_window(back, ghosts%v(2), r)
    do round = 1, 2
      cells%e = [(1000*round + 10*rank + i, i=1, 6)]
      call move(s, r)
      call expect(all(is(ghosts%v(2), [(1000*round + 10*previous + i, i=1, 6)])), 'cells%e is the array itself')
    end do
    call expect(all(ghosts%id == -2 .and. is(ghosts%e, -2) .and. is(ghosts%v(1), -2) .and. is(ghosts%v(3), -2)), &
                'the other components stay')

    energy => cells%e
    z = (7, 0)
    call pmr_send_window(next, energy, s)
    call pmr_recv_window(back, z%im, r)
    cells%e = [(10*rank + i, i=1, 6)]
    call move(s, r)
    call expect(all(is(z%im, [(10*previous + i, i=1, 6)]) .and. is(z%re, 7)), 'a pointer to a component, into z%im')

    ! gfortran miscomputes the address of energy(2:4), so the manual says to write this.
    call pmr_send_window(next, cells(2:4)%e, s)
    call move(s, r)
    call expect(all(is(z(:3)%im, [(10*previous + i, i=2, 4)])), 'a component of a section')
  end subroutine

  ! Without the (:), gfortran would move the base addresses of these arrays.
  subroutine components_of_dynamic_arrays()
    type :: mesh
      type(cell), allocatable :: cells(:, :)
      complex(dp), allocatable :: z(:)
    end type
    type(cell), allocatable, target, asynchronous :: cells(:)
    type(cell), pointer, asynchronous :: ghosts(:)
    type(mesh), target, asynchronous :: grid
    complex(dp), pointer, asynchronous :: z(:)
    integer :: round
    allocate (cells(0:5), ghosts(6), grid%cells(2, 3), source=cell(-1, -1, -1))
    do round = 1, 2
      call pmr_send_window(next, cells(:)%e, s)
      call pmr_recv_window(back, ghosts(:)%v(2), r)
      cells%e = [(1000*round + 10*rank + i, i=1, 6)]
      call move(s, r)
      call expect(all(is(ghosts%v(2), [(1000*round + 10*previous + i, i=1, 6)])), 'allocatable into pointer')
      call pmr_recv_window(back, grid%cells(:, :)%e, r)
      call move(s, r)
      call expect(all(is([grid%cells%e], [(1000*round + 10*previous + i, i=1, 6)])), 'an allocatable component')
    end do
    call send_energy(cells)
    cells%e = 8
    call move(s, r)
    call expect(all(is(grid%cells%e, 8)), 'a component of an assumed-shape dummy')
    allocate (grid%z(6), source=(7.0_dp, 0.0_dp))
    z => grid%z
    call pmr_recv_window(back, z(:)%im, r)
    call move(s, r)
    call expect(all(is(real(grid%z), 7) .and. is(aimag(grid%z), 8)), 'imaginary parts, through a pointer')
    call expect(all(cells%id == -1 .and. ghosts%id == -1 .and. [grid%cells%id] == -1), 'the arrays stay where they are')
    deallocate (cells, ghosts, grid%cells, grid%z)
  end subroutine

  subroutine send_energy(cells)
    type(cell), target, asynchronous, intent(inout) :: cells(:)
    call pmr_send_window(next, cells%e, s)
  end subroutine

  subroutine read_only_source()
    integer, target, asynchronous :: a(6), b(3)
    call send_read_only(a(::2))
    call pmr_recv_window(back, b, r)
    a = [(10*rank + i, i=1, 6)]
    call move(s, r)
    call expect(all(b == 10*previous + [1, 3, 5]), 'an intent(in) array, through a pointer')
  end subroutine

  subroutine send_read_only(a)
    integer, target, asynchronous, intent(in) :: a(:)
    integer, pointer, asynchronous :: p(:)
    p => a
    call pmr_send_window(next, p, s)
  end subroutine

  subroutine forms_of_connect()
    type(pmr_connection) :: from, to
    integer, target, asynchronous :: sent, got
    call pmr_connect(world, rank, from, send_id=7)
    call pmr_connect(world, rank, to, recv_id=7, stat=stat)
    call pmr_send_window(from, sent, s)
    call pmr_recv_window(to, got, r)
    sent = 41
    call move(s, r)
    call expect(got == 41 .and. stat == pmr_success, 'one id by keyword')
    stat = -1
    call pmr_connect(world, rank, from, 8, 9, stat)
    call pmr_connect(world, rank, to, 9, recv_id=8)
    call pmr_send_window(from, sent, s)
    call pmr_recv_window(to, got, r)
    sent = 42
    call move(s, r)
    call expect(got == 42 .and. stat == pmr_success, 'ids by position')
  end subroutine

  subroutine every_second_row()
    real(dp), target, asynchronous :: a(20, 3), b(20, 3)
    integer :: round, numbers(20, 3)
    numbers = reshape([(i, i=1, 60)], [20, 3])
    b = -1
    call pmr_send_window(next, a(1::2, :), s)
    call pmr_recv_window(back, b(2::2, :), r)
    do round = 1, 2
      a = numbers + 100*rank + 1000*round
      call move(s, r)
      call expect(all(is(b(2::2, :), numbers(1::2, :) + 100*previous + 1000*round)), 'every second row')
      call expect(all(is(b(1::2, :), -1)), 'the rows between stay')
    end do
  end subroutine

  subroutine element_order()
    integer, target, asynchronous :: a(2, 3, 4), flat(24), b(4, 6), one, other
    a = reshape([(i, i=1, 24)], shape(a))
    call pmr_recv_window_array(back, flat, r)
    call pmr_send_window_array(next, a, s)
    call move(s, r)
    call expect(all(flat == [(i, i=1, 24)]), 'array element order')
    call pmr_send_window(next, a(2:1:-1, :, 4:1:-1), s)
    call move(s, r)
    call expect(all(flat == [a(2:1:-1, :, 4:1:-1)]), 'negative strides in a send')
    call pmr_send_window(next, a, s)
    call pmr_recv_window(back, b(4:1:-1, 6:1:-1), r)
    call move(s, r)
    call expect(all([b] == [(i, i=24, 1, -1)]), 'negative strides in a receive')
    one = rank
    call pmr_send_window(next, one, s)
    call pmr_recv_window(back, other, r)
    call move(s, r)
    call expect(other == previous, 'a scalar')
  end subroutine

  subroutine untyped_elements()
    type(cell), target, asynchronous :: cells(4), ghosts(2)
    character(5), target, asynchronous :: word, words(3)
    real(real128), target, asynchronous :: quad(2)
    logical, target, asynchronous :: flags(4)
    cells = [(cell(i, rank, i), i=1, 4)]
    call pmr_send_window(next, cells(2::2), s)
    call pmr_recv_window(back, ghosts, r)
    call move(s, r)
    call expect(all(ghosts%id == [2, 4] .and. is(ghosts%e, previous)), 'a derived type')
    word = 'hello'
    words = 'xxxxx'
    call pmr_send_window(next, word, s)
    call pmr_recv_window(back, words(2), r)
    call move(s, r)
    call expect(all(words == ['xxxxx', 'hello', 'xxxxx']), 'a string')
    quad = [1 + epsilon(quad), 0.0_real128]
    call pmr_send_window(next, quad(1), s)
    call pmr_recv_window(back, quad(2), r)
    call move(s, r)
    call expect(quad(2) > 1, 'real(16)')
    flags = [.true., .false., .false., .true.]
    call pmr_send_window(next, flags(1:2), s)
    call pmr_recv_window(back, flags(3:4), r)
    call move(s, r)
    call expect(flags(3) .and. .not. flags(4), 'logicals')
  end subroutine

  subroutine element_sizes()
    real(dp), target, asynchronous :: doubles(2)
    real(real128), target, asynchronous :: quads(4)
    type(cell), target, asynchronous :: one_cell
    character(2), target, asynchronous :: pairs(5)
    character(3), target, asynchronous :: triples(2)
    character(8), target, asynchronous :: text(2)
    doubles = 1; quads = 5; one_cell = cell(1, 1, 1)
    call pmr_recv_window(back, quads, r)
    call pmr_send_window(next, doubles, s)
    call expect_refusal()
    call pmr_send_window(next, one_cell, s)
    call expect_refusal()
    call expect(all(quads >= 5 .and. quads <= 5), 'a refused message writes nothing')

    pairs = ['ab', '--', 'cd', '--', 'ef']
    call pmr_send_window(next, pairs(::2), s)
    call pmr_recv_window(back, triples, r)
    call move(s, r)
    call expect(all(triples == ['abc', 'def']), 'strings of another length')
    call pmr_send_window(next, doubles, s)
    call pmr_recv_window(back, text, r)
    call move(s, r)
    call expect(all(is(transfer(text, doubles), 1)), 'strings are plain bytes')
  end subroutine

  subroutine expect_refusal()
    call pmr_window_post(r)
    call pmr_window_post(s)
    call pmr_window_wait(s)
    call pmr_window_wait(r, stat, errmsg)
    call expect_error(pmr_err_mismatch, '16')
  end subroutine

  subroutine empty_arrays()
    real(dp), target, asynchronous :: a(4, 3)
    character(3), target, asynchronous :: words(4)
    integer :: upper, bytes
    a = 5
    words = 'abc'
    call pmr_recv_window(back, a, r)
    do upper = 2, -1, -1
      call pmr_send_window(next, a(3:upper, :), s)
      call move(s, r)
      call pmr_window_received(r, bytes)
      call expect(bytes == 0, 'an empty section')
    end do
    call pmr_send_window(next, words(:) (2:ranks - ranks + 1), s)
    call move(s, r)
    call pmr_window_received(r, bytes)
    call expect(bytes == 0 .and. all(is(a, 5)), 'empty strings')
    call pmr_recv_window(back, a(:, 2:1), r)
    call move(s, r)
  end subroutine

  subroutine prefixes_and_tests()
    real(dp), target, asynchronous :: a(10), b(10)
    integer(c_int32_t) :: bytes
    integer(int64) :: long_bytes
    logical :: done
    a = [(i, i=1, 10)]
    b = 0
    call pmr_send_window(next, a(::2), s)
    call pmr_recv_window(back, b, r)
    call pmr_window_post(r)
    call pmr_window_test(r, done)
    call expect(.not. done, 'nothing has been sent')
    call pmr_barrier(world)
    call pmr_window_post_bytes(s, 16_c_int32_t)
    do while (.not. done)
      call pmr_window_test(r, done)
    end do
    call pmr_window_wait(s)
    call pmr_window_received(r, bytes)
    call expect(bytes == 16 .and. all(is(b(:3), [1, 3, 0])), 'a prefix')
    call pmr_window_post(r)
    call pmr_window_post_bytes(s, 24_int64)
    call pmr_window_wait(r)
    call pmr_window_wait(s)
    call pmr_window_received(r, long_bytes)
    call expect(long_bytes == 24 .and. all(is(b(:4), [1, 3, 5, 0])), 'a prefix, counted in 64 bits')
    call pmr_window_free(s)
    call pmr_window_free(r)
  end subroutine

  subroutine own_buffers()
    real(real32), pointer, asynchronous :: out(:), in(:), raw(:)
    type(c_ptr) :: address
    integer(int64) :: bytes
    call pmr_send_window_alloc(next, 5, out, s)
    call pmr_recv_window_alloc(back, 6_int64, in, r)
    call expect(size(out) == 5 .and. size(in) == 6 .and. all(nint(in) == 0), 'zeroed buffers')
    out = real(rank + 1, real32)
    call move(s, r)
    call expect(all(nint(in(:5)) == previous + 1) .and. nint(in(6)) == 0, 'buffers of their own')
    call pmr_window_free(r)
    call pmr_recv_window_alloc(back, 5, pmr_float32, r)
    call pmr_window_buffer(r, address, bytes)
    call c_f_pointer(address, raw, [5])
    call move(s, r)
    call expect(bytes == 20 .and. all(nint(raw) == previous + 1), 'a buffer of a named type')
    call pmr_send_window_alloc(next, 0, out, s)
    call expect(size(out) == 0, 'an empty buffer')
  end subroutine

  subroutine exchanges()
    integer, target, asynchronous :: u(0:3)
    type(pmr_window) :: list(8)
    type(pmr_exchange) :: halo
    integer :: round
    logical :: done
    call pmr_recv_window(back, u(0), list(1))
    call pmr_recv_window(next, u(3), list(3))
    call pmr_send_window(back, u(1), list(5))
    call pmr_send_window(next, u(2), list(7))
    call pmr_exchange_create(list(::2), halo)
    do round = 1, 30
      u(1:2) = 100*round + 2*rank + [0, 1]
      if (mod(round, 3) == 0) then
        call pmr_exchange_run(halo)
      else
        call pmr_exchange_start(halo)
        done = .false.
        do while (mod(round, 3) == 1 .and. .not. done)
          call pmr_exchange_test(halo, done)
        end do
        call pmr_exchange_wait(halo)
      end if
      call expect(u(0) == 100*round + 2*previous + 1 .and. u(3) == 100*round + 2*mod(rank + 1, ranks), 'a halo')
    end do
    call pmr_exchange_free(halo)
    call pmr_exchange_create(list(1:0), halo)
    call pmr_exchange_run(halo)
  end subroutine

  subroutine large_shared_arrays()
    real(dp), pointer, asynchronous :: a(:, :)
    a => null()
    call pmr_alloc(a, [1, 0], [200000, 1])
    a(:, 0) = [(i + rank, i=1, size(a, 1))]
    call pmr_send_window(next, a(:, 0), s)
    call pmr_recv_window(back, a(:, 1), r)
    call move(s, r)
    call expect(all(is(a(:, 1) - a(:, 0), previous - rank)), 'pmr_alloc memory')
    call pmr_free(a)
  end subroutine

  subroutine null_rank_and_providers()
    type(pmr_connection) :: nobody
    integer, target, asynchronous :: x(2)
    character(:), allocatable :: name
    character(8) :: forced
    x = [1, 2]
    call pmr_connect(world, pmr_null_rank, nobody)
    call pmr_send_window(nobody, x(1), s)
    call pmr_recv_window(nobody, x(2), r)
    call move(s, r)
    call expect(x(2) == 2, 'the null rank moves nothing')
    call pmr_connection_provider(nobody, name)
    call expect(name == 'null' .and. len(name) == 4, 'the null provider')
    call pmr_connection_provider(next, name)
    call get_environment_variable('PMR_PROVIDER', forced)
    if (forced == '') forced = 'shm'
    call expect(name == merge(forced, 'self    ', ranks > 1), 'the provider')
    call pmr_connection_free(nobody)
  end subroutine

end program
