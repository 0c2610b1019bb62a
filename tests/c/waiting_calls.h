/* Every two-sided call that can wait, as a row of a table. The last of four ranks never makes it. */
#ifndef WAITING_CALLS_H
#define WAITING_CALLS_H

#include "collective_calls.h"
#include "mail.h"

enum { ABSENT = 3, ROOM = 8 << 20, FLOOD = 1000 };

/* One call, with a communicator and memory of its own. */
typedef struct scene {
  const struct kind *kind;
  pmr_comm *comm;
  char *memory;
  pmr_window *windows[2];
  pmr_exchange *exchange;
  int which; /* of a collective */
} scene;

typedef struct kind {
  const char *name;
  int (*act)(scene *);
  void (*prepare)(scene *); /* collective; may be NULL */
  const char *report;       /* of a timeout on rank 0, if that is the only rank to call */
  const char *awaited;      /* the ranks that go with it, as digits; NULL if the schedule decides */
  enum { ENDS, STAYS } after_timeout;
} kind;

#define TRY(call)                \
  do {                           \
    int failure = (call);        \
    if (failure) return failure; \
  } while (0)

/* Repeats a test until it fails or is done. */
#define POLL(test)                                   \
  for (int done = 0; !done; usleep(1000)) TRY(test); \
  return PMR_SUCCESS

static pmr_connection *link_of(scene *s, int peer) {
  pmr_connection *link;
  OK(pmr_connect(s->comm, peer, 7, 7, &link));
  return link;
}

static void windows(scene *s) {
  pmr_connection *link = link_of(s, ABSENT);
  s->windows[0] = receiver(link, s->memory, 64);
  s->windows[1] = sender(link, s->memory + 64, ROOM - 64);
}

static void exchange(scene *s) {
  s->windows[0] = receiver(link_of(s, ABSENT), s->memory, 8);
  s->windows[1] = receiver(link_of(s, rank == 1 ? 2 : 1), s->memory + 8, 16);
  OK(pmr_exchange_create(s->windows, 2, &s->exchange));
}

/* The grid is 2 x 2, so every rank is a neighbour. */
static int make_halo(scene *s) {
  pmr_array array = {sizeof array, s->memory, PMR_FLOAT64, 0, 0, 2, (int64_t[]){6, 6}, NULL, 0};
  return pmr_halo(s->comm, &array, 1, NULL, &s->exchange);
}

static void halo(scene *s) { OK(make_halo(s)); }

static void persistent(scene *s) {
  OK(pmr_persistent_allreduce(s->comm, s->memory, s->memory, 2, PMR_INT64, PMR_SUM, &s->exchange));
  OK(pmr_exchange_run(s->exchange));
}

static int post_and_wait(pmr_window *window) {
  TRY(pmr_window_post(window));
  return pmr_window_wait(window);
}

static int post_and_test(pmr_window *window) {
  TRY(pmr_window_post(window));
  POLL(pmr_window_test(window, &done));
}

static int window_receive(scene *s) { return post_and_wait(s->windows[0]); }
static int window_send(scene *s) { return post_and_wait(s->windows[1]); }
static int window_receive_test(scene *s) { return post_and_test(s->windows[0]); }
static int window_send_test(scene *s) { return post_and_test(s->windows[1]); }
static int run(scene *s) { return pmr_exchange_run(s->exchange); }

static int start_and_test(scene *s) {
  TRY(pmr_exchange_start(s->exchange));
  POLL(pmr_exchange_test(s->exchange, &done));
}

static int long_send(scene *s) { return pmr_send(s->comm, s->memory, ROOM, ABSENT, 5); }
static int receive(scene *s) { return pmr_recv(s->comm, s->memory, 64, ABSENT, 5, NULL); }
static int receive_any(scene *s) { return pmr_recv(s->comm, s->memory, 64, PMR_ANY_SOURCE, PMR_ANY_TAG, NULL); }
static int probe(scene *s) { return pmr_probe(s->comm, ABSENT, 5, NULL); }
static int probe_any(scene *s) { return pmr_probe(s->comm, PMR_ANY_SOURCE, 5, NULL); }
static int iprobe(scene *s) { POLL(pmr_iprobe(s->comm, ABSENT, 5, &done, NULL)); }
static int iprobe_any(scene *s) { POLL(pmr_iprobe(s->comm, PMR_ANY_SOURCE, 5, &done, NULL)); }

static int flood(scene *s) {
  for (;;) TRY(pmr_send(s->comm, s->memory, FLOOD, ABSENT, 5));
}

static int request_wait(scene *s) {
  pmr_request *request;
  TRY(pmr_irecv(s->comm, s->memory, 1, ABSENT, 5, &request));
  return pmr_request_wait(request, NULL);
}

static int test_receive_from(scene *s, int source) {
  pmr_request *request;
  TRY(pmr_irecv(s->comm, s->memory, 64, source, 5, &request));
  POLL(pmr_request_test(request, &done, NULL));
}

static int request_test(scene *s) { return test_receive_from(s, ABSENT); }
static int request_test_any(scene *s) { return test_receive_from(s, PMR_ANY_SOURCE); }

static int wait_any(scene *s) {
  pmr_request *requests[3] = {NULL};
  size_t index;
  TRY(pmr_irecv(s->comm, s->memory, 8, rank == 1 ? 2 : 1, 4, &requests[0]));
  TRY(pmr_isend(s->comm, s->memory + 8, ROOM - 8, ABSENT, 5, &requests[2]));
  return pmr_wait_any(requests, 3, &index, NULL);
}

/* A rank that only sends may get through. */
static int collective(scene *s) {
  TRY(make(s->comm, (call){s->which, s->which % 4 ? 0 : ABSENT, s->which % 3 ? 3 : 40000, PMR_INT64, PMR_SUM}));
  return pmr_barrier(s->comm);
}

static int barrier(scene *s) { return pmr_barrier(s->comm); }
static int exact_sum(scene *s) { return pmr_exact_sum(s->comm, s->memory, 4, PMR_FLOAT64, &(double){0}); }
static int split(scene *s) { return pmr_split(s->comm, 0, 0, &(pmr_comm *){NULL}); }
static int split_host(scene *s) { return pmr_split_host(s->comm, &(pmr_comm *){NULL}); }
static int cart(scene *s) { return pmr_cart(s->comm, 1, (int[]){0}, NULL, &(pmr_comm *){NULL}); }
static int shared_alloc(scene *s) { return pmr_shared_alloc(s->comm, 8, &(void *){NULL}); }

/* Those with no report are loops of tests, which have no timeout. */
static const kind kinds[] = {
    {"window_receive", window_receive, windows, "a receive from rank 3 (recv_id 7, up to 64 bytes); it is still pending", "3", STAYS},
    {"window_send", window_send, windows, "a send to rank 3 (send_id 7, 8388544 bytes", "3", STAYS},
    {"window_receive_test", window_receive_test, windows, NULL, NULL, STAYS},
    {"window_send_test", window_send_test, windows, NULL, NULL, STAYS},
    {"exchange", run, exchange,
     "ranks 1 and 3 in an exchange, for a receive from rank 3 (recv_id 7, up to 8 bytes) and "
     "a receive from rank 1 (recv_id 7, up to 16 bytes); it is still pending",
     "13", STAYS},
    {"exchange_test", start_and_test, exchange, NULL, NULL, STAYS},
    {"halo", run, halo, "ranks 1-3 in a halo, for a halo's ", "123", STAYS},
    {"halo_test", start_and_test, halo, NULL, NULL, STAYS},
    {"persistent", run, persistent, "ranks 1-3 in a persistent allreduce (run 2, 16 bytes); it is still pending", "123", STAYS},
    {"persistent_test", start_and_test, persistent, NULL, NULL, STAYS},
    {"long_send", long_send, NULL, "a send to rank 3 with tag 5 (8388608 bytes, which that rank has neither received nor", "3", ENDS},
    {"flood", flood, NULL, "a send to rank 3 with tag 5 (1000 bytes, ", "3", ENDS},
    {"receive", receive, NULL, "a message from rank 3 with tag 5 (up to 64 bytes); none was taken", "3", ENDS},
    {"receive_any", receive_any, NULL, "a message from any rank with any tag (up to 64 bytes)", "123", ENDS},
    {"probe", probe, NULL, "a message from rank 3 with tag 5 in a probe", "3", ENDS},
    {"probe_any", probe_any, NULL, "a message from any rank with tag 5 in a probe", "123", ENDS},
    {"iprobe", iprobe, NULL, NULL, NULL, ENDS},
    {"iprobe_any", iprobe_any, NULL, NULL, NULL, ENDS},
    {"request_wait", request_wait, NULL, "a message from rank 3 with tag 5 (up to 1 byte); the request is still pending", "3", STAYS},
    {"request_test", request_test, NULL, NULL, NULL, STAYS},
    {"request_test_any", request_test_any, NULL, NULL, NULL, STAYS},
    {"wait_any", wait_any, NULL,
     "ranks 1 and 3 in a wait for any request, for a message from rank 1 with tag 4 (up to 8 bytes) and "
     "a send to rank 3 with tag 5 (8388600 bytes, ",
     "13", STAYS},
    {"barrier", barrier, NULL, "ranks 1-3 in a barrier; the communicator is now revoked", "123", ENDS},
    {"exact_sum", exact_sum, NULL, "ranks 1-3 in exact_sum", "123", ENDS},
    {"split", split, NULL, " in split", NULL, ENDS},
    {"split_host", split_host, NULL, "ranks 1-3 in split_host", "123", ENDS},
    {"cart", cart, NULL, "ranks 1-3 in cart", "123", ENDS},
    {"make_halo", make_halo, NULL, "ranks 1-3 in halo", "123", ENDS},
    {"shared_alloc", shared_alloc, NULL, "ranks 1-3 in shared_alloc", "123", ENDS},
};
static const kind any_collective = {"collective", collective, NULL, "; the communicator is now revoked", NULL, ENDS};

enum { KINDS = sizeof kinds / sizeof *kinds, SCENES = KINDS + CALLS };

/* Collective. */
static scene set_scene(const kind *k, int which) {
  scene s = {.kind = k, .which = which};
  s.memory = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(pmr_cart(world, 2, (int[]){2, 2}, (int[]){1, 1}, &s.comm));
  if (k->prepare) k->prepare(&s);
  return s;
}

static void set_scenes(scene *scenes) {
  for (int i = 0; i < SCENES; i++) scenes[i] = i < KINDS ? set_scene(&kinds[i], 0) : set_scene(&any_collective, i - KINDS);
}

/* Whoever touches the memory afterwards crashes. */
static void strike(scene *s) {
  for (int i = 0; i < 2; i++)
    if (s->windows[i]) OK(pmr_window_free(s->windows[i]));
  if (s->exchange) OK(pmr_exchange_free(s->exchange));
  OK(pmr_comm_free(s->comm));
  CHECK(mprotect(s->memory, ROOM, PROT_NONE) == 0);
}

#endif
