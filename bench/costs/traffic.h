/* Checked traffic of sizes from 8 bytes to 16 MiB, for the programs that count what it costs. */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include "must.h"

enum { TRAFFIC_SIZES = 6 };

typedef struct {
  int peer;
  pmr_window *send[TRAFFIC_SIZES], *receive[TRAFFIC_SIZES];
  pmr_exchange *exchange[TRAFFIC_SIZES];
} traffic_link;

/* Joins the job, and makes the buffers resident. */
pmr_comm *traffic_init(void);
traffic_link traffic_connect(int peer);
/* Each of these returns how many transfers it made. */
long traffic_swap(const traffic_link *link);
long traffic_allreduce(void);

#endif
