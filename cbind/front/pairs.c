/* Connections that involve only their two ranks. */
#include <stdio.h>

#include "bare.h"

int pmr_pair_connect(const pmr_pair_request *request, pmr_connection **connection) {
  if (!connection) return front_null(__func__, "connection");
  *connection = NULL;
  if (!request) return front_null(__func__, "request");
  if (request->size < sizeof *request)
    return front_fail(PMR_ERR_ARGUMENT, "the request's size is %zu; set it to sizeof(pmr_pair_request)", request->size);
  if (!request->open) return front_null(__func__, "open");
  core_call call = {.kind = CORE_JOIN_PAIR, .data = request};
  int status = front_load();
  if (status == PMR_SUCCESS) status = front_join(&call);
  *connection = (pmr_connection *)call.result;
  return status;
}

int pmr_pair_forget(int64_t key) {
  return front_loaded() ? front_call(&(core_call){.kind = CORE_FORGET_GROUP, .data = &key}) : PMR_SUCCESS;
}

void pmr_announce_abort(int rank, int status, const char *message) {
  fflush(NULL);
  if (front_load() != PMR_SUCCESS || front_call(&(core_call){.kind = CORE_ANNOUNCE_ABORT, .peer = rank, .op = status, .data = message}))
    fprintf(stderr, "pmr: %s\n", message ? message : "");
}
