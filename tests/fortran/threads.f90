! OpenMP threads use different connections at once, and each has its own last error.
program threads
  use omp_lib
  use checks
  implicit none
  integer :: finished

  call begin()
  finished = 0
  !$omp parallel num_threads(3) reduction(+:finished)
  call converse(int(omp_get_thread_num()))
  finished = 1
  !$omp end parallel
  call pmr_allreduce(world, finished, pmr_sum)
  call expect(finished == 6, 'three threads on each of two ranks')
  call passed()

contains

  subroutine converse(thread)
    integer, intent(in) :: thread
    integer, target, asynchronous :: out(2, 50), in(50)
    type(pmr_connection) :: link
    type(pmr_window) :: s, r
    type(pmr_exchange) :: swap
    character(100) :: message
    integer :: round, code
    call pmr_connect(world, 1 - rank, link, send_id=thread, recv_id=thread)
    call pmr_send_window(link, out(1, :), s)
    call pmr_recv_window(link, in, r)
    call pmr_exchange_create([r, s], swap)
    do round = 1, 300
      out(1, :) = 100*round + 10*thread + rank
      if (mod(round, 2) == 0) call pmr_exchange_run(swap)
      if (mod(round, 2) == 1) call move(s, r)
      call expect(all(in == 100*round + 10*thread + 1 - rank), "this thread's message")
    end do
    call pmr_window_post_bytes(s, -10**thread, code, message)
    !$omp barrier
    call expect(index(message, '-1'//repeat('0', thread)//',') > 0 .and. message == pmr_error_message(), "this thread's error")
    call pmr_connection_free(link)
  end subroutine

end program
