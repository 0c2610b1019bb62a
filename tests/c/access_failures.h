/* What the cases of one-sided calls after a failure share. Each rank that gets through its case says so. */
#ifndef ACCESS_FAILURES_H
#define ACCESS_FAILURES_H

#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>

#include "fates.h"
#include "symmetric.h"

/* The victim is rank 1. Memory comes as a heap, as a region of the program's own, and as one from pmr_alloc. */
enum { VICTIM = 1, HEAP = 0, PRIVATE = 1, SHARED = 2, KINDS = 3, ROUNDS = 100 };

typedef struct board {
  uint64_t lock, other_lock, counter, guarded, flag, signal;
  unsigned char data[];
} board;

static pmr_heap *heaps[KINDS];
static board *boards[KINDS];
static const uint64_t one = 1;

#define EACH(kind) for (int kind = 0; kind < KINDS; kind++)

#define SURVIVED(name)           \
  static void name##_part(void); \
  CASE(name) {                   \
    name##_part();               \
    puts("survived");            \
  }                              \
  static void name##_part(void)

static inline void expose(size_t data_bytes) {
  size_t bytes = sizeof(board) + data_bytes + (16 << 10);
  heaps[HEAP] = new_heap(2 * bytes);
  boards[HEAP] = zeros(heaps[HEAP], bytes);
  boards[PRIVATE] = calloc(1, bytes);
  OK(pmr_alloc(bytes, (void **)&boards[SHARED]));
  for (int kind = PRIVATE; kind < KINDS; kind++) OK(pmr_region_create(world, boards[kind], bytes, &heaps[kind]));
}

/* A barrier for those that are left. */
static inline void meet(void) { OK(pmr_agree(world, &(int){1})); }

/* The victim dies once all have come this far. */
static inline void strike(void) {
  meet();
  if (rank == VICTIM) raise(SIGKILL);
}

/* SIGALRM ends the victim wherever it is. */
static inline void strike_at_random(void) {
  meet();
  if (rank == VICTIM) ualarm(1 + (useconds_t)((uint64_t)(seconds_of(CLOCK_MONOTONIC) * 1e6) % 20000), 0);
}

static inline int blames(int status, int first, int count) {
  int ranks[4];
  if (status != PMR_ERR_PEER_FAILED || pmr_error_ranks(ranks, 4) != (size_t)count) return 0;
  for (int i = 0; i < count; i++)
    if (ranks[i] != first + i) return 0;
  return 1;
}

/* A program that asks at once finds the dead rank listed. */
#define BLAMES_VICTIM(call) CHECK(blames(call, VICTIM, 1) && known_deaths() == 1)

static inline uint64_t fetch(int kind, uint64_t *place, int target) {
  uint64_t word;
  OK(pmr_fetch(heaps[kind], place, &word, PMR_UINT64, target));
  return word;
}

static inline void await_tickets(int kind, uint64_t *lock, int home, uint64_t tickets) {
  while (fetch(kind, lock, home) >> 32 < tickets) usleep(200);
}

enum { PUT, GET, IPUT, IGET, EMPTY_PUT, LONG_PUT, SIGNAL, ACCUMULATE, ADD, FETCH, COMPARE_SWAP, TRY_LOCK, CALLS };

static inline int access_by(int call, int kind, int target) {
  static char lengthy[16 << 10];
  static uint64_t word;
  pmr_heap *heap = heaps[kind];
  board *b = boards[kind];
  switch (call) {
    case PUT: return pmr_put(heap, b->data, &one, 8, target);
    case GET: return pmr_get(heap, &word, b->data, 8, target);
    case IPUT: return pmr_iput(heap, b->data, &one, 8, target);
    case IGET: return pmr_iget(heap, &word, b->data, 8, target);
    case EMPTY_PUT: return pmr_put(heap, b->data, &one, 0, target);
    case LONG_PUT: return pmr_put(heap, b->data, lengthy, sizeof lengthy, target);
    case SIGNAL: return pmr_put_signal(heap, b->data, &one, 8, &b->signal, 1, PMR_SIGNAL_ADD, target);
    case ACCUMULATE: return pmr_accumulate(heap, &b->signal, &one, 1, PMR_UINT64, PMR_SUM, target);
    case ADD: return pmr_add(heap, &b->signal, &one, PMR_UINT64, target);
    case FETCH: return pmr_fetch(heap, &b->signal, &word, PMR_UINT64, target);
    case COMPARE_SWAP: return pmr_compare_swap(heap, &b->signal, &one, &one, &word, PMR_UINT64, target);
    default: return pmr_try_lock(heap, &b->other_lock, &(int){0}, target);
  }
}

static inline int leftovers(void) {
  int count = 0;
  char line[512], path[300];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) count += strstr(line, "pmr-shared") != NULL;
  fclose(maps);
  DIR *descriptors = opendir("/proc/self/fd");
  for (struct dirent *entry; (entry = readdir(descriptors));) {
    snprintf(path, sizeof path, "/proc/self/fd/%s", entry->d_name);
    memset(line, 0, sizeof line);
    count += readlink(path, line, sizeof line - 1) > 0 && strstr(line, "pmr-shared");
  }
  closedir(descriptors);
  return count;
}

/* Rank 0 closes first, while the others wait for it in another call. */
static inline void close_apart(int status) {
  if (rank > 0) meet();
  EACH(kind) {
    CHECK(pmr_heap_close(heaps[kind]) == status);
    CHECK(pmr_quiet(heaps[kind]) == PMR_ERR_HANDLE);
  }
  if (rank == 0) meet();
  CHECK(leftovers() == 0);
}

#endif
