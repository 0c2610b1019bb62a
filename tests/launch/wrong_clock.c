/* Linked into a program with -rdynamic, it sets the real time of each rank an hour ahead of the last one's. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  int status = (int)syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += 3600 * atoi(getenv("PMR_RANK"));
  return status;
}
