#include "traffic.h"

#include "payload.h"

enum { LARGEST_BYTES = 16 << 20 };

/* Enough repeats to go round any ring several times. */
static const struct {
  size_t bytes;
  long repeats;
} mix[TRAFFIC_SIZES] = {{8, 10000},     {256, 5000},  {4 << 10, 1000},
                        {64 << 10, 64}, {1 << 20, 8}, {LARGEST_BYTES, 1}};

static pmr_comm *world;
static double *out, *in;

static double *resident_buffer(void) {
  double *data = malloc(LARGEST_BYTES);
  must_hold(data != NULL, "malloc");
  for (size_t i = 0; i < LARGEST_BYTES / sizeof(double); i++) data[i] = -1;
  return data;
}

pmr_comm *traffic_init(void) {
  must(pmr_init(&world));
  out = resident_buffer();
  in = resident_buffer();
  return world;
}

traffic_link traffic_connect(int peer) {
  traffic_link link = {.peer = peer};
  pmr_connection *connection;
  must(pmr_connect(world, peer, 0, 0, &connection));
  for (size_t k = 0; k < TRAFFIC_SIZES; k++) {
    must(pmr_send_window(connection, out, mix[k].bytes, &link.send[k]));
    must(pmr_recv_window(connection, in, mix[k].bytes, &link.receive[k]));
    must(pmr_exchange_create((pmr_window *[]){link.receive[k], link.send[k]}, 2, &link.exchange[k]));
  }
  return link;
}

static void expect(size_t bytes, int base, int scale) {
  size_t count = bytes / sizeof(double);
  payload_reset();
  payload_add_send((buffer){out, out, count}, pmr_rank(world), 1);
  payload_add_receive((buffer){in, in, count}, base, scale);
  payload_select("pmr", true);
}

long traffic_swap(const traffic_link *link) {
  long transfers = 0;
  for (size_t k = 0; k < TRAFFIC_SIZES; k++) {
    expect(mix[k].bytes, link->peer, 1);
    for (long repeat = 0; repeat < mix[k].repeats; repeat++, transfers += 2) {
      payload_write();
      must(pmr_exchange_run(link->exchange[k]));
      payload_check();

      payload_write();
      must(pmr_window_post(link->send[k]));
      must(pmr_window_post(link->receive[k]));
      must(pmr_window_wait(link->send[k]));
      must(pmr_window_wait(link->receive[k]));
      payload_check();
    }
  }
  return transfers;
}

long traffic_allreduce(void) {
  int ranks = pmr_size(world);
  long transfers = 0;
  for (size_t k = 0; k < TRAFFIC_SIZES; k++) {
    expect(mix[k].bytes, ranks * (ranks - 1) / 2, ranks);
    for (long repeat = 0; repeat < mix[k].repeats; repeat++, transfers++) {
      payload_write();
      must(pmr_allreduce(world, out, in, mix[k].bytes / sizeof(double), PMR_FLOAT64, PMR_SUM));
      payload_check();
    }
  }
  return transfers;
}
