/* Finds room for a thread's events. */
#include <stdlib.h>

#include "trace.h"

static uint64_t take_allowance(tracer *tracer, uint64_t most) {
  pthread_mutex_lock(&tracer->lock);
  uint64_t events = tracer->allowance < most ? tracer->allowance : most;
  tracer->allowance -= events;
  pthread_mutex_unlock(&tracer->lock);
  return events;
}

static void *make_track(void *context) {
  tracer *tracer = context;
  track *fresh = calloc(1, sizeof *fresh);
  pthread_mutex_lock(&tracer->lock); /* the record has the tracks in the order of their numbers */
  track_entry *entry = fresh ? record_add(&tracer->record, ENTRY_TRACK, NULL, sizeof *entry) : NULL;
  if (entry) entry->number = tracer->track_count++;
  pthread_mutex_unlock(&tracer->lock);
  if (!entry) {
    free(fresh);
    return NULL;
  }
  fresh->tracer = tracer;
  fresh->entry = entry;
  take_allowance(tracer, LAST_EVENTS);
  return fresh;
}

static void vacate_track(void *seat) {
  track *track = seat;
  if (track->in_call) track->next++->end = record_now();
  track->in_call = false;
  track->polls = NULL;
}

int tracks_open(tracer *tracer) {
  tracer->tracks = (seat_pool){.make = make_track, .vacate = vacate_track, .context = tracer};
  return seats_open(&tracer->tracks);
}

void track_extend(track *track) {
  event *last = track->entry->last, *last_end = last + LAST_EVENTS + 1;
  uint64_t events = track->end == last_end ? 0 : take_allowance(track->tracer, CHUNK_EVENTS);
  chunk_entry *chunk = NULL;
  if (events) chunk = record_add(&track->tracer->record, ENTRY_CHUNK, NULL, sizeof *chunk + events * sizeof(event));
  if (chunk) chunk->track = track->entry->number;
  track->next = chunk ? chunk->events : last;
  track->end = chunk ? chunk->events + events : last_end;
}

/* Asking the core takes longer than a short call. No handle's value is used twice, so an answer stays true. */
int track_peer(track *track, const void *handle, int rank) {
  if (rank < 0) return rank;
  __typeof__(track->peers[0]) *known = &track->peers[(((uintptr_t)handle * 0x9e3779b97f4a7c15u >> 32) + (unsigned)rank) % KNOWN_PEERS];
  if (known->handle != handle || known->rank != rank) {
    known->handle = handle;
    known->rank = rank;
    known->in_world = pmr_tool_rank_in_world(handle, rank);
  }
  return known->in_world;
}
