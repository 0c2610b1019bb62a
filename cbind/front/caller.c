/* Finds the program's frame behind a call, past those of pmr's Fortran module and other layers.
 * Unwinding takes microseconds, so it is done once for each path, and the frames' sizes are kept. */
#include <unwind.h>

#include "chain.h"
#include "sites.h"

/* Only on x86-64 does the return address lie at a known place in its frame. A frame that is larger
 * than this may hold an automatic array, and its size is not trusted. */
#if defined(__x86_64__)
enum { MOST_FRAME_BYTES = 4096 };
#else
enum { MOST_FRAME_BYTES = 0 };
#endif

typedef struct walk {
  uintptr_t stack;
  place *at; /* NULL until the walk has left the chain's frames */
} walk;

static void note_frame(place *at, uintptr_t bytes) {
  int32_t known = __atomic_load_n(&at->frame_bytes, __ATOMIC_RELAXED);
  int steady = bytes <= MOST_FRAME_BYTES && (known == 0 || known == (int32_t)bytes);
  __atomic_store_n(&at->frame_bytes, steady ? (int32_t)bytes : -1, __ATOMIC_RELAXED);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *state) {
  walk *walk = state;
  uintptr_t stack = _Unwind_GetCFA(frame); /* that of the function which this frame has called */
  if (stack < walk->stack) return _URC_NO_REASON;
  if (walk->at) note_frame(walk->at, stack - walk->stack);
  walk->stack = stack;
  walk->at = sites_at(_Unwind_GetIP(frame));
  return walk->at->kind == PLACE_PMR ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

__attribute__((noinline)) static const place *unwind(const chain_caller *caller) {
  walk walk = {.stack = caller->stack};
  _Unwind_Backtrace(visit, &walk);
  return walk.at ? walk.at : &sites_unknown;
}

__attribute__((no_sanitize_address)) static const place *outside_pmr(const chain_caller *caller) {
  const place *at = sites_at(caller->return_address);
  for (uintptr_t stack = caller->stack; at->kind == PLACE_PMR;) {
    int32_t bytes = __atomic_load_n(&at->frame_bytes, __ATOMIC_RELAXED);
    if (bytes <= 0) return unwind(caller);
    stack += (uintptr_t)bytes;
    at = sites_find(((const uintptr_t *)stack)[-1]);
    if (!at) return unwind(caller);
  }
  return at;
}

const pmr_site *pmr_tool_site(void) {
  const chain_caller *caller = chain_current;
  if (!caller || !caller->stack) return &sites_unknown.site;
  const place *at = outside_pmr(caller);
  const pmr_site *line = at->kind == PLACE_INTERPRETER && sites_finder ? sites_finder() : NULL;
  return line ? line : &at->site;
}
