/* The profiler only counts, in its record. Package core/profile reads these entries, and does the rest. */
#ifndef PMR_PROFILE_H
#define PMR_PROFILE_H

#include <stdbool.h>

#include "../record.h"
#include "../seats.h"
#include "../watches.h"

/* All times are in ticks. */
enum { ENTRY_CLOCK = RECORD_OWN_KINDS, ENTRY_THREAD, ENTRY_CALLS, ENTRY_WINDOWS, ENTRY_TRAFFIC };

/* It runs while the process is in a job and profiling is on. */
typedef struct clock_entry {
  uint64_t elapsed; /* until it last stopped */
  uint64_t since;   /* 0 while it stands */
  uint64_t joining, leaving; /* in the calls before it starts and after it stops */
  uint64_t joined; /* 1 from init to finalize */
} clock_entry;

typedef struct thread_entry {
  uint64_t communicating;
  uint64_t unlisted; /* calls for whose site the record had no room */
  uint64_t since;    /* the start of the call that it is in, or 0 */
  uint32_t site, call;
} thread_entry;

/* This and the next belong to one thread. */
typedef struct calls_entry {
  uint32_t site, call;
  uint64_t count, total, least, most, bytes;
  struct calls_entry *next; /* of the same site */
} calls_entry;

typedef struct windows_entry {
  uint32_t site, call;
  int32_t kind, peer;
  uint64_t transfers, bytes, init, post, wait, copy;
  struct windows_entry *next; /* of the same site */
} windows_entry;

typedef struct traffic_counts {
  uint64_t messages, bytes, fetched_bytes, pauses_suffered, pauses_imposed;
} traffic_counts;

typedef struct traffic_entry {
  int32_t peer;
  char provider[12];
  traffic_counts counts;
} traffic_entry;

typedef struct site_tallies {
  calls_entry *calls;
  windows_entry *windows;
} site_tallies;

typedef struct profiler profiler;

typedef struct thread_tally {
  seat seat;
  profiler *profiler;
  thread_entry *entry;
  bool in_call;
  site_tallies sites[PMR_MAX_SITES];
} thread_tally;

/* The core's counts for one peer and provider. */
typedef struct route {
  traffic_entry *entry;
  traffic_counts last;
} route;

struct profiler {
  bool on, counting; /* the second is also off outside a job */
  seat_pool tallies;
  watch_table watches;
  record record;

  pthread_mutex_t lock; /* for all below */
  clock_entry *clock;
  bool stopped;
  void *routes; /* a tree of search.h */
  pmr_traffic *reading;
  size_t reading_room;
};

/* Returns an errno. */
int tallies_open(profiler *profiler);

/* Each gives NULL if there is no room. */
calls_entry *tally_add_calls(thread_tally *tally, const pmr_site *site, pmr_call call);
windows_entry *tally_windows(thread_tally *tally, const watch *watch);

/* Adds what the core has sent since the last reading, if profiling is on. Needs the lock. */
void traffic_read(profiler *profiler);

/* Starts a thread that reads the traffic now and then, for a rank that is killed. Returns an errno. */
int traffic_follow(profiler *profiler);

#endif
