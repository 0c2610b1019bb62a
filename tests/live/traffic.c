/* pmr_tool_traffic, on three ranks. Each sends to the next, in a communicator that numbers them backwards. */
#include "../c/check.h"

#include <pmr_tool.h>
#include <pthread.h>

enum { ROUNDS = 50, LONG = 1 << 20 };

static pmr_comm *backwards;
static int to, from; /* in backwards */
static pmr_traffic before;
static char out[LONG], in[LONG];

static pmr_traffic traffic_to(int peer) {
  pmr_traffic entries[4];
  size_t count;
  OK(pmr_tool_traffic(entries, sizeof *entries, 4, &count));
  CHECK(count <= 3);
  for (size_t i = 0; i < count; i++)
    if (entries[i].peer == peer) return entries[i];
  return (pmr_traffic){0};
}

static pmr_traffic traffic_to_next(void) { return traffic_to((rank + 1) % size); }

#define ADDED(field) (traffic_to_next().field - before.field)

static void windows(size_t bytes) {
  pmr_connection *forth, *back;
  OK(pmr_connect(backwards, to, 1, 2, &forth));
  OK(pmr_connect(backwards, from, 2, 1, &back));
  pmr_window *send = sender(forth, out, bytes), *receive = receiver(back, in, bytes);
  before = traffic_to_next();
  for (int round = 0; round < ROUNDS; round++) {
    OK(pmr_window_post(receive));
    OK(round % 2 ? pmr_window_post_bytes(send, bytes / 2) : pmr_window_post(send));
    OK(pmr_window_wait(receive));
    OK(pmr_window_wait(send));
  }
  CHECK(ADDED(messages) == ROUNDS);
  OK(pmr_connection_free(forth));
  OK(pmr_connection_free(back));
  CHECK(ADDED(messages) == ROUNDS && ADDED(bytes) == ROUNDS * bytes * 3 / 4);
}

static void messages(size_t bytes) {
  before = traffic_to_next();
  for (int round = 0; round < ROUNDS; round++) {
    pmr_request *request;
    OK(pmr_irecv(backwards, in, bytes, from, 0, &request));
    OK(pmr_send(backwards, out, bytes, to, 0));
    OK(pmr_request_wait(request, NULL));
  }
  CHECK(ADDED(messages) == ROUNDS && ADDED(bytes) == ROUNDS * bytes);
}

static void collectives(void) {
  before = traffic_to_next();
  for (int round = 0; round < ROUNDS; round++) OK(pmr_alltoall(backwards, out, in, 100, PMR_INT64));
  CHECK(ADDED(messages) == ROUNDS && ADDED(bytes) == ROUNDS * 800);
}

static void halos(void) {
  double line[10];
  pmr_comm *ring;
  pmr_exchange *halo;
  OK(pmr_cart(backwards, 1, &size, &(int){1}, &ring));
  pmr_array array = {.size = sizeof array, .data = line, .type = PMR_FLOAT64, .dimensions = 1, .shape = &(int64_t){10}};
  OK(pmr_halo(ring, &array, 1, &(pmr_halo_options){.size = sizeof(pmr_halo_options), .width = 2}, &halo));
  before = traffic_to_next();
  for (int round = 0; round < ROUNDS; round++) OK(pmr_exchange_run(halo));
  OK(pmr_comm_free(ring));
  CHECK(ADDED(messages) == ROUNDS && ADDED(bytes) == ROUNDS * 16);
}

static pmr_heap *heap;
static void *place;

static void *access_next(void *unused) {
  char data[24] = {0};
  for (int round = 0; round < ROUNDS; round++) {
    OK(pmr_put(heap, place, data, 24, to));
    OK(pmr_get(heap, data, place, 10, to));
    OK(pmr_add(heap, place, &(int64_t){1}, PMR_INT64, to));
    OK(pmr_fetch(heap, place, data, PMR_INT64, to));
  }
  return unused;
}

static void accesses(void) {
  pthread_t other;
  OK(pmr_heap_create(backwards, 4096, &heap));
  OK(pmr_heap_alloc(heap, 64, 8, &place));
  before = traffic_to_next();
  CHECK(pthread_create(&other, NULL, access_next, NULL) == 0);
  access_next(NULL);
  pthread_join(other, NULL);
  CHECK(ADDED(messages) == 2 * ROUNDS * 4 && ADDED(bytes) == 2 * ROUNDS * 32 && ADDED(fetched_bytes) == 2 * ROUNDS * 18);
  OK(pmr_heap_close(heap));
}

static void entries_of_other_versions(void) {
  struct { int peer; const char *provider; } older[3] = {[2] = {.peer = 77}};
  struct { pmr_traffic known; uint64_t added; } newer[2] = {{.added = 1}, {.added = 1}};
  size_t count;
  OK(pmr_tool_traffic((void *)older, sizeof *older, 2, &count));
  OK(pmr_tool_traffic((void *)newer, sizeof *newer, 2, &count));
  CHECK(older[1].peer == newer[1].known.peer && older[1].provider == newer[1].known.provider && older[2].peer == 77);
  CHECK(newer[1].known.bytes == traffic_to(older[1].peer).bytes && newer[0].added == 0 && newer[1].added == 0);
}

BARE_CASE(every_kind_of_call) {
  size_t count = 9;
  OK(pmr_tool_traffic(NULL, sizeof(pmr_traffic), 0, &count));
  CHECK(count == 0 && pmr_tool_world_rank() == -1);
  FAILS(pmr_tool_traffic(NULL, sizeof(pmr_traffic), 1, &count), PMR_ERR_ARGUMENT, "entries");
  FAILS(pmr_tool_traffic(NULL, sizeof(pmr_traffic), 0, NULL), PMR_ERR_ARGUMENT, "count");
  join();
  OK(pmr_split(world, 0, -rank, &backwards));
  to = (pmr_rank(backwards) + size - 1) % size;
  from = (pmr_rank(backwards) + 1) % size;
  windows(8);
  windows(LONG);
  messages(5);
  messages(LONG);
  collectives();
  halos();
  accesses();

  before = traffic_to_next();
  OK(pmr_finalize());
  CHECK(ADDED(messages) == 0 && ADDED(bytes) == 0 && pmr_tool_world_rank() == rank);
  CHECK(strcmp(before.provider, getenv("PMR_PROVIDER")) == 0);
  OK(pmr_tool_traffic(NULL, sizeof(pmr_traffic), 0, &count));
  CHECK(count == 2);
  entries_of_other_versions();
}

/* Rank 1 floods rank 0, which takes nothing until it has paused that. */
CASE(pauses) {
  enum { FLOOD = 1000, BYTES = 30000 };
  for (int found; rank == 0 && traffic_to(1).pauses_imposed == 0;) OK(pmr_iprobe(world, 1, 1, &found, NULL));
  for (int i = 0; i < FLOOD && rank < 2; i++)
    OK(rank == 0 ? pmr_recv(world, in, BYTES, 1, 0, NULL) : pmr_send(world, out, BYTES, 0, 0));
  OK(pmr_barrier(world));
  uint64_t suffered, imposed;
  OK(pmr_comm_pauses(world, &suffered, &imposed));
  CHECK((suffered > 0) == (rank == 1) && traffic_to(0).pauses_suffered == suffered && traffic_to(1).pauses_imposed == imposed);
}
