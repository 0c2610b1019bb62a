/* Go cannot call a C function pointer, so each call of one has a function here. */
#ifndef PMR_CALLBACKS_H
#define PMR_CALLBACKS_H

#include "core.h"
#include "pmr_pairs.h"

int ask_interrupted(uintptr_t thread);
int call_reducer(uintptr_t function, const void *in, void *inout, size_t count, uintptr_t context);

typedef struct host_answer {
  int status, done;
  uintptr_t request;
  size_t bytes;
} host_answer;

host_answer host_start(const pmr_host_callbacks *, int receives, void *buffer, size_t bytes, int peer, int tag);
host_answer host_test(const pmr_host_callbacks *, uintptr_t request);
int host_cancel(const pmr_host_callbacks *, uintptr_t request);
void host_abort(const pmr_host_callbacks *, int status);
void host_release(const pmr_host_callbacks *);

int group_open(const pmr_pair_request *, pmr_pair_group *);
int group_probe(const pmr_host_callbacks *, uintptr_t probe, int tag, int *source, size_t *bytes);
int group_isolate(const pmr_host_callbacks *, uintptr_t isolate, int peer, int tag, pmr_host_callbacks *pair);

#endif
