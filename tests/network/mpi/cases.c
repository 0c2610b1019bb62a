/* The mpi provider beside the program's own use of MPI, which goes past watch.c by PMPI. */
#include "../../c/check.h"

#include <pmr_mpi.h>
#include <pthread.h>

enum { LONG = 3 << 20, UNDER_WAY = 100000 /* more than MPI sends eagerly, and less than pmr does */ };

static int thread_level(void) {
  int level;
  MPI_Query_thread(&level);
  return level;
}

static void sum_ranks(pmr_comm *comm) {
  int one = 1;
  OK(pmr_allreduce(comm, &one, &one, 1, PMR_INT32, PMR_SUM));
  CHECK(one == pmr_size(comm));
}

/* Ranks 0 and 1 meet, and the others get the null rank. */
static pmr_connection *pair_up(int id) { return connect_to(rank < 2 ? 1 - rank : PMR_NULL_RANK, id); }

CASE(providers) {
  const int peers[] = {PMR_NULL_RANK, rank, (rank + 1) % size};
  const char *wanted[] = {"null", "self", "mpi"}, *name;
  for (int i = 0; i < 3; i++) {
    OK(pmr_connection_provider(connect_to(peers[i], 0), &name));
    CHECK(strcmp(name, wanted[i]) == 0);
  }
}

CASE(the_programs_messages_stay_apart) {
  int token = 0, mine = 77;
  MPI_Request stray;
  PMPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &stray);
  if (rank < 2) swap_and_check(pair_up(0), LONG, 2);
  sum_ranks(world);
  PMPI_Send(&mine, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD);
  PMPI_Wait(&stray, MPI_STATUS_IGNORE);
  CHECK(token == 77);
}

CASE(parts_of_the_world) {
  MPI_Comm reversed_part;
  pmr_comm *part, *alone;
  int wanted, sum;
  PMPI_Comm_split(MPI_COMM_WORLD, rank == 1, -rank, &reversed_part);
  PMPI_Allreduce(&rank, &wanted, 1, MPI_INT, MPI_SUM, reversed_part);
  OK(pmr_comm_from_mpi(reversed_part, &part));
  OK(pmr_comm_from_mpi(MPI_COMM_SELF, &alone));
  PMPI_Comm_free(&reversed_part);
  for (int round = 0; round < 10; round++) {
    OK(pmr_allreduce(part, &rank, &sum, 1, PMR_INT32, PMR_SUM));
    CHECK(sum == wanted);
    sum_ranks(world);
    sum_ranks(alone);
  }
}

/* Each round leaves a message that nobody receives, and then lets the program have the next context. */
BARE_CASE(a_reused_context_is_clean) {
  static unsigned char unwanted[UNDER_WAY];
  for (int round = 0; round < 20; round++) {
    MPI_Comm own;
    int token = -1;
    join();
    sum_ranks(world);
    if (rank == round % size) OK(pmr_window_post(sender(connect_to((rank + 1) % size, 0), unwanted, round % 2 ? 8 : UNDER_WAY)));
    OK(pmr_comm_free(world));
    PMPI_Comm_dup(MPI_COMM_WORLD, &own);
    PMPI_Sendrecv(&round, 1, MPI_INT, (rank + 1) % size, 0, &token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, own, MPI_STATUS_IGNORE);
    CHECK(token == round);
    PMPI_Comm_free(&own);
  }
  OK(pmr_finalize());
}

/* Rank 1 connects only after rank 0 has finalized. */
BARE_CASE(finalize_and_a_barrier_in_either_order) {
  unsigned char *data = filled(LONG, rank);
  join();
  sum_ranks(world);
  if (rank == 0) {
    OK(pmr_window_post(sender(pair_up(0), data, LONG)));
    OK(pmr_finalize());
  }
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    complete(receiver(pair_up(0), data, LONG));
    CHECK(holds(data, LONG, 0));
  }
  OK(pmr_finalize());
  free(data);
}

CASE(a_rank_that_has_ended_is_not_awaited) {
  int value;
  if (rank == 0) return;
  pmr_window *never = receiver(connect_to(0, 0), &value, sizeof value);
  OK(pmr_window_post(never));
  FAILS(pmr_window_wait(never), PMR_ERR_PEER_FAILED, "rank 0");
}

/* The sleeper calls neither pmr nor MPI until the other rank makes a file. */
static void transfer_past(int sleeper, size_t bytes, const char *file) {
  unsigned char *data = filled(bytes, rank);
  pmr_window *window = rank == 0 ? sender(pair_up(0), data, bytes) : receiver(pair_up(0), data, bytes);
  OK(pmr_window_post(window));
  while (rank == sleeper && access(file, F_OK) != 0) usleep(1000);
  OK(pmr_window_wait(window));
  CHECK(holds(data, bytes, 0));
  if (rank != sleeper) fclose(fopen(file, "w"));
  free(data);
}

CASE(a_transfer_completes_while_its_owner_sleeps) {
  transfer_past(0, UNDER_WAY, "short send");
  transfer_past(0, LONG, "long send");
  transfer_past(1, LONG, "long receive");
}

/* The helper has work, and time to look at it more than once. */
CASE(a_transfer_outlasts_a_nap) {
  unsigned char *data = filled(LONG, rank);
  pmr_connection *link = pair_up(0);
  pmr_window *window = rank == 0 ? sender(link, data, LONG) : receiver(link, data, LONG);
  OK(pmr_window_post(window));
  usleep(250000);
  OK(pmr_window_wait(window));
  CHECK(rank > 1 || holds(data, LONG, 0));
  free(data);
}

static void *sum_often(void *comm) {
  for (int round = 0; round < 100; round++) sum_ranks(comm);
  OK(pmr_comm_free(comm));
  return NULL;
}

static void *be_refused(void *window) {
  pmr_connection *link;
  FAILS(pmr_connect(world, (rank + 1) % size, 1, 1, &link), PMR_ERR_STATE, "thread");
  FAILS(pmr_window_post(window) ?: pmr_window_wait(window), PMR_ERR_STATE, "thread");
  FAILS(pmr_barrier(world), PMR_ERR_STATE, "thread");
  return NULL;
}

CASE(other_threads) {
  pthread_t threads[2];
  pmr_comm *comms[2];
  if (thread_level() <= MPI_THREAD_FUNNELED) {
    pthread_create(threads, NULL, be_refused, sender(connect_to((rank + 1) % size, 0), &rank, sizeof rank));
    pthread_join(threads[0], NULL);
    PMPI_Barrier(MPI_COMM_WORLD);
  } else {
    for (int i = 0; i < 2; i++) OK(pmr_comm_from_mpi(MPI_COMM_WORLD, &comms[i]));
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, sum_often, comms[i]);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  }
  sum_ranks(world);
}

/* Rank 0 has a send under way, and the others a receive that nothing matches. One handle is freed already. */
BARE_CASE(mpi_finalize_comes_first) {
  static unsigned char data[LONG], never[8];
  pmr_comm *freed;
  join();
  OK(pmr_comm_from_mpi(MPI_COMM_WORLD, &freed));
  OK(pmr_comm_free(freed));
  pmr_connection *link = pair_up(0);
  if (rank == 0) OK(pmr_window_post(sender(link, fill(data, LONG, 5), LONG)));
  if (rank > 0) OK(pmr_window_post(receiver(connect_to(0, 1), never, sizeof never)));
  if (rank == 1) {
    complete(receiver(link, data, LONG));
    CHECK(holds(data, LONG, 5));
  }
  MPI_Finalize();
  usleep(250000); /* for the helper to look */
  CHECK(pmr_barrier(world) == PMR_ERR_HANDLE);
}

CASE(a_failing_send) {
  static unsigned char data[LONG];
  pmr_connection *link = pair_up(0);
  pmr_window *window = rank == 0 ? sender(link, data, LONG) : receiver(link, data, LONG);
  CHECK((pmr_window_post(window) ?: pmr_window_wait(window)) != PMR_SUCCESS);
  printf("%s\n", pmr_error_message());
  fflush(stdout);
}
