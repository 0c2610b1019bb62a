#include "watches.h"

#include <stdlib.h>
#include <string.h>

/* Leaves no views if memory has run out. */
static void take_views(watch *draft, const void *handle) {
  pmr_window_view first;
  size_t count = pmr_tool_watch(handle, &first, sizeof first, 1);
  if (count == 0 || !(draft->views = calloc(count, sizeof first))) return;
  draft->views[0] = first;
  draft->view_count = count == 1 || pmr_tool_watch(handle, draft->views, sizeof first, count) == count ? count : 0;
}

static watch describe(const call_facts *facts, const pmr_site *site) {
  watch draft = {.call = facts->call, .site = site->number, .peer = PMR_NULL_RANK, .sends = facts->bytes};
  take_views(&draft, facts->made);
  for (size_t i = 0; i < draft.view_count; i++)
    if (!draft.views[i].received && draft.views[i].peer != PMR_NULL_RANK) draft.sends += draft.views[i].bytes;
  draft.comm = draft.view_count ? draft.views[0].comm : facts->handle;
  if (facts->call == PMR_CALL_exchange_create) {
    draft.kind = WATCH_EXCHANGE;
    draft.comm = NULL; /* its windows may be of several */
  } else if (facts->call == PMR_CALL_halo) {
    draft.kind = WATCH_HALO;
  } else if (facts->call == PMR_CALL_persistent_allreduce || facts->call == PMR_CALL_persistent_allreduce_array) {
    draft.kind = WATCH_ALLREDUCE;
  } else if (draft.view_count) {
    draft.kind = draft.views[0].received ? WATCH_RECEIVE : WATCH_SEND;
    draft.peer = draft.views[0].peer;
  }
  return draft;
}

static void add(watch_table *table, const call_facts *facts, const pmr_site *site) {
  const size_t searched = offsetof(watch, comm); /* a stray search may be reading the fields before it */
  watch draft = describe(facts, site), **bucket = watch_bucket(table, facts->made);
  pthread_mutex_lock(&table->lock);
  watch *fresh = table->spare ? table->spare : calloc(1, sizeof *fresh);
  if (fresh) {
    table->spare = fresh->next;
    free(fresh->views); /* not at the drop: a finalize may end a call whose tool then looks at them */
    memcpy((char *)fresh + searched, (char *)&draft + searched, sizeof draft - searched);
    __atomic_store_n(&fresh->handle, facts->made, __ATOMIC_RELAXED);
    __atomic_store_n(&fresh->next, *bucket, __ATOMIC_RELEASE);
    __atomic_store_n(bucket, fresh, __ATOMIC_RELEASE);
  } else {
    free(draft.views);
  }
  pthread_mutex_unlock(&table->lock);
}

static int is_freed_by(const watch *watch, const call_facts *facts) {
  return facts->role == CALL_FINALIZES || (facts->role == CALL_FREES ? watch->handle : watch->comm) == facts->handle;
}

static void drop_freed(watch_table *table, watch **first, size_t buckets, const call_facts *facts) {
  pthread_mutex_lock(&table->lock);
  for (watch **bucket = first; bucket < first + buckets; bucket++) {
    for (watch **link = bucket, *gone; (gone = *link);) {
      if (!is_freed_by(gone, facts)) {
        link = &gone->next;
        continue;
      }
      __atomic_store_n(link, gone->next, __ATOMIC_RELEASE);
      __atomic_store_n(&gone->handle, NULL, __ATOMIC_RELAXED);
      __atomic_store_n(&gone->next, table->spare, __ATOMIC_RELEASE);
      table->spare = gone;
    }
  }
  pthread_mutex_unlock(&table->lock);
}

void watches_update(watch_table *table, const call_facts *facts, int code) {
  if (facts->role == CALL_MAKES && facts->made) {
    add(table, facts, pmr_tool_site());
  } else if (facts->role == CALL_FREES) {
    drop_freed(table, watch_bucket(table, facts->handle), 1, facts);
  } else if ((facts->role == CALL_FINALIZES && code == PMR_SUCCESS) || (facts->role == CALL_FREES_COMM && facts->handle)) {
    drop_freed(table, table->buckets, 1 << WATCH_BUCKET_BITS, facts);
  }
}
