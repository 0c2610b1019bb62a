/* What tools ask the core. */
#include "front.h"
#include "pmr_tool.h"

int pmr_tool_traffic(pmr_traffic *entries, size_t entry_size, size_t capacity, size_t *count) {
  if (!count) return front_null(__func__, "count");
  if (!entries && capacity > 0) return front_null(__func__, "entries");
  core_call call = {.kind = CORE_TRAFFIC, .data = entries, .count = capacity, .context = entry_size};
  front_ask(&call);
  *count = call.result;
  return PMR_SUCCESS;
}

int pmr_tool_world_rank(void) {
  core_call call = {.kind = CORE_WORLD_RANK, .peer = -1};
  front_ask(&call);
  return call.peer;
}

int pmr_tool_world_size(void) {
  core_call call = {.kind = CORE_WORLD_RANK};
  front_ask(&call);
  return (int)call.count;
}

size_t pmr_tool_watch(const void *handle, pmr_window_view *views, size_t view_size, size_t capacity) {
  core_call call = {.kind = CORE_WATCH, .handle = (uintptr_t)handle, .data = views, .count = views ? capacity : 0, .context = view_size};
  if (front_loaded()) front_call(&call);
  return call.result;
}

int pmr_tool_rank_in_world(const void *handle, int rank) {
  core_call call = {.kind = CORE_RANK_IN_WORLD, .handle = (uintptr_t)handle, .peer = rank};
  front_ask(&call);
  return call.peer;
}
