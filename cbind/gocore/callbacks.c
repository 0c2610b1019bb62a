#include "callbacks.h"

int ask_interrupted(uintptr_t thread) {
  const core_thread *caller = (const core_thread *)thread;
  return caller->interrupted(caller->token);
}

int call_reducer(uintptr_t function, const void *in, void *inout, size_t count, uintptr_t context) {
  return ((pmr_reduce_function *)function)(in, inout, count, (void *)context);
}

host_answer host_start(const pmr_host_callbacks *host, int receives, void *buffer, size_t bytes, int peer, int tag) {
  void *request = NULL;
  int status = receives ? host->irecv(host->context, buffer, bytes, peer, tag, &request)
                        : host->isend(host->context, buffer, bytes, peer, tag, &request);
  return (host_answer){.status = status, .request = (uintptr_t)request};
}

host_answer host_test(const pmr_host_callbacks *host, uintptr_t request) {
  host_answer answer = {0};
  answer.status = host->test(host->context, (void *)request, &answer.done, &answer.bytes);
  return answer;
}

int host_cancel(const pmr_host_callbacks *host, uintptr_t request) {
  return host->cancel(host->context, (void *)request);
}

void host_abort(const pmr_host_callbacks *host, int status) { host->abort(host->context, status); }

void host_release(const pmr_host_callbacks *host) { host->release(host->context); }

int group_open(const pmr_pair_request *request, pmr_pair_group *group) { return request->open(request->key, group); }

#define AS_FIELD(name) ((__typeof__(((pmr_pair_group *)0)->name))name)

int group_probe(const pmr_host_callbacks *host, uintptr_t probe, int tag, int *source, size_t *bytes) {
  return AS_FIELD(probe)(host->context, tag, source, bytes);
}

int group_isolate(const pmr_host_callbacks *host, uintptr_t isolate, int peer, int tag, pmr_host_callbacks *pair) {
  return AS_FIELD(isolate)(host->context, peer, tag, pair);
}
