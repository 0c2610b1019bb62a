/* Usage: pmr run -n 3 memory. Prints rank 0's resident memory, and its growth, in bytes. */
#include <unistd.h>

#include "traffic.h"

/* From the page tables: the count in /proc/self/status is an estimate. */
static long resident_bytes(void) {
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  long kibibytes;
  must_hold(file && fscanf(file, "%*[^\n] Rss: %ld", &kibibytes) == 1, "/proc/self/smaps_rollup");
  fclose(file);
  return kibibytes * 1024;
}

static long growth_by_talking_to(int peer) {
  long before = resident_bytes();
  traffic_link link = traffic_connect(peer);
  traffic_swap(&link);
  return resident_bytes() - before;
}

int main(void) {
  pmr_comm *world;
  must(pmr_init(&world));
  usleep(200 * 1000); /* for the runtime's threads to settle */
  long idle = resident_bytes();

  traffic_init();
  if (pmr_rank(world) == 0) {
    /* The first connection also pages in the library's code, which all later ones share. */
    long first = growth_by_talking_to(1), next = growth_by_talking_to(2);
    printf("{\"idle\": %ld, \"first\": %ld, \"next\": %ld}\n", idle, first, next);
  } else {
    growth_by_talking_to(0);
  }
  must(pmr_finalize());
  return 0;
}
