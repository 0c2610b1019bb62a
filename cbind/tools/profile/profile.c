/* Times each call. The common case reads the cycle counter twice, and writes only to its thread's entries. */
#include "profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_BYTES = 16 << 20 };

/* There a call's role is a constant, and most branches vanish. */
#define IN_WRAPPER __attribute__((always_inline)) static inline

typedef struct observation {
  thread_tally *tally; /* NULL if the call is not timed */
  calls_entry *calls;
  watch *watch;
  uint64_t start;
} observation;

static inline bool starts_transfer(call_role role) { return role == CALL_INITS || role == CALL_POSTS || role == CALL_RUNS; }

static void start_timing(profiler *profiler, pmr_call call, observation *seen) {
  thread_tally *tally = seat_of_thread(&profiler->tallies);
  if (!tally) return;
  if (tally->in_call) return; /* as from a reduction function; its time is the outer call's */

  const pmr_site *site = pmr_tool_site();
  calls_entry *calls = tally->sites[site->number].calls;
  while (calls && calls->call != call) calls = calls->next;
  seen->calls = calls ? calls : tally_add_calls(tally, site, call);
  seen->tally = tally;
  tally->in_call = true;
  tally->entry->site = site->number;
  tally->entry->call = call;
  __atomic_store_n(&tally->entry->since, seen->start = record_now(), __ATOMIC_RELEASE);
}

IN_WRAPPER void before_call(pmr_tool *tool, const call_facts *facts, observation *seen) {
  profiler *profiler = tool->context;
  watch *watch = facts->role >= CALL_INITS ? watch_find(&profiler->watches, facts->handle) : NULL;
  if (watch && watch->phase != WATCH_PENDING && starts_transfer(facts->role)) watch->copied_until = watch_copy_ticks(watch);
  *seen = (observation){.watch = watch};
  const bool *timed = facts->role == CALL_JOINS ? &profiler->on : &profiler->counting;
  if (__atomic_load_n(timed, __ATOMIC_RELAXED) && facts->role != CALL_SWITCHES) start_timing(profiler, facts->call, seen);
}

/* Follows a window's transfers even while profiling is off. Returns the bytes that count for the call. */
IN_WRAPPER uint64_t follow_window(const call_facts *facts, const observation *seen, uint64_t ticks, int code) {
  watch *watch = seen->watch;
  windows_entry unlisted, *entry = NULL;
  if (seen->tally && watch->owner != seen->tally) {
    watch->note = tally_windows(seen->tally, watch);
    watch->owner = seen->tally;
  }
  if (!seen->tally || !(entry = watch->note)) entry = memset(&unlisted, 0, sizeof unlisted);
  *(facts->role == CALL_INITS ? &entry->init : facts->role == CALL_POSTS ? &entry->post : &entry->wait) += ticks;
  if (code != PMR_SUCCESS || !facts->done) return 0;

  uint64_t sent = 0, received = 0;
  if (starts_transfer(facts->role)) watch->phase = WATCH_PENDING;
  if (facts->role == CALL_POSTS || facts->role == CALL_RUNS) entry->bytes += sent = watch_sent(watch, facts);
  if (facts->role < CALL_RUNS) return sent;

  if (watch->phase == WATCH_PENDING) entry->copy += watch_copy_ticks(watch) - watch->copied_until;
  if (watch->phase != WATCH_TESTED) { /* a wait may follow a test that has ended the transfer */
    entry->transfers++;
    if (facts->role != CALL_RUNS) received = watch_received(watch);
    if (watch->kind == WATCH_RECEIVE) entry->bytes += received;
  }
  watch->phase = facts->role == CALL_TESTS ? WATCH_TESTED : WATCH_IDLE;
  return sent + received;
}

static inline void count_call(const observation *seen, uint64_t ticks, uint64_t bytes) {
  thread_entry *thread = seen->tally->entry;
  calls_entry *calls = seen->calls;
  thread->communicating += ticks;
  if (!calls) {
    thread->unlisted++;
    return;
  }
  if (ticks < calls->least) calls->least = ticks;
  if (ticks > calls->most) calls->most = ticks;
  calls->total += ticks;
  calls->bytes += bytes;
  __atomic_store_n(&calls->count, calls->count + 1, __ATOMIC_RELEASE);
}

/* Needs the lock. */
static void set_clock(profiler *profiler, bool on, bool joined) {
  clock_entry *clock = profiler->clock;
  uint64_t now = record_now(), since = clock->since;
  clock->since = 0;
  if (since) clock->elapsed += now - since;
  traffic_read(profiler);
  record_tick(&profiler->record);
  __atomic_store_n(&profiler->on, on, __ATOMIC_RELAXED);
  __atomic_store_n(&profiler->counting, on && joined, __ATOMIC_RELAXED);
  clock->joined = joined;
  if (on && joined) clock->since = record_now();
}

/* Returns whether the call has joined or left the job. Such calls are outside the run: they wait for processes to start and end. */
__attribute__((noinline)) static bool follow_job(profiler *profiler, const call_facts *facts, uint64_t ticks, int code) {
  if (facts->role == CALL_MAKES && code == PMR_SUCCESS) record_site(&profiler->record, pmr_tool_site());
  watches_update(&profiler->watches, facts, code);
  if (code != PMR_SUCCESS || facts->role > CALL_FINALIZES) return false;

  pthread_mutex_lock(&profiler->lock);
  bool joined = profiler->clock->joined, joins = facts->role == CALL_JOINS && !joined;
  if (joins) {
    profiler->clock->joining += ticks;
    record_identify(&profiler->record);
    set_clock(profiler, profiler->on, true);
  } else if (facts->role == CALL_FINALIZES) {
    set_clock(profiler, profiler->on, false);
    profiler->clock->leaving += ticks;
    profiler->clock->elapsed -= ticks;
  } else if (facts->role == CALL_SWITCHES && facts->on != profiler->on) {
    set_clock(profiler, facts->on, joined);
  }
  pthread_mutex_unlock(&profiler->lock);
  return joins || facts->role == CALL_FINALIZES;
}

IN_WRAPPER void after_call(pmr_tool *tool, const call_facts *facts, observation *seen, int code) {
  uint64_t ticks = 0, bytes = facts->bytes;
  if (seen->tally) {
    uint64_t end = record_now();
    if (end > seen->start) ticks = end - seen->start;
    seen->tally->entry->since = 0;
    seen->tally->in_call = false;
  }
  if (facts->role >= CALL_INITS && seen->watch) {
    bytes = follow_window(facts, seen, ticks, code);
  } else if (facts->role != CALL_PLAIN && facts->role < CALL_INITS) {
    if (follow_job(tool->context, facts, ticks, code)) return;
    bytes = 0;
  }
  if (seen->tally) count_call(seen, ticks, bytes);
}

#include "../observe.h"

static int start(pmr_tool *tool) {
  profiler *profiler = tool->context = calloc(1, sizeof *profiler);
  if (!profiler) return record_refuse(NULL, ENOMEM);
  int code = record_open(&profiler->record, "profile", RECORD_BYTES);
  if (code != PMR_SUCCESS) {
    free(profiler);
    return code;
  }
  profiler->on = true;
  profiler->clock = record_add(&profiler->record, ENTRY_CLOCK, NULL, sizeof(clock_entry));
  pthread_mutex_init(&profiler->lock, NULL);
  int cause = tallies_open(profiler);
  if (cause || (cause = traffic_follow(profiler))) return record_refuse(&profiler->record, cause);
  observe_all(tool);
  return PMR_SUCCESS;
}

/* The profiler's memory stays, since other threads may be in a call. */
static void stop(pmr_tool *tool) {
  profiler *profiler = tool->context;
  pthread_mutex_lock(&profiler->lock);
  set_clock(profiler, profiler->on, false);
  profiler->stopped = true;
  record_close(&profiler->record);
  pthread_mutex_unlock(&profiler->lock);
}

PMR_TOOL(start, stop);
