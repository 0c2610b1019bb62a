/* Tagged messages of ranks that end or die. */
#include "mail.h"

CASE(unreceived_messages_do_not_block_finalize) {
  unsigned char *buffer = calloc(PAST_THE_POOL, 1);
  pmr_comm *part;
  pmr_request *request;
  OK(pmr_split(world, 0, rank, &part));
  OK(pmr_isend(part, buffer, PAST_THE_POOL, (rank + 1) % size, 0, &request));
  if (rank == 0) OK(pmr_comm_free(part)); /* it awaits no receive, or the barrier would hang */
  OK(pmr_barrier(world));
  isend(buffer, PAST_THE_POOL, (rank + 1) % size, 0);
  isend(buffer, PAST_THE_POOL, rank, 0);
  for (int i = 0; i < 3000; i++) isend(buffer, 10000, (rank + 1) % size, 0);
  OK(pmr_finalize());
  char line[512];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) CHECK(!strstr(line, "pmr-ring"));
}

CASE(what_was_sent_before_an_exit_is_delivered) {
  if (rank != 0) {
    for (int i = 0; i < LENGTHS; i++) isend(filled(lengths[i], i), lengths[i], 0, i);
    isend(filled(PAST_THE_POOL, rank), PAST_THE_POOL, 0, LENGTHS);
    if (rank == 2) exit(256); /* the system keeps 8 bits, so this is a clean exit too */
    return;
  }
  char byte;
  int found = 1, failed[4];
  FAILS(pmr_recv(world, &byte, 1, PMR_ANY_SOURCE, 99, NULL), PMR_ERR_PEER_FAILED, "every other rank has ended");
  CHECK(pmr_error_ranks(failed, 4) == (size_t)size - 1);
  for (int other = 1; other < size; other++) {
    FAILS(pmr_probe(world, other, 99, NULL), PMR_ERR_PEER_FAILED, "ended or closed");
    expect(PAST_THE_POOL, other, other, LENGTHS);
    for (int i = 0; i < LENGTHS; i++) expect(lengths[i], i, other, PMR_ANY_TAG);
    FAILS(pmr_recv(world, &byte, 1, other, PMR_ANY_TAG, NULL), PMR_ERR_PEER_FAILED, "cannot come");
    CHECK(pmr_error_ranks(failed, 4) == 1 && failed[0] == other);
  }
  OK(pmr_iprobe(world, PMR_ANY_SOURCE, PMR_ANY_TAG, &found, NULL));
  CHECK(!found);
}

/* Rank 1 sends and is gone before rank 0 looks; the others never send. */
CASE(ranks_that_ended_before_any_contact) {
  if (rank == 1) {
    send_number(42, 0, 1);
    OK(pmr_finalize());
    give_sign("ended");
  }
  if (rank != 0) return;
  await_sign("ended");
  CHECK(recv_number(PMR_ANY_SOURCE, PMR_ANY_TAG) == 42);
  int done = 0, status = PMR_SUCCESS;
  pmr_request *receive = irecv(NULL, 0, PMR_ANY_SOURCE, 1);
  while (!done) status = pmr_request_test(receive, &done, NULL);
  FAILS(status, PMR_ERR_PEER_FAILED, "every other rank has ended");
}

CASE(messages_of_a_dead_rank) {
  unsigned char *buffer = filled(PAST_THE_POOL, 0);
  if (rank == 1) {
    isend(buffer, PAST_THE_POOL, 0, 2);
    send_number(42, 0, 1);
    CHECK(recv_number(0, 0) == 0);
    _exit(0); /* so that the launcher lets the other go on */
  }
  pmr_request *send = isend(buffer, PAST_THE_POOL, 1, 5);
  OK(pmr_probe(world, 1, 1, NULL));
  send_number(0, 1, 0);
  FAILS(pmr_request_wait(send, NULL), PMR_ERR_PEER_FAILED, "a send to rank 1 with tag 5 cannot complete, because that rank died");
  CHECK(recv_number(1, 1) == 42);
  FAILS(pmr_recv(world, buffer, PAST_THE_POOL, 1, 2, NULL), PMR_ERR_PEER_FAILED, "died");
  FAILS(pmr_recv(world, buffer, 1, 1, PMR_ANY_TAG, NULL), PMR_ERR_PEER_FAILED, "died");
  FAILS(pmr_send(world, buffer, 1, 1, 0), PMR_ERR_PEER_FAILED, "died");
}
