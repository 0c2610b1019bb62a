/* Two-sided calls that meet a death, a revocation or a timeout. The launcher lets survivors go on. */
#include "fates.h"
#include "waiting_calls.h"

#include <pthread.h>
#include <signal.h>

/* The job outlives a rank that crashes or fails a check, so its status proves nothing. */
static void say_passed(int status, void *unused) {
  (void)unused;
  if (status == 0) puts("passed");
}

__attribute__((constructor)) static void watch_exit(void) { on_exit(say_passed, NULL); }

/* The last failure's ranks are these digits. */
static int names(const char *digits) {
  int ranks[MAX_RANKS];
  size_t count = pmr_error_ranks(ranks, MAX_RANKS);
  for (size_t i = 0; i < count && count == strlen(digits); i++)
    if (ranks[i] != digits[i] - '0') return 0;
  return count == strlen(digits);
}

/* The ranks below count meet, so that none is missed for having ended. */
static void meet(int count, const char *place) {
  char sign[64];
  for (int r = -1; r < count; r++) {
    snprintf(sign, sizeof sign, "%s %d", place, r < 0 ? rank : r);
    (r < 0 ? give_sign : await_sign)(sign);
  }
}

/* The last rank dies once the others are through a barrier. */
static void lose_last_rank(void) {
  OK(pmr_barrier(world));
  meet(size, "before");
  if (rank == size - 1) raise(SIGKILL);
}

static int expected_code;
static const char *expected_words;

static void *play(void *given) {
  scene *s = given;
  int status = s->kind->act(s);
  if (status != expected_code || !strstr(pmr_error_message(), expected_words) || (status == PMR_ERR_PEER_FAILED && !names("3"))) {
    fprintf(stderr, "rank %d: %s %d gave %d: %s\n", rank, s->kind->name, s->which, status, pmr_error_message());
    exit(99);
  }
  CHECK(status != PMR_ERR_PEER_FAILED || known_deaths() == 1);
  return NULL;
}

/* Each scene has a thread, so that all are pending at the event. */
static void play_around(scene *scenes, int count, void (*event)(scene *, int)) {
  pthread_t threads[count];
  for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, play, &scenes[i]) == 0);
  usleep(50000); /* a call that comes late must fail alike */
  meet(ABSENT, "playing");
  event(scenes, count);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static int pids[MAX_RANKS];

static void swap_pids(void) { OK(pmr_allgather(world, &(int){getpid()}, pids, 1, PMR_INT32)); }

static void kill_absent(scene *scenes, int count) {
  (void)scenes, (void)count;
  if (rank == 0) kill(pids[ABSENT], SIGKILL);
}

/* These need no other rank, and the direct entry repeats them. */
static void own_windows(scene *s) {
  pmr_connection *link = link_of(s, rank);
  s->windows[0] = receiver(link, s->memory, 8);
  s->windows[1] = sender(link, s->memory + 8, 8);
  OK(pmr_exchange_create(s->windows, 2, &s->exchange));
}

static void null_window(scene *s) { s->windows[0] = sender(link_of(s, PMR_NULL_RANK), s->memory, 8); }

static int repeat_exchange(scene *s) {
  for (;; usleep(1000)) TRY(run(s));
}

static int repeat_window(scene *s) {
  for (;; usleep(1000)) TRY(post_and_wait(s->windows[0]));
}

static int repeat_message(scene *s) {
  for (;; usleep(1000)) {
    TRY(pmr_send(s->comm, s->memory, 8, rank, 0));
    TRY(pmr_recv(s->comm, s->memory, 8, rank, 0, NULL));
  }
}

static const kind loops[] = {
    {.name = "repeat_exchange", repeat_exchange, own_windows},
    {.name = "repeat_window", repeat_window, null_window},
    {.name = "repeat_message", .act = repeat_message},
};
enum { LOOPS = sizeof loops / sizeof *loops };

CASE_WITH_POOL(every_call_meets_a_death, "1048576") {
  static scene pending[SCENES], later[SCENES];
  set_scenes(pending);
  set_scenes(later);
  swap_pids();
  meet(size, "set");
  while (rank == ABSENT) pause();
  expected_code = PMR_ERR_PEER_FAILED, expected_words = "rank 3";
  play_around(pending, SCENES, kill_absent);
  for (int i = 0; i < SCENES; i++) play(&later[i]);
  meet(ABSENT, "played");
  for (int i = 0; i < SCENES; i++) strike(&pending[i]), strike(&later[i]);
  if (rank < 2) swap_and_check(connect_to(1 - rank, 0), 300000, 3);
  send_number(rank, (rank + 1) % ABSENT, 0);
  CHECK(recv_number((rank + 2) % ABSENT, 0) == (rank + 2) % ABSENT);
}

static void revoke_all(scene *scenes, int count) {
  for (int i = 0; i < count && rank == 1; i++) OK(pmr_revoke(scenes[i].comm));
}

static void *replay_and_strike(void *given) {
  play(given);
  strike(given);
  return NULL;
}

/* The absent rank is stopped, so not even its helper takes what was sent. */
CASE_WITH_POOL(every_call_meets_a_revocation, "1048576") {
  static scene scenes[SCENES + LOOPS];
  set_scenes(scenes);
  for (int i = 0; i < LOOPS; i++) scenes[SCENES + i] = set_scene(&loops[i], 0);
  swap_pids();
  meet(size, "set");
  expected_code = PMR_ERR_REVOKED, expected_words = "rank 1 revoked it";
  if (rank == ABSENT) {
    raise(SIGSTOP);
    for (int i = 0; i < SCENES + LOOPS; i++)
      for (int revoked = 0; !revoked; usleep(100)) OK(pmr_revoked(scenes[i].comm, &revoked));
  } else {
    await_stop(pids[ABSENT]);
    play_around(scenes, SCENES + LOOPS, revoke_all);
  }
  pthread_t threads[SCENES + LOOPS]; /* each free gives the stopped rank a moment to confirm the revocation */
  for (int i = 0; i < SCENES + LOOPS; i++) CHECK(pthread_create(&threads[i], NULL, replay_and_strike, &scenes[i]) == 0);
  for (int i = 0; i < SCENES + LOOPS; i++) pthread_join(threads[i], NULL);
  if (rank != ABSENT) meet(ABSENT, "struck");
  if (rank == 0) kill(pids[ABSENT], SIGCONT);
  OK(pmr_barrier(world));
}

CASE_WITH_POOL(every_timeout_says_what_it_awaited, "1048576") {
  static scene scenes[SCENES];
  set_scenes(scenes);
  OK(pmr_barrier(world));
  for (scene *s = scenes; s < scenes + SCENES && rank == 0; s++) {
    const kind *k = s->kind;
    if (!k->report) continue;
    OK(pmr_comm_set_timeout(s->comm, 0.005));
    expected_code = PMR_ERR_TIMEOUT, expected_words = k->report;
    play(s);
    CHECK(strstr(pmr_error_message(), "rank 0: timed out after 5ms waiting for "));
    CHECK(k->awaited ? names(k->awaited) : pmr_error_ranks(NULL, 0) > 0);
    CHECK(pmr_error_pending() == (k->after_timeout == STAYS));
  }
  OK(pmr_barrier(world));
  for (scene *s = scenes; s < scenes + SCENES; s++)
    if (s->kind->act == barrier)
      FAILS(barrier(s), PMR_ERR_REVOKED, "rank 0 gave up a barrier at its timeout, waiting for ranks 1-3");
  OK(pmr_barrier(world));
}

static void flood_until_paused(int dest) {
  static char buffer[FLOOD];
  while (pauses(0) == 0) {
    pmr_request *request = isend(buffer, FLOOD, dest, 0);
    for (int done = 0; !done && pauses(0) == 0;) OK(pmr_request_test(request, &done, NULL));
  }
}

CASE_WITH_POOL(a_paused_sender_says_so, "1048576") {
  if (rank == 1) {
    flood_until_paused(0);
    OK(pmr_comm_set_timeout(world, 0.005));
    int status;
    while ((status = pmr_send(world, "", 1, 0, 9)) == PMR_SUCCESS) continue;
    FAILS(status, PMR_ERR_TIMEOUT, "a send to rank 0 with tag 9 (1 byte, paused, since that rank's message pool is full)");
    OK(pmr_comm_set_timeout(world, INFINITY));
  }
  OK(pmr_barrier(world));
}

CASE(any_source_goes_on_once_a_death_is_acknowledged) {
  if (rank == 2) send_number(42, 0, 1);
  if (rank == 0) OK(pmr_probe(world, 2, 1, NULL));
  lose_last_rank();
  if (rank == 1) {
    recv_number(0, 0);
    for (int tag = 2; tag < 5; tag++) send_number(tag, 0, tag);
    return;
  }
  long number = 0, untouched = -1;
  int done;
  size_t index;
  pmr_request *request = irecv(&number, sizeof number, PMR_ANY_SOURCE, 2);
  for (int round = 0; round < 2; round++) {
    FAILS(pmr_request_wait(request, NULL), PMR_ERR_PEER_FAILED, "because rank 2 died; acknowledge");
    CHECK(names("2") && pmr_error_pending());
    FAILS(pmr_wait_any(&request, 1, &index, NULL), PMR_ERR_PEER_FAILED, "acknowledge");
    CHECK(index == 1 && request && pmr_error_pending());
  }
  FAILS(pmr_recv(world, &untouched, sizeof untouched, PMR_ANY_SOURCE, 3, NULL), PMR_ERR_PEER_FAILED, "acknowledge");
  CHECK(!pmr_error_pending());
  CHECK(recv_number(PMR_ANY_SOURCE, 1) == 42); /* it is there to match */

  OK(pmr_acknowledge(world, NULL, 0, NULL));
  OK(pmr_request_test(request, &done, NULL));
  CHECK(!done);
  OK(pmr_iprobe(world, PMR_ANY_SOURCE, PMR_ANY_TAG, &done, NULL));
  send_number(0, 1, 0);
  finish(request);
  CHECK(recv_number(PMR_ANY_SOURCE, 4) == 4 && recv_number(PMR_ANY_SOURCE, 3) == 3 && number == 2 && untouched == -1);
}

CASE_WITH_POOL(only_whole_messages_of_the_dead_arrive, "1048576") {
  unsigned char *buffer = filled(LONG, rank);
  pmr_connection *link = connect_to(rank == 2 ? 0 : 2, 0), *other = connect_to(rank == 2 ? 0 : 2, 1);
  if (rank == 2) {
    complete(sender(link, buffer, 1000));
    OK(pmr_window_post(sender(link, buffer, LONG)));
    pmr_window *strided; /* no receiver can read it, so its first part travels */
    pmr_array array = {sizeof array, buffer, PMR_INT64, 0, 0, 1, (int64_t[]){LONG / 16}, (int64_t[]){16}, 0};
    OK(pmr_send_window_array(other, &array, &strided));
    OK(pmr_window_post(strided));
    isend(buffer, LONG, 0, 1);
    send_number(42, 0, 1);
    isend(buffer, LONG, 0, 2);
    send_number(0, 0, 3);
  }
  if (rank == 0) recv_number(2, 3);
  lose_last_rank();
  await_deaths(1);
  if (rank == 1) { /* it has never sent to that rank */
    FAILS(pmr_send(world, buffer, 1, 2, 0), PMR_ERR_PEER_FAILED, "died");
    FAILS(post_and_wait(sender(link, buffer, 1)), PMR_ERR_PEER_FAILED, "died");
    recv_number(0, 0);
    send_number(7, 0, 2);
    return;
  }
  FAILS(pmr_send(world, buffer, 1, 2, 0), PMR_ERR_PEER_FAILED, "died");
  pmr_window *window = receiver(link, buffer, LONG);
  complete(window);
  CHECK(holds(buffer, 1000, 2));
  FAILS(post_and_test(window), PMR_ERR_PEER_FAILED, "died");
  FAILS(pmr_window_wait(window), PMR_ERR_PEER_FAILED, "died");
  FAILS(post_and_wait(receiver(other, buffer, LONG)), PMR_ERR_PEER_FAILED, "died");

  FAILS(pmr_recv(world, buffer, LONG, 2, 1, NULL), PMR_ERR_PEER_FAILED, "died"); /* the next must not take its place */
  CHECK(recv_number(2, 1) == 42);
  FAILS(pmr_probe(world, 2, 9, NULL), PMR_ERR_PEER_FAILED, "died");
  OK(pmr_acknowledge(world, NULL, 0, NULL));
  send_number(0, 1, 0);
  CHECK(recv_number(PMR_ANY_SOURCE, 2) == 7);
}

/* The message is longer than one read of another process's memory. */
CASE(a_sender_dies_while_its_message_moves) {
  enum { HUGE_MESSAGE = 40 << 20 };
  char *buffer = memset(malloc(HUGE_MESSAGE), rank, HUGE_MESSAGE);
  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *window = rank == 1 ? sender(link, buffer, HUGE_MESSAGE) : receiver(link, buffer, HUGE_MESSAGE);
  swap_pids();
  if (rank == 1) {
    OK(pmr_window_post(window));
    give_sign("posted");
    for (;;) pause();
  }
  await_sign("posted");
  OK(pmr_window_post(window));
  for (int done; buffer[0] == 0;) OK(pmr_window_test(window, &done));
  kill(pids[1], SIGKILL);
  await_deaths(1);
  int status = pmr_window_wait(window);
  if (status == PMR_SUCCESS) CHECK(!memchr(buffer, 0, HUGE_MESSAGE)); /* the helper was quick */
  else FAILS(status, PMR_ERR_PEER_FAILED, "died");
}

/* Rank 0 hears from each of the others. Two die, one after the other, and the last is late. */
CASE(an_exchange_goes_on_with_the_living) {
  long numbers[4] = {0};
  pmr_window *windows[3];
  pmr_exchange *exchange;
  if (rank != 0) {
    pmr_window *send = sender(connect_to(0, 0), &(long){42}, sizeof(long));
    recv_number(0, 0);
    if (rank > 1) raise(SIGKILL);
    complete(send);
    return;
  }
  for (int r = 1; r < 4; r++) windows[r - 1] = receiver(connect_to(r, 0), &numbers[r], sizeof(long));
  OK(pmr_exchange_create(windows, 3, &exchange));
  OK(pmr_exchange_start(exchange));
  for (int r = 3; r > 0; r--) {
    send_number(0, r, 0);
    FAILS(pmr_exchange_wait(exchange), PMR_ERR_PEER_FAILED, "a receive from rank 3");
    CHECK(names(r == 3 ? "3" : "23") && pmr_error_pending() == (r > 1));
    if (r == 1) break;
    FAILS(pmr_exchange_start(exchange), PMR_ERR_PEER_FAILED, "before the next start");
    CHECK(pmr_error_pending());
  }
  CHECK(numbers[1] == 42);
  FAILS(pmr_exchange_wait(exchange), PMR_ERR_STATE, "not pending");
}

/* On a line, the last rank's neighbour never gets a whole halo, and the others do. */
CASE(a_halo_with_a_dead_neighbour_never_succeeds) {
  long cells[3] = {-1, rank, -1};
  pmr_comm *line;
  pmr_exchange *halo;
  OK(pmr_cart(world, 1, (int[]){0}, NULL, &line));
  OK(pmr_halo(line, &(pmr_array){sizeof(pmr_array), cells, PMR_INT64, 0, 0, 1, (int64_t[]){3}, NULL, 0}, 1, NULL, &halo));
  lose_last_rank();
  for (int round = 0; round < 3; round++) {
    if (rank == 0) {
      recv_number(1, 0);
      OK(pmr_exchange_run(halo));
      CHECK(cells[2] == 1);
      continue;
    }
    cells[0] = -1;
    FAILS(pmr_exchange_run(halo), PMR_ERR_PEER_FAILED, "still pending");
    FAILS(pmr_exchange_run(halo), PMR_ERR_PEER_FAILED, "before the next start");
    send_number(0, 0, 0);
    do FAILS(pmr_exchange_wait(halo), PMR_ERR_PEER_FAILED, "rank 2");
    while (pmr_error_pending());
    CHECK(cells[0] == 0 && cells[2] == -1);
  }
}

/* Rank 8 dies. Ranks 1 and 3 each make a call that no other rank comes to. */
CASE(a_collective_fails_though_the_awaited_rank_lives) {
  long number = 0;
  scene s = {.memory = (char *)(long[2]){0}};
  pmr_comm *copy;
  OK(pmr_cart(world, 1, (int[]){0}, NULL, &s.comm));
  OK(pmr_cart(world, 1, (int[]){0}, NULL, &copy));
  persistent(&s);
  lose_last_rank();
  if (rank == 1) FAILS(start_and_test(&s), PMR_ERR_PEER_FAILED, "because rank 8 died");
  if (rank == 3) FAILS(pmr_broadcast(copy, &number, 1, PMR_INT64, 2), PMR_ERR_PEER_FAILED, "because rank 8 died");
  CHECK((rank != 1 && rank != 3) || names("8"));
  meet(size - 1, "failed");
}

CASE(a_collective_fails_unless_the_dead_rank_finished_it) {
  long number = 42;
  pmr_comm *copy;
  OK(pmr_cart(world, 1, (int[]){0}, NULL, &copy));
  for (int round = 0; round < 2; round++) OK(pmr_reduce(copy, &number, &(long){0}, 1, PMR_INT64, PMR_SUM, 2));
  if (rank == 2) {
    OK(pmr_broadcast(world, &number, 1, PMR_INT64, 2));
    raise(SIGKILL);
  }
  await_deaths(1);
  number = 0;
  OK(pmr_broadcast(world, &number, 1, PMR_INT64, 2));
  CHECK(number == 42);
  int status = PMR_SUCCESS; /* these ranks only send, and there is room for more */
  for (int round = 0; round < 40 && !status; round++, usleep(status ? 0 : 50000))
    status = pmr_reduce(copy, &number, NULL, 1, PMR_INT64, PMR_SUM, 2);
  FAILS(status, PMR_ERR_PEER_FAILED, "rank 2 died");
  meet(2, "done");
}

CASE_WITH_POOL(a_flood_outlives_one_of_its_senders, "1048576") {
  static char buffer[FLOOD];
  if (rank != 0) flood_until_paused(0);
  lose_last_rank();
  if (rank == 1) {
    for (long i = 0; i < 3000; i++) OK(pmr_send(world, fill((unsigned char *)buffer, FLOOD, (int)i), FLOOD, 0, 1));
    return;
  }
  await_deaths(1);
  OK(pmr_acknowledge(world, NULL, 0, NULL));
  for (int i = 0; i < 3000; i++) expect(FLOOD, i, PMR_ANY_SOURCE, 1);
  int status, whole = 0;
  while ((status = pmr_recv(world, buffer, FLOOD, 2, 0, NULL)) == PMR_SUCCESS) whole++;
  FAILS(status, PMR_ERR_PEER_FAILED, "died");
  CHECK(whole > 0);
}

/* Rank 1 is in its finalize, or about to be, and rank 0 makes no further call. */
CASE_WITH_POOL(a_revocation_lets_a_sender_finalize, "1048576") {
  if (rank == 1) {
    flood_until_paused(0);
    isend(calloc(LONG, 1), LONG, 0, 1);
    give_sign("sent");
    OK(pmr_finalize());
    give_sign("ended");
    return;
  }
  await_sign("sent");
  usleep(20000);
  OK(pmr_revoke(world));
  await_sign("ended");
}

CASE_WITH_POOL(a_revocation_empties_the_pool, "1048576") {
  pmr_comm *first = world, *second;
  OK(pmr_cart(world, 1, (int[]){0}, NULL, &second));
  if (rank == 1) flood_until_paused(0);
  OK(pmr_barrier(second));
  OK(pmr_revoke(first));
  world = second;
  if (rank == 1) OK(pmr_send(world, filled(300000, 0), 300000, 0, 0)); /* it needs room there */
  OK(pmr_barrier(world));
  if (rank == 0) expect(300000, 0, 1, 0);
}

/* Rank 1 is stopped for longer than a finalize waits for a rank in doubt. */
CASE(a_revoked_communicator_ends_without_a_stopped_rank) {
  char *buffer = calloc(ROOM, 1);
  swap_pids();
  meet(2, "swapped");
  if (rank == 1) {
    raise(SIGSTOP);
    return;
  }
  await_stop(pids[1]);
  for (int id = 0; id < 20; id++) OK(pmr_window_post(sender(connect_to(1, id), buffer, ROOM)));
  for (int i = 0; i < 1000; i++) isend(buffer, i % 2 ? FLOOD : ROOM, 1, 0);
  OK(pmr_revoke(world));
  OK(pmr_finalize());
  kill(pids[1], SIGCONT);
}

static void await_warning(const char *name, const char *words) {
  for (char text[1024] = ""; !strstr(text, words); usleep(10000)) {
    FILE *file = fopen(name, "r");
    if (!file) continue;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
  }
}

/* Rank 3 is stopped. Rank 1 frees a send to it, and rank 2 finalizes with a message for which rank 0 has no room. */
CASE_WITH_POOL(calls_that_cannot_time_out_say_what_they_await, "1048576") {
  char *buffer = calloc(ROOM, 1);
  swap_pids();
  meet(size, "swapped");
  if (rank == 3) raise(SIGSTOP);
  if (rank == 0) {
    await_warning("errors 1", "pmr: warning: rank 1 has waited 2s for rank 3 to take a posted send");
    await_warning("errors 2", "pmr: warning: rank 2 has waited 2s for rank 0 to receive the messages that this one has sent");
    kill(pids[3], SIGCONT);
    OK(pmr_recv(world, buffer, ROOM, 2, 0, NULL));
  }
  if (rank == 0 || rank == 3) return;
  CHECK(freopen(rank == 1 ? "errors 1" : "errors 2", "w", stderr));
  OK(pmr_comm_set_timeout(world, 0.01));
  await_stop(pids[3]);
  if (rank == 2) isend(buffer, ROOM, 0, 0);
  if (rank == 1) OK(pmr_window_post(sender(connect_to(3, 0), buffer, ROOM)));
}
