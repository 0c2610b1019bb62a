/* Finds room for what a thread counts. */
#include <stdlib.h>
#include <unistd.h>

#include "profile.h"

thread_tally *tally_adopt(profiler *profiler) {
  pthread_mutex_lock(&profiler->lock);
  thread_tally *tally = profiler->spare_tallies;
  if (tally) profiler->spare_tallies = tally->next_spare;
  pthread_mutex_unlock(&profiler->lock);
  if (!tally) {
    thread_entry *entry = record_add(&profiler->record, ENTRY_THREAD, NULL, sizeof *entry);
    if (!entry || !(tally = calloc(1, sizeof *tally))) return NULL;
    tally->profiler = profiler;
    tally->entry = entry;
  }
  pthread_setspecific(profiler->tally_key, tally);
  return tally;
}

void tally_leave(void *left) {
  thread_tally *tally = left;
  profiler *profiler = tally->profiler;
  if (profiler->process != getpid()) return; /* a forked child shares the record, and may have got the lock held */
  tally->in_call = false;                    /* Python ends a daemon thread inside a call */
  tally->entry->since = 0;
  pthread_mutex_lock(&profiler->lock);
  tally->next_spare = profiler->spare_tallies;
  profiler->spare_tallies = tally;
  pthread_mutex_unlock(&profiler->lock);
}

calls_entry *tally_add_calls(thread_tally *tally, const pmr_site *site, pmr_call call) {
  record *record = &tally->profiler->record;
  calls_entry **first = &tally->sites[site->number].calls;
  record_site(record, site);
  calls_entry draft = {.site = site->number, .call = call, .least = UINT64_MAX, .next = *first};
  calls_entry *entry = record_add(record, ENTRY_CALLS, &draft, sizeof draft);
  return entry ? *first = entry : NULL;
}

windows_entry *tally_windows(thread_tally *tally, const watch *watch) {
  windows_entry **first = &tally->sites[watch->site].windows;
  for (windows_entry *entry = *first; entry; entry = entry->next)
    if (entry->call == watch->call && entry->peer == watch->peer) return entry;
  windows_entry draft = {.site = watch->site, .call = watch->call, .kind = watch->kind, .peer = watch->peer, .next = *first};
  windows_entry *entry = record_add(&tally->profiler->record, ENTRY_WINDOWS, &draft, sizeof draft);
  return entry ? *first = entry : NULL;
}
