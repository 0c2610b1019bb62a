/* A run of short windows queues none of them until something holds it up half way. */
#include "check.h"

#include <math.h>

enum { WINDOWS = 3, COUNT = 12, ROUNDS = 4 };

static int32_t cells[WINDOWS][2 * COUNT];
static pmr_connection *links[WINDOWS];
static pmr_window *windows[WINDOWS];
static pmr_exchange *exchange;

static pmr_window *window_on(pmr_connection *link, int32_t *data, int64_t count, int step, pmr_type type) {
  int64_t stride = step * (int64_t)sizeof *data;
  pmr_array array = {sizeof array, data, type, PMR_NATIVE_ENDIAN, 0, 1, &count, &stride, 0};
  pmr_window *window;
  OK((rank == 0 ? pmr_send_window_array : pmr_recv_window_array)(link, &array, &window));
  return window;
}

/* The last window takes every other cell. */
static int step_of(int k) { return k == WINDOWS - 1 ? 2 : 1; }

static int32_t value(int round, int k, int i) { return 10000 * round + 100 * k + i + 1; }

static void write_round(int round) {
  for (int k = 0; k < WINDOWS; k++)
    for (int i = 0; i < COUNT; i++) cells[k][i * step_of(k)] = value(round, k, i);
}

static void check_window(int round, int k, int count) {
  size_t received;
  OK(pmr_window_received(windows[k], &received));
  CHECK(received == count * sizeof(int32_t));
  for (int i = 0; i < count; i++) CHECK(cells[k][i * step_of(k)] == value(round, k, i));
}

static void run_round(int round) {
  if (rank == 0) write_round(round);
  OK(pmr_exchange_run(exchange));
  for (int k = 0; k < WINDOWS && rank == 1; k++) check_window(round, k, COUNT);
}

/* Rank 0 sends and rank 1 receives. The first rounds make this thread the links' owner. */
static void open_exchange(void) {
  for (int k = 0; k < WINDOWS; k++) {
    links[k] = connect_to(1 - rank, k);
    windows[k] = window_on(links[k], cells[k], COUNT, step_of(k), PMR_INT32);
  }
  OK(pmr_exchange_create(windows, WINDOWS, &exchange));
  for (int round = 0; round < ROUNDS; round++) run_round(round);
}

static void send_with_stand_in(int round, int odd, pmr_window *stand_in) {
  write_round(round);
  for (int k = 0; k < WINDOWS; k++) complete(k == odd ? stand_in : windows[k]);
}

CASE(a_run_meets_a_shorter_message) {
  open_exchange();
  for (int odd = 0; odd < WINDOWS; odd++) {
    if (rank == 0) send_with_stand_in(7, odd, window_on(links[odd], cells[odd], 5, step_of(odd), PMR_INT32));
    OK(pmr_barrier(world));
    if (rank == 1) OK(pmr_exchange_run(exchange));
    for (int k = 0; k < WINDOWS && rank == 1; k++) check_window(7, k, k == odd ? 5 : COUNT);
    run_round(8);
  }
}

CASE(a_run_meets_another_type) {
  open_exchange();
  for (int odd = 0; odd < WINDOWS; odd++) {
    if (rank == 0) send_with_stand_in(7, odd, window_on(links[odd], cells[odd], COUNT, step_of(odd), PMR_FLOAT32));
    OK(pmr_barrier(world));
    if (rank == 1) FAILS(pmr_exchange_run(exchange), PMR_ERR_MISMATCH, "float32");
    for (int k = 0; k < WINDOWS && rank == 1; k++) check_window(7, k, k == odd ? 0 : COUNT);
    run_round(8);
  }
}

CASE(a_run_that_times_out_leaves_all_its_windows_pending) {
  open_exchange();
  if (rank == 0) {
    write_round(7);
    complete(windows[0]);
  }
  OK(pmr_barrier(world));
  if (rank == 1) {
    OK(pmr_comm_set_timeout(world, 0.01));
    FAILS(pmr_exchange_run(exchange), PMR_ERR_TIMEOUT, "rank 0");
    OK(pmr_comm_set_timeout(world, INFINITY));
  }
  OK(pmr_barrier(world));
  for (int k = 1; k < WINDOWS && rank == 0; k++) complete(windows[k]);
  for (int k = 0; k < WINDOWS && rank == 1; k++) {
    OK(pmr_window_wait(windows[k]));
    check_window(7, k, COUNT);
  }
  run_round(8);
}

CASE(a_run_comes_after_an_earlier_receive) {
  open_exchange();
  int32_t earlier[COUNT] = {rank == 0 ? 42 : 0};
  pmr_window *first = window_on(links[1], earlier, COUNT, 1, PMR_INT32);
  OK(pmr_window_post(first));
  run_round(7);
  OK(pmr_window_wait(first));
  CHECK(earlier[0] == 42);
}

/* The middle ring fills first, as it carries more messages. */
CASE(runs_fill_a_ring) {
  open_exchange();
  int32_t extra = 0;
  pmr_window *between = window_on(links[1], &extra, 1, 1, PMR_INT32);
  for (int round = 0; round < 400; round++) {
    if (rank == 1 && round % 100 == 0) usleep(5000);
    run_round(round);
    if (round % 7 > 0) complete(between);
  }
}
