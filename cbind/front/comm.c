/* Communicators and connections. */
#include "bare.h"

static int query(const pmr_comm *comm, core_call_kind kind) {
  core_direct_entry *direct = front_direct.query;
  long answer = direct ? direct_call(direct, NULL, (uintptr_t)comm, kind == CORE_COMM_SIZE, 0) : -1;
  if (answer >= 0) return (int)answer;
  core_call call = {.kind = kind, .handle = (uintptr_t)comm};
  return front_call(&call) ? -1 : (int)call.result;
}

int pmr_rank(const pmr_comm *comm) { return query(comm, CORE_COMM_RANK); }

int pmr_size(const pmr_comm *comm) { return query(comm, CORE_COMM_SIZE); }

int pmr_comm_set_timeout(pmr_comm *comm, double seconds) {
  return front_call(&(core_call){.kind = CORE_COMM_SET_TIMEOUT, .handle = (uintptr_t)comm, .real = seconds});
}

int pmr_comm_get_timeout(const pmr_comm *comm, double *seconds) {
  if (!seconds) return front_null(__func__, "seconds");
  core_call call = {.kind = CORE_COMM_GET_TIMEOUT, .handle = (uintptr_t)comm};
  int status = front_call(&call);
  *seconds = call.real;
  return status;
}

int pmr_comm_free(pmr_comm *comm) { return front_call(&(core_call){.kind = CORE_COMM_FREE, .handle = (uintptr_t)comm}); }

static int split(core_call *call, pmr_comm **part) {
  if (!part) return front_null("a split", "the new communicator");
  int status = front_call(call);
  *part = (pmr_comm *)call->result;
  return status;
}

int pmr_split(pmr_comm *comm, int color, int key, pmr_comm **part) {
  return split(&(core_call){.kind = CORE_SPLIT, .handle = (uintptr_t)comm, .color = color, .key = key}, part);
}

int pmr_split_host(pmr_comm *comm, pmr_comm **host) {
  return split(&(core_call){.kind = CORE_SPLIT_HOST, .handle = (uintptr_t)comm}, host);
}

int pmr_comm_subset(pmr_comm *comm, int first, int stride, int count, pmr_comm **part) {
  return split(&(core_call){.kind = CORE_SUBSET, .handle = (uintptr_t)comm, .peer = first, .key = stride, .count = (size_t)count}, part);
}

int pmr_connect(pmr_comm *comm, int peer, int send_id, int recv_id, pmr_connection **connection) {
  if (!connection) return front_null(__func__, "connection");
  core_call call = {.kind = CORE_CONNECT, .handle = (uintptr_t)comm, .peer = peer, .send_id = send_id, .recv_id = recv_id};
  int status = front_call(&call);
  *connection = (pmr_connection *)call.result;
  return status;
}

int pmr_connection_provider(const pmr_connection *connection, const char **name) {
  if (!name) return front_null(__func__, "name");
  core_call call = {.kind = CORE_CONNECTION_PROVIDER, .handle = (uintptr_t)connection};
  int status = front_call(&call);
  *name = (const char *)call.result;
  return status;
}

int pmr_connection_free(pmr_connection *connection) {
  return front_call(&(core_call){.kind = CORE_CONNECTION_FREE, .handle = (uintptr_t)connection});
}
