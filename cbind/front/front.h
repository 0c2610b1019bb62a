/* The C front: it loads the Go library, keeps the host program safe from it, and tries the direct
 * entry before the ordinary one. */
#ifndef PMR_FRONT_H
#define PMR_FRONT_H

#include "../gocore/core.h"
#include "direct.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#pragma GCC visibility push(hidden)

/* NULL before init, under PMR_DIRECT=0, and in a forked child. */
extern core_direct front_direct;

/* NULL until the thread's first call through the ordinary entry. */
extern __thread core_thread *front_thread __attribute__((tls_model("initial-exec")));

/* Makes front_thread if there is none. Returns NULL if memory has run out. */
core_thread *front_this_thread(void);

/* The most calling threads that have been alive at once. */
size_t front_thread_count(void);

/* Sets this thread's error, and returns the code. */
int front_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails for an argument that must not be NULL. */
int front_null(const char *function, const char *argument);

/* The folder that holds this library. */
const char *front_folder(void);

/* Loads the Go library if that has not happened. */
int front_load(void);

/* Whether this process has loaded the Go library, and did not merely inherit it. */
int front_loaded(void);

/* Has an exit finalize pmr before it runs any handler that is registered so far. */
void front_finalize_first(void);

/* Makes a call through the ordinary entry. */
int front_call(core_call *call);

/* The same, for a call that may start pmr. */
int front_join(core_call *call);

/* For a question that neither fails nor waits, on any thread: it calls no hook, and the thread does not become
 * one of the program's. Where the Go library is not loaded, the call stays as it is. */
void front_ask(core_call *call);

/* Finds the shared memory from pmr_alloc that holds an address. */
int front_find_region(const void *address, core_region *region);

#pragma GCC visibility pop

static inline pmr_array front_flat_array(const void *data, const int64_t *count, pmr_type type) {
  return (pmr_array){.size = sizeof(pmr_array), .data = (void *)data, .type = (int32_t)type, .dimensions = 1, .shape = count};
}

static inline long front_try(core_direct_entry *entry, const void *handle, uintptr_t first, uintptr_t second) {
  core_thread *thread = front_thread;
  return entry && thread ? direct_call(entry, thread, (uintptr_t)handle, first, second) : CORE_DECLINED;
}

#endif
