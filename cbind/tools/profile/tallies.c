/* Finds room for what a thread counts. */
#include <stdlib.h>

#include "profile.h"

static void *make_tally(void *context) {
  profiler *profiler = context;
  thread_entry *entry = record_add(&profiler->record, ENTRY_THREAD, NULL, sizeof *entry);
  thread_tally *tally = entry ? calloc(1, sizeof *tally) : NULL;
  if (!tally) return NULL;
  tally->profiler = profiler;
  tally->entry = entry;
  return tally;
}

static void vacate_tally(void *seat) {
  thread_tally *tally = seat;
  tally->in_call = false;
  tally->entry->since = 0;
}

int tallies_open(profiler *profiler) {
  profiler->tallies = (seat_pool){.make = make_tally, .vacate = vacate_tally, .context = profiler};
  return seats_open(&profiler->tallies);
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
