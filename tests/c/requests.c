/* Tagged messages that are pending: progress, freeing, timeouts and revocation. */
#include "mail.h"

#include <glob.h>
#include <signal.h>
#include <sys/mman.h>

CASE(tests_and_waits_for_any) {
  pmr_comm *other;
  OK(pmr_split(world, 0, rank, &other));
  unsigned char *buffer = filled(MEDIUM, rank);
  if (rank == 0) {
    int done = 0;
    CHECK(recv_number(1, 0) == 0);
    pmr_request *send;
    OK(pmr_isend(other, buffer, MEDIUM, 1, 1, &send));
    while (!done) OK(pmr_request_test(send, &done, NULL));
    CHECK(recv_number(1, 0) == 1);
    send_number(6, 1, 2);
    send_number(7, 1, 1);
    return;
  }
  long first = 0, second = 0;
  size_t index;
  int done = 1;
  pmr_status status = NO_STATUS;
  pmr_request *requests[] = {irecv(&first, 8, 0, 1), NULL, irecv(&second, 8, 0, 2), NULL};
  OK(pmr_irecv(other, buffer, MEDIUM, 0, 1, &requests[3]));
  OK(pmr_request_test(requests[0], &done, NULL));
  OK(pmr_comm_set_timeout(other, 0.01));
  FAILS(pmr_wait_any(requests, 4, &index, NULL), PMR_ERR_TIMEOUT, "still pending");
  OK(pmr_comm_set_timeout(other, INFINITY));
  CHECK(!done && index == 4);
  send_number(0, 0, 0);
  OK(pmr_wait_any(requests, 4, &index, &status));
  CHECK(index == 3 && !requests[3] && status.bytes == MEDIUM && holds(buffer, MEDIUM, 0));
  send_number(1, 0, 0);
  while (!done) OK(pmr_request_test(requests[0], &done, &status));
  requests[0] = NULL;
  OK(pmr_wait_any(requests, 4, &index, NULL));
  CHECK(index == 2 && first == 7 && second == 6 && status.tag == 1);
}

CASE(a_wait_for_any_starves_no_request) {
  enum { EAGER = 100 };
  long numbers[2];
  size_t index = 0;
  for (int i = 0; i <= EAGER; i++) send_number(i, rank, i == EAGER);
  OK(pmr_probe(world, rank, 1, NULL));
  pmr_request *requests[] = {irecv(&numbers[0], 8, rank, 0), irecv(&numbers[1], 8, rank, 1)};
  OK(pmr_wait_any(requests, 2, &index, NULL));
  CHECK(index == 0);
  requests[0] = irecv(&numbers[0], 8, rank, 0);
  OK(pmr_wait_any(requests, 2, &index, NULL));
  CHECK(index == 1 && numbers[1] == EAGER);
}

/* One send ends while the communicator is being freed, and the other keeps its mailbox alive. */
CASE(requests_go_with_their_communicator) {
  unsigned char *buffer = calloc(PAST_THE_POOL, 1);
  pmr_comm *part;
  pmr_request *requests[3];
  OK(pmr_split(world, 0, rank, &part));
  if (rank == 1) {
    OK(pmr_probe(part, 0, 1, NULL));
    OK(pmr_irecv(part, buffer, MEDIUM, 0, 1, &requests[0]));
    give_sign("matched");
    await_sign("freed");
    finish(requests[0]);
    return;
  }
  OK(pmr_irecv(part, NULL, 0, 1, 0, &requests[0]));
  OK(pmr_isend(part, buffer, PAST_THE_POOL, 1, 0, &requests[1]));
  OK(pmr_isend(part, buffer, MEDIUM, 1, 1, &requests[2]));
  await_sign("matched");
  OK(pmr_comm_free(part));
  for (int i = 0; i < 3; i++) FAILS(pmr_request_wait(requests[i], NULL), PMR_ERR_HANDLE, "freed");
  give_sign("freed");
}

CASE(requests_complete_while_their_owner_is_away) {
  enum { MANY = 3000 };
  static long numbers[MANY];
  static pmr_request *requests[MANY + 1];
  unsigned char *buffer = malloc(PAST_THE_POOL);
  for (int turn = 0; turn < 4; turn++) {
    int away = turn % 2, computes = turn < 2;
    char sign[] = "done in turn 0";
    sign[13] += (char)turn;
    fill(buffer, PAST_THE_POOL, rank == 0 ? turn + 1 : 0);
    for (int i = 0; i < MANY; i++) {
      numbers[i] = rank == 0 ? i : -1;
      requests[i] = rank == 0 ? isend(&numbers[i], 8, 1, 1) : irecv(&numbers[i], 8, 0, 1);
    }
    requests[MANY] = rank == 0 ? isend(buffer, PAST_THE_POOL, 1, 1) : irecv(buffer, PAST_THE_POOL, PMR_ANY_SOURCE, 1);
    if (rank == away && computes) await_sign(sign);
    if (rank == away && !computes) OK(pmr_barrier(world));
    for (int i = 0; i <= MANY; i++) finish(requests[i]);
    if (rank != away && computes) give_sign(sign);
    if (rank != away && !computes) OK(pmr_barrier(world));
    CHECK(holds(buffer, PAST_THE_POOL, turn + 1) && numbers[MANY - 1] == MANY - 1);
  }
}

CASE(freed_requests_let_go) {
  long untouched = -1;
  if (rank == 1) OK(pmr_request_free(irecv(&untouched, 8, 0, 1)));
  OK(pmr_barrier(world));
  for (int i = 0; rank == 0 && i <= LENGTHS; i++) {
    size_t bytes = i < LENGTHS ? lengths[i] : PAST_THE_POOL;
    unsigned char *buffer = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pmr_request *send = isend(fill(buffer, bytes, i), bytes, 1, 1);
    OK(pmr_request_free(send));
    FAILS(pmr_request_free(send), PMR_ERR_HANDLE, "freed");
    munmap(buffer, bytes + 1);
  }
  OK(pmr_barrier(world));
  if (rank == 0) return;
  for (int i = 0; i < LENGTHS; i++) expect(lengths[i], i, 0, 1);
  OK(pmr_probe(world, 0, 1, NULL));
  unsigned char *buffer = mmap(NULL, PAST_THE_POOL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(pmr_request_free(irecv(buffer, PAST_THE_POOL, 0, 1))); /* it has matched, and its payload has yet to move */
  munmap(buffer, PAST_THE_POOL);
  int found = 0;
  OK(pmr_iprobe(world, 0, 1, &found, NULL));
  if (found) expect(PAST_THE_POOL, LENGTHS, 0, 1); /* else the helper was quick enough to complete it */
  CHECK(untouched == -1);
}

static int asked;
static void *begin(void) { return &asked; }
static int third_time(void *token) { return ++*(int *)token % 3 == 0; }
static void end(void *token) { (void)token; }

CASE(timeouts_and_interrupts_lose_nothing) {
  unsigned char *buffer = filled(PAST_THE_POOL, rank);
  for (int hooked = 0; hooked < 2; hooked++) {
    int code = hooked ? PMR_ERR_INTERRUPTED : PMR_ERR_TIMEOUT;
    long number = -1, unwritten = -1;
    pmr_request *pending = irecv(&number, 8, 1 - rank, 3);
    if (hooked) OK(pmr_set_wait_hooks(&(pmr_wait_hooks){sizeof(pmr_wait_hooks), begin, third_time, end}));
    OK(pmr_comm_set_timeout(world, hooked ? INFINITY : 0.02));
    FAILS(pmr_recv(world, &unwritten, 8, 1 - rank, 2, NULL), code, "with tag 2 (up to 8 bytes");
    CHECK(strstr(pmr_error_message(), "(up to 8 bytes); none was taken") ||
          strstr(pmr_error_message(), " is waiting to be received); none was taken"));
    FAILS(pmr_probe(world, PMR_ANY_SOURCE, 2, NULL), code, "a message from any rank with tag 2");
    FAILS(pmr_request_wait(pending, NULL), code, "can be waited for again");
    FAILS(pmr_send(world, fill(buffer, PAST_THE_POOL, rank), PAST_THE_POOL, 1 - rank, 1), code, "will still be delivered");
    memset(buffer, 0, PAST_THE_POOL);
    OK(pmr_set_wait_hooks(NULL));
    OK(pmr_comm_set_timeout(world, INFINITY));
    OK(pmr_barrier(world));
    send_number(2, 1 - rank, 2);
    send_number(3, 1 - rank, 3);
    expect(PAST_THE_POOL, 1 - rank, 1 - rank, PMR_ANY_TAG);
    finish(pending);
    CHECK(recv_number(1 - rank, 2) == 2 && number == 3 && unwritten == -1);
    OK(pmr_barrier(world));
  }
}

static int all_threads_are_stopped(pid_t process) {
  char pattern[64], state = 'T';
  glob_t threads;
  snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", (int)process);
  CHECK(glob(pattern, 0, NULL, &threads) == 0);
  for (size_t i = 0; i < threads.gl_pathc && state == 'T'; i++) {
    FILE *stat = fopen(threads.gl_pathv[i], "r");
    CHECK(stat && fscanf(stat, "%*d (%*[^)]) %c", &state) == 1);
    fclose(stat);
  }
  globfree(&threads);
  return state == 'T';
}

CASE(a_receive_from_a_stopped_sender_times_out) {
  unsigned char *buffer = filled(LONG, rank);
  if (rank == 0) {
    send_number(1, 1, 1);
    pmr_request *send = isend(buffer, LONG, 1, 2);
    send_number(getpid(), 1, 3);
    send_number(4, 1, 4);
    CHECK(recv_number(1, 0) == 0);
    finish(send);
    return;
  }
  pid_t sender = (pid_t)recv_number(0, 3);
  OK(pmr_probe(world, 0, 4, NULL));
  kill(sender, SIGSTOP);
  while (!all_threads_are_stopped(sender)) usleep(500);
  OK(pmr_comm_set_timeout(world, 0.02));
  FAILS(pmr_recv(world, buffer, LONG, 0, 2, NULL), PMR_ERR_TIMEOUT, "none was taken");
  OK(pmr_comm_set_timeout(world, INFINITY));
  fill(buffer, LONG, 9);
  kill(sender, SIGCONT);
  CHECK(recv_number(0, PMR_ANY_TAG) == 1);
  expect(LONG, 0, 0, PMR_ANY_TAG);
  CHECK(recv_number(0, PMR_ANY_TAG) == 4 && holds(buffer, LONG, 9));
  send_number(0, 0, 0);
}

CASE(revocation_ends_pending_calls) {
  unsigned char *buffer = filled(PAST_THE_POOL, 0);
  pmr_request *receive = irecv(buffer, 1, 1 - rank, 1), *send = isend(buffer, PAST_THE_POOL, 1 - rank, 2);
  if (rank == 1) send_number(0, 0, 0);
  if (rank == 0) {
    CHECK(recv_number(1, 0) == 0);
    OK(pmr_comm_set_timeout(world, 0.02));
    FAILS(pmr_barrier(world), PMR_ERR_TIMEOUT, "in a barrier");
  }
  FAILS(pmr_recv(world, buffer, 1, PMR_ANY_SOURCE, 1, NULL), PMR_ERR_REVOKED, "revoked");
  FAILS(pmr_request_wait(receive, NULL), PMR_ERR_REVOKED, "revoked");
  FAILS(pmr_request_wait(send, NULL), PMR_ERR_REVOKED, "revoked");
  FAILS(pmr_request_free(send), PMR_ERR_HANDLE, "has ended");
  FAILS(pmr_send(world, buffer, 1, 1 - rank, 1), PMR_ERR_REVOKED, "revoked");
}
