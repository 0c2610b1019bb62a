/* Notes each call as an event. It is in the record from its beginning, so a rank that is killed shows where it was. */
#include "trace.h"

#include <errno.h>
#include <stdlib.h>

enum {
  DEFAULT_EVENTS = 100000,      /* that of PMR_TRACE_CALLS */
  MOST_EVENTS = 1 << 26,        /* likewise */
  ROOM_BESIDE_EVENTS = 8 << 20, /* for sites and tracks */
  POLL_GAP_TICKS = 1 << 16,     /* some 20 µs; tests that are further apart have work between them */
  RATE_AGE_TICKS = 1 << 24
};

typedef struct observation {
  track *track; /* NULL for a call inside another */
  event *event; /* NULL if the call is not noted */
  watch *watch;
} observation;

#include "../observe.h"

static void before_call(pmr_tool *tool, const call_facts *facts, observation *seen) {
  tracer *tracer = tool->context;
  *seen = (observation){.watch = facts->role >= CALL_INITS ? watch_find(&tracer->watches, facts->handle) : NULL};
  track *track = seat_of_thread(&tracer->tracks);
  if (!track || track->in_call) return;
  seen->track = track;
  if (!__atomic_load_n(&tracer->on, __ATOMIC_RELAXED) && facts->role != CALL_SWITCHES) return;

  const pmr_site *site = pmr_tool_site();
  record_site(&tracer->record, site);
  if (track->next == track->end) track_extend(track);
  event *fresh = seen->event = track->next;
  *fresh = (event){.peer = seen->watch ? seen->watch->peer : PMR_NULL_RANK, .site = (uint16_t)site->number, .call = (uint8_t)facts->call};
  track->in_call = true;
  track->entry->calls++;
  __atomic_store_n(&fresh->begin, record_now(), __ATOMIC_RELEASE);
}

/* Every rank makes these calls in the same order, so the reader can set the hosts' clocks by them. */
static inline bool is_meeting(const tracer *tracer, const call_facts *facts) {
  switch (facts->call) {
    case PMR_CALL_init:
      return tracer->meetings == 0;
    case PMR_CALL_allreduce:
    case PMR_CALL_allreduce_array:
      if (facts->bytes == 0) return false;
      __attribute__((fallthrough));
    case PMR_CALL_barrier:
    case PMR_CALL_exact_sum:
    case PMR_CALL_exact_sum_array:
      return pmr_size(facts->handle) == tracer->record.header->ranks;
    default:
      return false;
  }
}

/* Follows a call that has succeeded, whether or not it is noted. Returns false for one that has changed
 * nothing: the finalize at exit after the program's own, or a switch to what already holds. */
static inline bool follow_job(tracer *tracer, const call_facts *facts) {
  if (facts->role == CALL_FINALIZES) return __atomic_exchange_n(&tracer->joined, false, __ATOMIC_RELAXED);
  if (facts->role == CALL_SWITCHES) return __atomic_exchange_n(&tracer->on, facts->on, __ATOMIC_RELAXED) != facts->on;
  if (facts->role == CALL_JOINS) {
    record_identify(&tracer->record);
    __atomic_store_n(&tracer->joined, true, __ATOMIC_RELAXED);
  }
  if (facts->call == PMR_CALL_isend || facts->call == PMR_CALL_isend_array || facts->call == PMR_CALL_irecv ||
      facts->call == PMR_CALL_irecv_array) {
    const void *comm = __atomic_load_n(&tracer->requests_comm, __ATOMIC_RELAXED);
    if (comm != facts->handle && comm != tracer &&
        (comm || !__atomic_compare_exchange_n(&tracer->requests_comm, &comm, facts->handle, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
      __atomic_store_n(&tracer->requests_comm, tracer, __ATOMIC_RELAXED);
  }
  return true;
}

static inline void describe(track *track, event *event, const call_facts *facts, const watch *watch) {
  const void *handle = facts->handle;
  if (facts->call == PMR_CALL_request_wait || facts->call == PMR_CALL_request_test || facts->call == PMR_CALL_wait_any)
    handle = __atomic_load_n(&track->tracer->requests_comm, __ATOMIC_RELAXED);
  if (watch) {
    if (facts->role == CALL_POSTS || facts->role == CALL_RUNS) event->amount = watch_sent(watch, facts);
    if (facts->role > CALL_RUNS && facts->done) event->amount = watch_received(watch);
  } else if (handle == track->tracer) {
    event->kind = EVENT_LOCAL_PEER;
    event->peer = facts->peer;
    event->amount = facts->bytes;
  } else {
    event->peer = track_peer(track, handle, facts->peer);
    event->amount = facts->bytes;
  }
  if (!facts->done || facts->role == CALL_SWITCHES) {
    event->kind = facts->done ? EVENT_SWITCH : EVENT_POLLS;
    event->amount = facts->done ? (uint64_t)facts->on : 1;
  }
}

/* A loop of tests would use up the allowance in a moment, so it becomes one event. */
static inline void finish(track *track, event *event, uint64_t end) {
  struct event *polls = track->polls;
  if (polls && event->kind == EVENT_POLLS && polls->site == event->site && polls->call == event->call &&
      event->begin - polls->end < POLL_GAP_TICKS) {
    event->begin = 0;
    if (polls->peer != event->peer) polls->peer = PMR_NULL_RANK;
    polls->amount++;
    polls->end = end;
  } else {
    __atomic_store_n(&event->end, end, __ATOMIC_RELEASE);
    track->polls = event->kind == EVENT_POLLS ? event : NULL;
    track->next++;
  }
  track->in_call = false;
}

static void after_call(pmr_tool *tool, const call_facts *facts, observation *seen, int code) {
  tracer *tracer = tool->context;
  event *event = seen->event;
  uint64_t end = event ? record_now() : 0;
  if (facts->role != CALL_PLAIN && facts->role < CALL_INITS) watches_update(&tracer->watches, facts, code);
  bool idle = code == PMR_SUCCESS && !follow_job(tracer, facts);
  bool meets = code == PMR_SUCCESS && seen->track && seen->track->entry->number == 0 && is_meeting(tracer, facts);
  if (meets) tracer->meetings++;
  if (!event) return;
  if (idle) {
    event->begin = 0;
    seen->track->entry->calls--;
    seen->track->in_call = false;
    return;
  }

  if (code == PMR_SUCCESS) {
    describe(seen->track, event, facts, seen->watch);
  } else {
    event->kind = (uint8_t)(EVENT_FAILED + (code > 0 && code < 256 - EVENT_FAILED ? code : 0));
  }
  if (meets) {
    event->kind = EVENT_MEETING;
    event->peer = (int32_t)tracer->meetings;
  }
  finish(seen->track, event, end);
  if ((int64_t)(end - __atomic_load_n(&tracer->record.header->last_tick, __ATOMIC_RELAXED)) > RATE_AGE_TICKS) record_tick(&tracer->record);
}

static int start(pmr_tool *tool) {
  const char *setting = getenv("PMR_TRACE_CALLS"); /* init refuses a wrong one */
  unsigned long long events = setting ? strtoull(setting, NULL, 10) : 0;
  if (events == 0 || events > MOST_EVENTS) events = DEFAULT_EVENTS;
  tracer *tracer = tool->context = calloc(1, sizeof *tracer);
  if (!tracer) return record_refuse(NULL, ENOMEM);
  size_t chunks = events / CHUNK_EVENTS + 1;
  int code = record_open(&tracer->record, "trace", chunks * (CHUNK_EVENTS + 1) * sizeof(event) + ROOM_BESIDE_EVENTS);
  if (code != PMR_SUCCESS) {
    free(tracer);
    return code;
  }
  tracer->on = true;
  tracer->allowance = events;
  pthread_mutex_init(&tracer->lock, NULL);
  int cause = tracks_open(tracer);
  if (cause) return record_refuse(&tracer->record, cause);
  observe_all(tool);
  return PMR_SUCCESS;
}

/* The tracer's memory stays, since other threads may be in a call. */
static void stop(pmr_tool *tool) { record_close(&((tracer *)tool->context)->record); }

PMR_TOOL(start, stop);
