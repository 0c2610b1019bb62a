/* Finds room for a thread's events. */
#include <stdlib.h>
#include <unistd.h>

#include "trace.h"

static track *make_track(tracer *tracer) {
  track *fresh = calloc(1, sizeof *fresh);
  if (!fresh || !(fresh->entry = record_add(&tracer->record, ENTRY_TRACK, NULL, sizeof(track_entry)))) {
    free(fresh);
    return NULL;
  }
  fresh->tracer = tracer;
  fresh->entry->number = tracer->track_count++;
  tracer->allowance -= tracer->allowance < LAST_EVENTS ? tracer->allowance : LAST_EVENTS;
  return fresh;
}

track *track_adopt(tracer *tracer) {
  pthread_mutex_lock(&tracer->lock);
  track *track = tracer->spare_tracks;
  if (track) {
    tracer->spare_tracks = track->next_spare;
  } else {
    track = make_track(tracer);
  }
  pthread_mutex_unlock(&tracer->lock);
  if (track) pthread_setspecific(tracer->track_key, track);
  return track;
}

void track_leave(void *left) {
  track *track = left;
  tracer *tracer = track->tracer;
  if (tracer->process != getpid()) return; /* a forked child shares the record, and may have got the lock held */
  if (track->in_call) track->next++->end = record_now(); /* Python ends a daemon thread inside a call */
  track->in_call = false;
  track->polls = NULL;
  pthread_mutex_lock(&tracer->lock);
  track->next_spare = tracer->spare_tracks;
  tracer->spare_tracks = track;
  pthread_mutex_unlock(&tracer->lock);
}

static uint64_t take_allowance(tracer *tracer) {
  pthread_mutex_lock(&tracer->lock);
  uint64_t events = tracer->allowance < CHUNK_EVENTS ? tracer->allowance : CHUNK_EVENTS;
  tracer->allowance -= events;
  pthread_mutex_unlock(&tracer->lock);
  return events;
}

void track_extend(track *track) {
  event *last = track->entry->last, *last_end = last + LAST_EVENTS + 1;
  uint64_t events = track->end == last_end ? 0 : take_allowance(track->tracer);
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
