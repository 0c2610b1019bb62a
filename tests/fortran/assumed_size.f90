! An assumed-size array is refused, and a section of one works.
program assumed_size
  use checks
  implicit none
  integer, target, asynchronous :: whole(4, 3)

  call begin()
  whole = 1
  call pass_on(whole)
  call expect(all(whole(:, :2) == ranks) .and. all(whole(:, 3) == 1), 'a section of an assumed-size array')
  call passed()

contains

  subroutine pass_on(a)
    integer, target, asynchronous, intent(inout) :: a(4, *)
    type(pmr_connection) :: link
    type(pmr_window) :: window
    call pmr_connect(world, rank, link)
    call pmr_recv_window(link, a, window, stat, errmsg)
    call expect_error(pmr_err_argument, 'assumed size')
    call pmr_allreduce(world, a, pmr_sum, stat, errmsg)
    call expect_error(pmr_err_argument, 'assumed size')
    call pmr_allreduce(world, a(:, 1:2), pmr_sum)
  end subroutine

end program
