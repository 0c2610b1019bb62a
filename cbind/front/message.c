/* Tagged messages and their requests. */
#include "../gocore/message.h"

#include "bare.h"

static int refuse_status(const pmr_status *status) {
  return front_fail(PMR_ERR_ARGUMENT, "the pmr_status's size is %zu; set it to sizeof(pmr_status)", status->size);
}

static inline int too_small(const pmr_status *status) { return status && status->size < sizeof *status; }

static inline void tell(pmr_status *to, const core_status *from) {
  if (!to || !from->known) return;
  to->bytes = from->bytes;
  to->source = from->source;
  to->tag = from->tag;
  to->type = from->type;
  to->element_id = (uint32_t)(from->opaque >> 32);
}

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int call_slowly(const void *handle, int op, core_message *message, int *done) {
  core_region region;
  int64_t shape = (int64_t)message->bytes;
  pmr_array bytes = front_flat_array(message->buffer, &shape, PMR_BYTES);
  const pmr_array *array = message->array ? message->array : &bytes;
  int shared = op <= CORE_MAIL_ISEND && array->size >= sizeof *array && front_find_region(array->data, &region);
  core_call call = {.kind = CORE_MESSAGE, .handle = (uintptr_t)handle, .op = op, .data = message, .in = array,
                    .region = shared ? &region : NULL};
  int code = front_call(&call);
  if (done) *done = call.result != 0;
  return code;
}

static inline int call(const void *handle, int op, core_message *message, int *done, pmr_status *status) {
  if (too_small(status)) return refuse_status(status);
  int code = PMR_SUCCESS;
  long outcome = front_try(front_direct.message, handle, (uintptr_t)op, (uintptr_t)message);
  if (outcome == CORE_DECLINED)
    code = call_slowly(handle, op, message, done);
  else if (done)
    *done = outcome == CORE_DONE;
  tell(status, &message->status);
  return code;
}

static inline int start(const char *function, pmr_comm *comm, int op, core_message *message, pmr_request **request) {
  if (!request) return front_null(function, "request");
  int code = call(comm, op, message, NULL, NULL);
  *request = (pmr_request *)message->request;
  return code;
}

int pmr_send(pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag) {
  return call(comm, CORE_MAIL_SEND, &(core_message){.buffer = buffer, .bytes = bytes, .peer = dest, .tag = tag}, NULL, NULL);
}

int pmr_recv(pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_status *status) {
  return call(comm, CORE_MAIL_RECV, &(core_message){.buffer = buffer, .bytes = bytes, .peer = source, .tag = tag}, NULL, status);
}

int pmr_send_array(pmr_comm *comm, const pmr_array *array, int dest, int tag) {
  if (!array) return front_null(__func__, "array");
  return call(comm, CORE_MAIL_SEND, &(core_message){.array = array, .peer = dest, .tag = tag}, NULL, NULL);
}

int pmr_recv_array(pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_status *status) {
  if (!array) return front_null(__func__, "array");
  return call(comm, CORE_MAIL_RECV, &(core_message){.array = array, .peer = source, .tag = tag}, NULL, status);
}

int pmr_isend(pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag, pmr_request **request) {
  return start(__func__, comm, CORE_MAIL_ISEND, &(core_message){.buffer = buffer, .bytes = bytes, .peer = dest, .tag = tag}, request);
}

int pmr_irecv(pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_request **request) {
  return start(__func__, comm, CORE_MAIL_IRECV, &(core_message){.buffer = buffer, .bytes = bytes, .peer = source, .tag = tag}, request);
}

static inline int start_array(const char *function, pmr_comm *comm, int op, const pmr_array *array, int peer, int tag,
                              pmr_request **request) {
  if (array) return start(function, comm, op, &(core_message){.array = array, .peer = peer, .tag = tag}, request);
  if (request) *request = NULL;
  return front_null(function, "array");
}

int pmr_isend_array(pmr_comm *comm, const pmr_array *array, int dest, int tag, pmr_request **request) {
  return start_array(__func__, comm, CORE_MAIL_ISEND, array, dest, tag, request);
}

int pmr_irecv_array(pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_request **request) {
  return start_array(__func__, comm, CORE_MAIL_IRECV, array, source, tag, request);
}

int pmr_probe(pmr_comm *comm, int source, int tag, pmr_status *status) {
  return call(comm, CORE_MAIL_PROBE, &(core_message){.peer = source, .tag = tag}, NULL, status);
}

int pmr_iprobe(pmr_comm *comm, int source, int tag, int *found, pmr_status *status) {
  if (!found) return front_null(__func__, "found");
  *found = 0;
  return call(comm, CORE_MAIL_IPROBE, &(core_message){.peer = source, .tag = tag}, found, status);
}

int pmr_request_wait(pmr_request *request, pmr_status *status) {
  return call(request, CORE_MAIL_WAIT, &(core_message){0}, NULL, status);
}

int pmr_request_test(pmr_request *request, int *done, pmr_status *status) {
  if (!done) return front_null(__func__, "done");
  *done = 0;
  return call(request, CORE_MAIL_TEST, &(core_message){0}, done, status);
}

int pmr_wait_any(pmr_request **requests, size_t count, size_t *index, pmr_status *status) {
  if (!index) return front_null(__func__, "index");
  *index = count;
  if (!requests && count > 0) return front_null(__func__, "requests");
  if (count > SIZE_MAX / 2 / sizeof *requests) return front_fail(PMR_ERR_ARGUMENT, "%zu requests are past the address space; is the count negative?", count);
  if (too_small(status)) return refuse_status(status);
  core_choice choice = {.requests = requests};
  core_call choose = {.kind = CORE_MESSAGE, .op = CORE_MAIL_WAIT_ANY, .data = &choice, .count = count};
  int code = front_call(&choose);
  if ((*index = choose.count) < count) requests[*index] = NULL;
  tell(status, &choice.status);
  return code;
}

int pmr_request_free(pmr_request *request) {
  return front_call(&(core_call){.kind = CORE_MESSAGE, .handle = (uintptr_t)request, .op = CORE_MAIL_FREE});
}

int pmr_comm_pauses(const pmr_comm *comm, uint64_t *suffered, uint64_t *imposed) {
  uint64_t counts[2] = {0, 0};
  int code = front_call(&(core_call){.kind = CORE_MESSAGE, .handle = (uintptr_t)comm, .op = CORE_MAIL_PAUSES, .data = counts});
  if (suffered) *suffered = counts[0];
  if (imposed) *imposed = counts[1];
  return code;
}
