/* Windows and exchanges that work. */
#include "check.h"

#include <pthread.h>
#include <sys/mman.h>

static const size_t lengths[] = {0, 1, 8, 40, 41, 64, 256, 257, 4096, 16385, 70000, 262144, 1 << 20, (5 << 20) + 3};
enum { LENGTHS = sizeof lengths / sizeof *lengths, LONG = 8 << 20 };

static void ring_halo(size_t bytes, int by_exchange) {
  int peers[] = {(rank + size - 1) % size, (rank + 1) % size};
  unsigned char *out[2], *in[2];
  pmr_connection *links[2];
  pmr_window *windows[4];
  for (int side = 0; side < 2; side++) {
    OK(pmr_connect(world, peers[side], side, 1 - side, &links[side]));
    windows[side] = sender(links[side], out[side] = filled(bytes, 0), bytes);
    windows[2 + side] = receiver(links[side], in[side] = filled(bytes, 0), bytes);
    in[side][bytes] = 0xee;
  }
  pmr_exchange *exchange;
  OK(pmr_exchange_create(windows, 4, &exchange));
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 4 && !by_exchange; i++) OK(pmr_window_init(windows[i]));
    for (int side = 0; side < 2; side++) fill(out[side], bytes, round + 5 * rank + 100 * side);
    if (by_exchange) OK(pmr_exchange_run(exchange));
    for (int i = 0; i < 4 && !by_exchange; i++) OK(pmr_window_post(windows[i]));
    for (int i = 0; i < 4 && !by_exchange; i++) OK(pmr_window_wait(windows[i]));
    for (int side = 0; side < 2; side++)
      CHECK(holds(in[side], bytes, round + 5 * peers[side] + 100 * (1 - side)) && in[side][bytes] == 0xee);
  }
  OK(pmr_exchange_free(exchange));
  for (int side = 0; side < 2; side++) {
    OK(pmr_connection_free(links[side]));
    free(out[side]);
    free(in[side]);
  }
  for (int i = 0; i < 4; i++) OK(pmr_window_free(windows[i]));
}

CASE(halo_of_every_length) {
  for (int i = 0; i < 2 * LENGTHS; i++) ring_halo(lengths[i / 2], i % 2);
}

CASE(providers_and_the_null_rank) {
  const int peers[] = {PMR_NULL_RANK, rank, 1 - rank};
  const char *forced = getenv("PMR_PROVIDER"), *wanted[] = {"null", "self", forced ? forced : "shm"}, *name;
  for (int i = 0; i < 3; i++) {
    OK(pmr_connection_provider(connect_to(peers[i], 0), &name));
    CHECK(strcmp(name, wanted[i]) == 0);
  }
  pmr_connection *nowhere = connect_to(PMR_NULL_RANK, 0);
  unsigned char *buffer = filled(LONG, 1);
  pmr_window *receive = receiver(nowhere, buffer, LONG);
  size_t received = 1;
  complete(sender(nowhere, buffer, LONG));
  complete(receive);
  OK(pmr_window_received(receive, &received));
  CHECK(received == 0 && holds(buffer, LONG, 1));
}

CASE(own_buffers_and_prefixes) {
  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *send, *receive;
  double *out, *in;
  size_t bytes, count = 100000;
  OK(pmr_send_window_alloc(link, count, PMR_FLOAT64, &send));
  OK(pmr_recv_window_alloc(link, count, PMR_FLOAT64, &receive));
  OK(pmr_window_buffer(send, (void **)&out, &bytes));
  OK(pmr_window_buffer(receive, (void **)&in, NULL));
  CHECK(bytes == 8 * count && out[count - 1] == 0);
  for (size_t n = 0; n <= count; n = 3 * n + 1) {
    for (size_t i = 0; i < count; i++) out[i] = (double)(i + n), in[i] = -1;
    OK(pmr_window_init(receive));
    OK(pmr_window_post_bytes(send, 8 * n));
    OK(pmr_window_wait(receive));
    OK(pmr_window_wait(send));
    OK(pmr_window_received(receive, &bytes));
    CHECK(bytes == 8 * n && in[n] == -1 && (n == 0 || in[n - 1] == (double)(2 * n - 1)));
  }
}

CASE(receives_match_in_init_order) {
  pmr_connection *link = connect_to(1 - rank, 0);
  int out[] = {10, 20}, in[2];
  pmr_window *first = receiver(link, &in[0], 4), *second = receiver(link, &in[1], 4);
  pmr_window *early = sender(link, &out[0], 4), *late = sender(link, &out[1], 4);
  OK(pmr_window_init(first));
  OK(pmr_window_init(second));
  OK(pmr_window_init(late));
  OK(pmr_window_init(early));
  complete(early);
  complete(late);
  complete(second);
  complete(first);
  CHECK(in[0] == 10 && in[1] == 20);
}

CASE(tests_alone_complete_transfers) {
  pmr_connection *link = connect_to(1 - rank, 0);
  for (int i = 0; i < LENGTHS; i++) {
    size_t bytes = lengths[i];
    unsigned char *out = filled(bytes, rank), *in = filled(bytes, 9);
    pmr_window *windows[] = {sender(link, out, bytes), receiver(link, in, bytes)};
    pmr_exchange *exchange;
    OK(pmr_exchange_create(windows, 2, &exchange));
    for (int k = 0; k < 2; k++) OK(pmr_window_post(windows[k]));
    for (int k = 0; k < 2; k++)
      for (int done = 0; !done;) OK(pmr_window_test(windows[k], &done));
    OK(pmr_window_wait(windows[1])); /* allowed after a test */
    CHECK(holds(in, bytes, 1 - rank));
    fill(out, bytes, 4);
    OK(pmr_exchange_start(exchange));
    for (int done = 0; !done;) OK(pmr_exchange_test(exchange, &done));
    OK(pmr_exchange_wait(exchange));
    CHECK(holds(in, bytes, 4));
  }
}

CASE(strided_and_byte_swapped_arrays) {
  pmr_connection *link = connect_to(1 - rank, 0);
  uint32_t grid[4][4], column[4];
  int64_t four = 4, down = sizeof *grid, back = -4;
  pmr_array from = {sizeof from, &grid[0][1], PMR_UINT32, PMR_NATIVE_ENDIAN, 0, 1, &four, &down, 0};
  pmr_array to = {sizeof to, &column[3], PMR_UINT32, PMR_BIG_ENDIAN, 0, 1, &four, &back, 0};
  pmr_window *send, *receive;
  OK(pmr_send_window_array(link, &from, &send));
  OK(pmr_recv_window_array(link, &to, &receive));
  for (uint32_t round = 0; round < 3; round++) {
    for (uint32_t i = 0; i < 16; i++) grid[i / 4][i % 4] = i + 1000 * round;
    complete(send);
    complete(receive);
    for (uint32_t i = 0; i < 4; i++) CHECK(__builtin_bswap32(column[3 - i]) == 4 * i + 1 + 1000 * round);
  }
}

/* The idle rank calls pmr again only once the other has completed, and said so outside pmr. */
CASE(transfers_complete_while_their_owner_computes) {
  pmr_connection *link = connect_to(1 - rank, 0);
  unsigned char *buffer = filled(LONG, rank);
  pmr_window *window = rank == 0 ? sender(link, buffer, LONG) : receiver(link, buffer, LONG);
  for (int idle = 0; idle < 2; idle++) {
    char sign[] = "done by 0";
    sign[8] += (char)idle;
    fill(buffer, LONG, rank == 0 ? idle + 2 : 0);
    OK(pmr_window_post(window));
    while (rank == idle && access(sign, F_OK) != 0) continue;
    OK(pmr_window_wait(window));
    if (rank != idle) fclose(fopen(sign, "w"));
    CHECK(holds(buffer, LONG, idle + 2));
  }
}

CASE(a_freed_send_is_delivered_and_lets_go) {
  if (rank == 0) {
    pmr_connection *link = connect_to(1, 0);
    for (int i = 0; i < LENGTHS; i++) {
      unsigned char *buffer = mmap(NULL, lengths[i] + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      pmr_window *send = sender(link, fill(buffer, lengths[i], i), lengths[i]);
      OK(pmr_window_post(send));
      OK(pmr_window_free(send));
      munmap(buffer, lengths[i] + 1);
    }
  }
  OK(pmr_barrier(world));
  if (rank == 1) {
    unsigned char *buffer = filled(LONG, 0);
    pmr_window *receive = receiver(connect_to(0, 0), buffer, LONG);
    for (int i = 0; i < LENGTHS; i++) {
      size_t bytes;
      complete(receive);
      OK(pmr_window_received(receive, &bytes));
      CHECK(bytes == lengths[i] && holds(buffer, bytes, i));
    }
  }
}

BARE_CASE(an_exit_without_finalize_delivers) {
  join();
  unsigned char *buffer = filled(LONG, rank);
  if (rank == 0) {
    OK(pmr_window_post(sender(connect_to(1, 0), buffer, LONG)));
    return;
  }
  FAILS(pmr_barrier(world), PMR_ERR_PEER_FAILED, "rank 0"); /* so rank 0 has ended */
  complete(receiver(connect_to(0, 0), buffer, LONG));
  CHECK(holds(buffer, LONG, 0));
}

CASE(sends_that_nobody_receives_do_not_block_finalize) {
  OK(pmr_window_post(sender(connect_to(1 - rank, rank), filled(LONG, 0), LONG)));
  OK(pmr_window_post(sender(connect_to(1 - rank, 7), filled(LONG, 0), LONG)));
}

CASE(more_than_two_gibibytes) {
  size_t bytes = ((size_t)1 << 31) + 1, received;
  unsigned char *buffer = calloc(bytes, 1);
  pmr_connection *link = connect_to(1 - rank, 0);
  if (rank == 0) buffer[0] = 1, buffer[0x7ffff000] = 2, buffer[bytes - 1] = 3;
  pmr_window *window = rank == 0 ? sender(link, buffer, bytes) : receiver(link, buffer, bytes);
  complete(window);
  CHECK(buffer[0] == 1 && buffer[0x7ffff000] == 2 && buffer[bytes - 1] == 3);
  CHECK(rank == 0 || (pmr_window_received(window, &received) == 0 && received == bytes));
}

static void *swap_on_own_connection(void *id) {
  pmr_connection *link = connect_to(1 - rank, (int)(intptr_t)id);
  swap_and_check(link, 8, 2000);
  swap_and_check(link, 300000, 10);
  OK(pmr_connection_free(link));
  return NULL;
}

static void *swap_once(void *link) {
  swap_and_check(link, 100, 3);
  return NULL;
}

CASE(threads) {
  pthread_t threads[4];
  for (intptr_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, swap_on_own_connection, (void *)i);
  for (int i = 0; i < 500; i++) OK(pmr_barrier(world));
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);

  pmr_connection *shared = connect_to(1 - rank, 9);
  for (int i = 0; i < 20; i++) {
    pthread_create(threads, NULL, swap_once, shared);
    pthread_join(threads[0], NULL);
    swap_once(shared);
  }
}
