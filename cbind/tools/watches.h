/* What a tool knows of the windows and exchanges that are alive. */
#ifndef PMR_WATCHES_H
#define PMR_WATCHES_H

#include <pthread.h>

#include "facts.h"

typedef enum watch_kind { WATCH_SEND, WATCH_RECEIVE, WATCH_EXCHANGE, WATCH_HALO, WATCH_ALLREDUCE } watch_kind;

/* The program makes its calls on one window one at a time, so the fields need no lock. */
typedef struct watch {
  const void *handle;
  struct watch *next;
  const void *comm; /* with which it is freed */
  watch_kind kind;
  pmr_call call; /* that made it, and where */
  uint32_t site;
  int peer;       /* a world rank, or PMR_NULL_RANK if there is none or it is no single window */
  uint64_t sends; /* bytes in each transfer, unless a part is posted */
  size_t view_count;
  pmr_window_view *views;

  enum { WATCH_IDLE, WATCH_PENDING, WATCH_TESTED } phase;
  uint64_t copied_until; /* the views' ticks when it began */
  void *owner, *note;    /* the tool's; NULL at first */
} watch;

enum { WATCH_BUCKET_BITS = 12 };

/* It starts as zeros. A watch's memory is used again, but never freed, so a search needs no lock. */
typedef struct watch_table {
  pthread_mutex_t lock;
  watch *spare;
  watch *buckets[1 << WATCH_BUCKET_BITS];
} watch_table;

/* Follows a call that has returned this code: it adds or drops watches, as the role says. A free that fails
 * may have freed all the same. */
void watches_update(watch_table *table, const call_facts *facts, int code);

static inline watch **watch_bucket(watch_table *table, const void *handle) {
  return &table->buckets[(uintptr_t)handle * 0x9e3779b97f4a7c15u >> (64 - WATCH_BUCKET_BITS)];
}

static inline watch *watch_search(watch_table *table, const void *handle) {
  watch *found = __atomic_load_n(watch_bucket(table, handle), __ATOMIC_ACQUIRE);
  while (found && __atomic_load_n(&found->handle, __ATOMIC_RELAXED) != handle) found = __atomic_load_n(&found->next, __ATOMIC_ACQUIRE);
  return found;
}

/* NULL for a bad handle. A search goes astray if another thread drops a watch under it, and is then repeated. */
static inline watch *watch_find(watch_table *table, const void *handle) {
  if (!handle) return NULL;
  watch *found = watch_search(table, handle);
  if (found) return found;
  pthread_mutex_lock(&table->lock);
  found = watch_search(table, handle);
  pthread_mutex_unlock(&table->lock);
  return found;
}

/* The bytes that a post or a run has sent. */
static inline uint64_t watch_sent(const watch *watch, const call_facts *facts) {
  return facts->call == PMR_CALL_window_post_bytes && watch->sends ? facts->bytes : watch->sends;
}

/* The bytes that the transfer which has just ended has brought. */
static inline uint64_t watch_received(const watch *watch) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < watch->view_count; i++)
    if (watch->views[i].received) bytes += *watch->views[i].received;
  return bytes;
}

static inline uint64_t watch_copy_ticks(const watch *watch) {
  uint64_t ticks = 0;
  for (size_t i = 0; i < watch->view_count; i++) ticks += __atomic_load_n(watch->views[i].copy_ticks, __ATOMIC_RELAXED);
  return ticks;
}

#endif
