/* What the test programs share. A program defines cases, and runs those that its arguments name. */
#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE
#include <pmr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pmr_comm *world;
static int rank, size;

#define CHECK(condition)                                                                             \
  do {                                                                                               \
    if (!(condition)) {                                                                              \
      fprintf(stderr, "%s:%d: rank %d: %s is false; last error: %s\n", __FILE__, __LINE__, rank, #condition, \
              pmr_error_message());                                                                  \
      exit(99);                                                                                      \
    }                                                                                                \
  } while (0)

#define OK(call) CHECK((call) == PMR_SUCCESS)

/* The call fails with this code, and its message holds these words. */
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(pmr_error_message(), words))

static struct {
  const char *title;
  void (*run)(void);
} cases[64];
static int case_count;

/* A case that starts pmr by itself. */
#define BARE_CASE(name)                                       \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    cases[case_count].title = #name;                     \
    cases[case_count++].run = name;                           \
  }                                                           \
  static void name(void)

#define CASE(name)               \
  static void name##_body(void); \
  BARE_CASE(name) {              \
    join();                      \
    name##_body();               \
    OK(pmr_finalize());          \
  }                              \
  static void name##_body(void)

static inline void join(void) {
  OK(pmr_init(&world));
  rank = pmr_rank(world);
  size = pmr_size(world);
}

static inline double seconds_of(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static inline pmr_connection *connect_to(int peer, int id) {
  pmr_connection *link;
  OK(pmr_connect(world, peer, id, id, &link));
  return link;
}

static inline pmr_window *sender(pmr_connection *link, const void *buffer, size_t bytes) {
  pmr_window *window;
  OK(pmr_send_window(link, buffer, bytes, &window));
  return window;
}

static inline pmr_window *receiver(pmr_connection *link, void *buffer, size_t bytes) {
  pmr_window *window;
  OK(pmr_recv_window(link, buffer, bytes, &window));
  return window;
}

static inline void complete(pmr_window *window) {
  OK(pmr_window_post(window));
  OK(pmr_window_wait(window));
}

static inline unsigned char pattern(size_t at, int seed) { return (unsigned char)(at * 7 + at / 251 + (size_t)seed); }

static inline unsigned char *fill(unsigned char *buffer, size_t bytes, int seed) {
  for (size_t i = 0; i < bytes; i++) buffer[i] = pattern(i, seed);
  return buffer;
}

static inline unsigned char *filled(size_t bytes, int seed) { return fill(malloc(bytes + 1), bytes, seed); }

static inline int holds(const unsigned char *buffer, size_t bytes, int seed) {
  for (size_t i = 0; i < bytes; i++)
    if (buffer[i] != pattern(i, seed)) return 0;
  return 1;
}

/* Swaps messages of this length with the other of two ranks, a few times, and checks them. */
static inline void swap_and_check(pmr_connection *link, size_t bytes, int rounds) {
  unsigned char *out = filled(bytes, 0), *in = filled(bytes, 0);
  pmr_window *windows[] = {receiver(link, in, bytes), sender(link, out, bytes)};
  pmr_exchange *exchange;
  OK(pmr_exchange_create(windows, 2, &exchange));
  for (int round = 1; round <= rounds; round++) {
    fill(out, bytes, 2 * round + rank);
    OK(pmr_exchange_run(exchange));
    CHECK(holds(in, bytes, 2 * round + 1 - rank));
  }
  OK(pmr_exchange_free(exchange));
  OK(pmr_window_free(windows[0]));
  OK(pmr_window_free(windows[1]));
  free(out);
  free(in);
}

int main(int argc, char **argv) {
  CHECK(argc > 1);
  for (int named = 1; named < argc; named++) {
    int i = 0;
    while (i < case_count && strcmp(cases[i].title, argv[named]) != 0) i++;
    if (i == case_count) {
      fputs("no such case\n", stderr);
      return 2;
    }
    cases[i].run();
  }
  return 0;
}

#endif
