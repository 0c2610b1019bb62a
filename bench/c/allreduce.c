#include "allreduce.h"

#include "bare.h"

static buffer in, out;
static bare_channel channel;

void allreduce_open(buffer terms, buffer sums) {
  in = terms;
  out = sums;
  payload_add_send(in, rank, 1);
  payload_add_receive(out, ranks * (ranks - 1) / 2, ranks);
}

void allreduce_by_pmr(long iterations) {
  while (iterations--) {
    payload_write();
    must(pmr_allreduce(world, in.pmr, out.pmr, in.count, PMR_FLOAT64, PMR_SUM));
    payload_check();
  }
}

static void by_mpi(long iterations) {
  while (iterations--) {
    payload_write();
    MPI_Allreduce(in.heap, out.heap, (int)in.count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    payload_check();
  }
}

static void by_bare_loop(long iterations) {
  while (iterations--) {
    payload_write();
    for (size_t sent = 0, received = 0; received < channel.pieces; received++) {
      for (; sent < channel.pieces && sent <= received + BARE_PIECES_AHEAD; sent++)
        bare_send(&channel, in.heap, sent);
      bare_receive_sum(&channel, in.heap, out.heap, received);
    }
    payload_check();
  }
}

ROW(on_two_ranks, "allreduce") {
  allreduce_open(new_buffer(), new_buffer());
  channel = bare_open(plan.bytes);
  RACE({"mpi", by_mpi, false}, {"pmr", allreduce_by_pmr, true}, {"bare", by_bare_loop, false});
  bare_close(&channel);
}

static void race_mpi_alone(void) {
  allreduce_open(new_buffer(), new_buffer());
  RACE({"mpi", by_mpi, false}, {"pmr", allreduce_by_pmr, true});
}

ROW(on_too_few_cores, "oversubscribed") { race_mpi_alone(); }

ROW(over_tcp, "tcp-allreduce") {
  expect_provider("tcp");
  race_mpi_alone();
}
