/* A record: memory in which a tool keeps its figures, and which outlives the process. It lies in a
 * file that the launcher holds, or else in the folder PMR_RECORDS. Package core/records reads it,
 * also while it changes, so a tool needs no last word to leave what it has seen. */
#ifndef PMR_RECORD_H
#define PMR_RECORD_H

#include <pthread.h>
#include <time.h>

#include "pmr_tool.h"

typedef struct record_header {
  char magic[8];
  uint64_t capacity; /* another record may follow in the file */
  uint64_t used;     /* the entries end here */
  char tool[16];
  int32_t instance; /* how many of this tool the process had started before */
  int32_t rank;
  int32_t ranks; /* 0 until the process has joined; -1 if its launcher does not tell */
  int32_t closed;
  uint64_t first_tick;
  int64_t first_monotonic, first_real; /* the two clocks then, in nanoseconds */
  uint64_t last_tick;                  /* at the last record_tick */
  uint64_t tick_length;                /* in 2^-32 ns: no floats, since the program may trap on them */
  char host[96];
} record_header;

/* A tool numbers its own kinds of entries from RECORD_OWN_KINDS on. */
enum { RECORD_COMMAND = 1, RECORD_CALL_NAMES, RECORD_SITE, RECORD_OWN_KINDS = 16 };

typedef struct record {
  record_header *header;
  pthread_mutex_t lock;
  size_t backed; /* the bytes for which the file system has found room */
  char *path;    /* in the folder, until the rank is known */
  uint8_t has_site[PMR_MAX_SITES];
} record;

/* Fills a zeroed record, during start. Only what is written of the capacity takes memory. */
int record_open(record *record, const char *tool, size_t capacity);

/* Fails a tool's start for an errno. It closes the record, unless that is NULL, so that no file is left. */
int record_refuse(record *record, int cause);

/* Follows a call that has joined a job. Until then a record does not count. */
void record_identify(record *record);

/* Appends an entry: a copy of `initial`, or zeros for NULL. It takes whole cache lines, of which the
 * first 8 bytes are the record's. Returns NULL if there is no room. */
void *record_add(record *record, uint32_t kind, const void *initial, size_t bytes);

void record_add_site(record *record, const pmr_site *site);

/* Lets the reader know the site by its number. */
static inline void record_site(record *record, const pmr_site *site) {
  if (!__atomic_load_n(&record->has_site[site->number], __ATOMIC_ACQUIRE)) record_add_site(record, site);
}

/* Shows that the process is alive, and measures the length of a tick over all the time so far. */
void record_tick(record *record);

/* Marks an orderly end. The memory stays, as other threads may still write. */
void record_close(record *record);

static inline int64_t record_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The time in ticks, as the core counts them too. */
static inline uint64_t record_now(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return (uint64_t)record_clock(CLOCK_MONOTONIC);
#endif
}

#endif
