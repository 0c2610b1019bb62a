/* Bad input gets a clear error, and loses nothing. */
#include "check.h"

#include <math.h>

BARE_CASE(handles) {
  char byte = 0;
  int done;
  pmr_connection *link;
  pmr_window *window;
  pmr_exchange *exchange;
  FAILS(pmr_barrier(NULL), PMR_ERR_HANDLE, "init");
  OK(pmr_finalize());
  FAILS(pmr_init(NULL), PMR_ERR_ARGUMENT, "NULL");
  join();
  FAILS(pmr_barrier(NULL), PMR_ERR_HANDLE, "null");
  FAILS(pmr_window_wait(NULL), PMR_ERR_HANDLE, "window is null");
  FAILS(pmr_exchange_run(NULL), PMR_ERR_HANDLE, "exchange is null");
  FAILS(pmr_send_window(NULL, &byte, 1, &window), PMR_ERR_HANDLE, "connection is null");
  FAILS(pmr_abort(NULL, 1, "no"), PMR_ERR_HANDLE, "null");
  FAILS(pmr_window_post((pmr_window *)&byte), PMR_ERR_HANDLE, "never was one");
  FAILS(pmr_window_post((pmr_window *)world), PMR_ERR_HANDLE, "never was one");
  CHECK(pmr_rank(NULL) == -1 && pmr_size((pmr_comm *)-1) == -1);

  link = connect_to(PMR_NULL_RANK, 0);
  window = sender(link, &byte, 1);
  OK(pmr_exchange_create(&window, 1, &exchange));
  OK(pmr_exchange_run(exchange));
  OK(pmr_window_free(window));
  pmr_window *heir = sender(link, &byte, 1); /* takes the freed one's place */
  complete(heir);
  FAILS(pmr_window_post(window), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_window_test(window, &done), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_window_free(window), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_exchange_run(exchange), PMR_ERR_HANDLE, "freed");
  OK(pmr_exchange_free(exchange));
  FAILS(pmr_exchange_free(exchange), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_exchange_create(&window, 1, &exchange), PMR_ERR_HANDLE, "window 0");
  OK(pmr_connection_free(link));
  FAILS(pmr_connection_free(link), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_window_post(heir), PMR_ERR_HANDLE, "its connection was freed");
  OK(pmr_window_free(heir));

  pmr_comm *first = world;
  join();
  CHECK(world == first);
  window = sender(connect_to(rank, 0), &byte, 1);
  OK(pmr_finalize());
  OK(pmr_finalize());
  join();
  OK(pmr_barrier(world));
  FAILS(pmr_barrier(first), PMR_ERR_HANDLE, "freed");
  FAILS(pmr_window_post(window), PMR_ERR_HANDLE, "freed");
  CHECK(pmr_rank(first) == -1);
}

static int refuse(const void *in, void *inout, size_t count, void *context) {
  (void)in, (void)inout, (void)count, (void)context;
  return 7;
}

CASE(arguments) {
  double x[4] = {1, 2, 3, 4};
  pmr_connection *link;
  pmr_window *window;
  pmr_exchange *exchange;
  size_t bytes;
  FAILS(pmr_connect(world, size, 0, 0, &link), PMR_ERR_ARGUMENT, "rank 2 is out of range");
  FAILS(pmr_connect(world, -1, 0, 0, &link), PMR_ERR_ARGUMENT, "from 0 to 1");
  FAILS(pmr_comm_set_timeout(world, -1), PMR_ERR_ARGUMENT, "timeout");
  FAILS(pmr_comm_set_timeout(world, NAN), PMR_ERR_ARGUMENT, "timeout");
  link = connect_to(1 - rank, 0);
  FAILS(pmr_send_window(link, NULL, 8, &window), PMR_ERR_ARGUMENT, "NULL");
  FAILS(pmr_recv_window(link, x, (size_t)-8, &window), PMR_ERR_ARGUMENT, "-8");
  FAILS(pmr_recv_window_alloc(link, (size_t)-8, PMR_INT32, &window), PMR_ERR_ARGUMENT, "negative");
  FAILS(pmr_recv_window_alloc(link, 1, (pmr_type)99, &window), PMR_ERR_ARGUMENT, "pmr_type");
  OK(pmr_send_window_alloc(link, 4, PMR_FLOAT64, &window));
  FAILS(pmr_window_post_bytes(window, 40), PMR_ERR_ARGUMENT, "40 bytes of a window of 32");
  FAILS(pmr_window_post_bytes(window, 12), PMR_ERR_ARGUMENT, "whole elements");
  FAILS(pmr_window_received(window, &bytes), PMR_ERR_ARGUMENT, "receive window");
  FAILS(pmr_window_post_bytes(receiver(link, x, 8), 8), PMR_ERR_ARGUMENT, "only a send");
  FAILS(pmr_exchange_create((pmr_window *[]){window, window}, 2, &exchange), PMR_ERR_ARGUMENT, "the same");
  FAILS(pmr_exchange_create(&window, (size_t)-1, &exchange), PMR_ERR_ARGUMENT, "limit");

  int64_t four = 4, two = 2, zero = 0;
  pmr_array whole = {sizeof whole, x, PMR_FLOAT64, 0, 0, 1, &four, NULL, 0}, other = whole;
  other.strides = &zero;
  FAILS(pmr_recv_window_array(link, &other, &window), PMR_ERR_ARGUMENT, "overlap");
  other = whole, other.size = 8;
  FAILS(pmr_send_window_array(link, &other, &window), PMR_ERR_ARGUMENT, "sizeof(pmr_array)");
  for (int round = 0; round < 2; round++) { /* the second through the direct entry */
    other = whole, other.shape = &two;
    FAILS(pmr_allreduce_array(world, &whole, &other, PMR_SUM), PMR_ERR_ARGUMENT, "4 elements and the output 2");
    other = whole, other.type = PMR_INT64;
    FAILS(pmr_allreduce_array(world, &whole, &other, PMR_SUM), PMR_ERR_TYPE, "float64 and the output int64");
    FAILS(pmr_allreduce(world, x, x, 1, PMR_FLOAT64, PMR_BAND), PMR_ERR_TYPE, "float64 elements have no \"band\"");
    FAILS(pmr_allreduce(world, x, x, 1, PMR_COMPLEX128, PMR_MAX), PMR_ERR_TYPE, "complex128");
    FAILS(pmr_allreduce(world, x, x, 1, PMR_BYTES, PMR_SUM), PMR_ERR_TYPE, "bytes");
    FAILS(pmr_allreduce(world, x, x, 1, PMR_FLOAT64, (pmr_op)256), PMR_ERR_ARGUMENT, "pmr_op");
    FAILS(pmr_allreduce(world, x, x, 1, (pmr_type)(256 + PMR_FLOAT64), PMR_SUM), PMR_ERR_ARGUMENT, "pmr_type");
    FAILS(pmr_allreduce(world, NULL, x, 1, PMR_FLOAT64, PMR_SUM), PMR_ERR_ARGUMENT, "NULL");
    FAILS(pmr_allreduce(world, x, x, (size_t)1 << 61, PMR_FLOAT64, PMR_SUM), PMR_ERR_ARGUMENT, "address space");
    OK(pmr_allreduce(world, x, x, 4, PMR_FLOAT64, PMR_SUM));
  }
  CHECK(x[3] == 16);
  int status = pmr_allreduce_function(world, &whole, &whole, refuse, NULL);
  CHECK(status == PMR_ERR_CALLBACK || status == PMR_ERR_REVOKED);
  FAILS(pmr_barrier(world), PMR_ERR_REVOKED, "when the function failed");
}

CASE(calls_out_of_order) {
  pmr_connection *link = connect_to(1 - rank, 0);
  int out, in, done;
  pmr_window *send = sender(link, &out, sizeof out), *receive = receiver(link, &in, sizeof in);
  pmr_exchange *exchange;
  OK(pmr_exchange_create((pmr_window *[]){send, receive}, 2, &exchange));
  for (out = 0; out < 3; out++) {
    FAILS(pmr_window_wait(send), PMR_ERR_STATE, "not pending");
    FAILS(pmr_window_test(receive, &done), PMR_ERR_STATE, "not pending");
    FAILS(pmr_exchange_wait(exchange), PMR_ERR_STATE, "start it");
    OK(pmr_window_init(send));
    FAILS(pmr_window_init(send), PMR_ERR_STATE, "init twice");
    FAILS(pmr_window_wait(send), PMR_ERR_STATE, "post it");
    OK(pmr_window_post(receive));
    FAILS(pmr_window_post(receive), PMR_ERR_STATE, "still pending");
    FAILS(pmr_exchange_start(exchange), PMR_ERR_STATE, "still pending"); /* and must not post the send */
    complete(send);
    OK(pmr_window_wait(receive));
    CHECK(in == out);
  }
}

CASE(messages_that_do_not_fit) {
  pmr_connection *link = connect_to(1 - rank, 0);
  for (size_t count = 2; count < 1 << 22; count *= 30) {
    pmr_window *floats, *doubles;
    unsigned char *small = filled(4 * count, 1);
    OK(pmr_send_window_alloc(link, count, PMR_FLOAT32, &floats));
    OK(pmr_recv_window_alloc(link, count, PMR_FLOAT64, &doubles));
    pmr_exchange *mistyped, *truncated;
    OK(pmr_exchange_create((pmr_window *[]){doubles, floats}, 2, &mistyped));
    OK(pmr_exchange_create((pmr_window *[]){receiver(link, small, 4 * count - 1), floats}, 2, &truncated));
    FAILS(pmr_exchange_run(mistyped), PMR_ERR_MISMATCH, "sent float32");
    CHECK(strstr(pmr_error_message(), "holds float64"));
    FAILS(pmr_exchange_run(truncated), PMR_ERR_TRUNCATED, "enlarge the window");
    CHECK(holds(small, 4 * count, 1));
    swap_and_check(link, 100, 2);
  }
}

CASE(structs_match_by_size_and_id) {
  pmr_connection *link = connect_to(1 - rank, 0);
  double out[2] = {1, 2}, in[2] = {0, 0};
  int64_t one = 1;
  pmr_array pairs = {sizeof pairs, out, PMR_BYTES, 0, sizeof out, 1, &one, NULL, 5};
  pmr_window *send, *receive;
  OK(pmr_send_window_array(link, &pairs, &send));
  pairs.data = in;
  for (pairs.element_id = 6;; pairs.element_id--) {
    OK(pmr_recv_window_array(link, &pairs, &receive));
    complete(send);
    OK(pmr_window_post(receive));
    if (pairs.element_id == 5) break;
    FAILS(pmr_window_wait(receive), PMR_ERR_MISMATCH, "sent elements of 16 bytes with type id 5");
    CHECK(in[1] == 0);
  }
  OK(pmr_window_wait(receive));
  CHECK(in[1] == 2);
}

BARE_CASE(ranks_that_disagree) {
  static double x[100000];
  const struct {
    size_t count;
    pmr_type type;
    pmr_op op;
    const char *words;
  } odd[] = {{3, PMR_FLOAT64, PMR_SUM, "3 x float64"},
             {100000, PMR_FLOAT64, PMR_SUM, "100000 x float64"},
             {2, PMR_INT64, PMR_SUM, "2 x int64"},
             {2, PMR_FLOAT64, PMR_MAX, "(max,"},
             {0, PMR_BYTES, PMR_SUM, "a barrier"}};
  for (int i = 0; i < 5; i++) {
    join();
    if (i % 2) OK(pmr_barrier(world));
    int status = rank != size - 1       ? pmr_allreduce(world, x, x, 2, PMR_FLOAT64, PMR_SUM)
                 : odd[i].count == 0 ? pmr_barrier(world)
                                       : pmr_allreduce(world, x, x, odd[i].count, odd[i].type, odd[i].op);
    FAILS(status, PMR_ERR_MISMATCH, odd[i].words);
    CHECK(strstr(pmr_error_message(), "(sum, 2 x float64)"));
    FAILS(pmr_barrier(world), PMR_ERR_REVOKED, odd[i].words);
    OK(pmr_finalize());
  }
}

BARE_CASE(settings_set_by_the_program) {
  setenv("PMR_PROVIDER", "pigeon", 1);
  FAILS(pmr_init(&world), PMR_ERR_SETTING, "pigeon");
  setenv("PMR_PROVIDER", "shm", 1); /* Go is running by now, and its own copy is stale */
  join();
  OK(pmr_barrier(world));
}
