/* Copies the core's traffic counts to the record. */
#define _GNU_SOURCE
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profile.h"

static const struct timespec reading_pause = {.tv_nsec = 100 * 1000 * 1000};

static int compare_routes(const void *one, const void *other) {
  const traffic_entry *a = ((const route *)one)->entry, *b = ((const route *)other)->entry;
  return a->peer != b->peer ? a->peer - b->peer : strcmp(a->provider, b->provider);
}

static route *find_route(profiler *profiler, const pmr_traffic *traffic) {
  traffic_entry draft = {.peer = traffic->peer};
  strncpy(draft.provider, traffic->provider, sizeof draft.provider - 1);
  route **found = tfind(&(route){.entry = &draft}, &profiler->routes, compare_routes);
  if (found) return *found;
  route *fresh = calloc(1, sizeof *fresh);
  if (fresh && (fresh->entry = record_add(&profiler->record, ENTRY_TRAFFIC, &draft, sizeof draft)) &&
      tsearch(fresh, &profiler->routes, compare_routes))
    return fresh;
  free(fresh);
  return NULL;
}

static size_t read_all(profiler *profiler) {
  size_t count = 0;
  while (pmr_tool_traffic(profiler->reading, sizeof(pmr_traffic), profiler->reading_room, &count) == PMR_SUCCESS &&
         count > profiler->reading_room) {
    pmr_traffic *larger = reallocarray(profiler->reading, 2 * count, sizeof *larger);
    if (!larger) return profiler->reading_room;
    profiler->reading = larger;
    profiler->reading_room = 2 * count;
  }
  return count;
}

void traffic_read(profiler *profiler) {
  for (size_t i = 0, count = read_all(profiler); i < count; i++) {
    const pmr_traffic *now = &profiler->reading[i];
    route *route = find_route(profiler, now);
    if (!route) continue;
    if (profiler->on) {
      traffic_counts *counts = &route->entry->counts;
      counts->messages += now->messages - route->last.messages;
      counts->bytes += now->bytes - route->last.bytes;
      counts->fetched_bytes += now->fetched_bytes - route->last.fetched_bytes;
      counts->pauses_suffered += now->pauses_suffered - route->last.pauses_suffered;
      counts->pauses_imposed += now->pauses_imposed - route->last.pauses_imposed;
    }
    route->last = (traffic_counts){now->messages, now->bytes, now->fetched_bytes, now->pauses_suffered, now->pauses_imposed};
  }
}

static void *follow(void *context) {
  profiler *profiler = context;
  for (bool stopped = false; !stopped;) {
    nanosleep(&reading_pause, NULL);
    pthread_mutex_lock(&profiler->lock);
    if (!(stopped = profiler->stopped)) {
      if (profiler->clock->since) traffic_read(profiler);
      record_tick(&profiler->record);
    }
    pthread_mutex_unlock(&profiler->lock);
  }
  return NULL;
}

int traffic_follow(profiler *profiler) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  int code = pthread_create(&thread, NULL, follow, profiler);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (code == 0) {
    pthread_setname_np(thread, "pmr-profile");
    pthread_detach(thread);
  }
  return code;
}
