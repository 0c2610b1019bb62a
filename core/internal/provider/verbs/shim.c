//go:build verbs

#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <endian.h>
#include <stdio.h>

#define POINTER(result, name, version, parameters, arguments) static result(*name##_pointer) parameters;
#define FUNCTION(result, name, version, parameters, arguments) \
  result pmr_##name parameters { return name##_pointer arguments; }
#define PROCEDURE(result, name, version, parameters, arguments) \
  result pmr_##name parameters { name##_pointer arguments; }
#define FIND(result, name, version, parameters, arguments) \
  &&(name##_pointer = dlvsym(library, #name, "IBVERBS_" version))

PMR_VERBS_FUNCTIONS(POINTER, POINTER)
PMR_VERBS_FUNCTIONS(FUNCTION, PROCEDURE)

const char *pmr_verbs_load(void) {
  static char reason[256];
  void *library = dlopen("libibverbs.so.1", RTLD_NOW);
  if (library PMR_VERBS_FUNCTIONS(FIND, FIND)) return NULL;
  snprintf(reason, sizeof reason, "%s", dlerror());
  return reason;
}

int pmr_verbs_post(struct ibv_qp *qp, pmr_verbs_request *requests, int count) {
  struct ibv_send_wr list[count], *refused;
  for (int i = 0; i < count; i++) {
    pmr_verbs_request *request = &requests[i];
    list[i] = (struct ibv_send_wr){
        .wr_id = request->id,
        .next = i + 1 < count ? &list[i + 1] : NULL,
        .sg_list = &request->local,
        .num_sge = request->local.length > 0, /* some devices take a length of 0 for 2 GiB */
        .opcode = request->opcode,
        .send_flags = request->flags,
        .imm_data = htobe32(request->immediate),
        .wr.rdma = {request->remote, request->remote_key},
    };
  }
  return ibv_post_send(qp, list, &refused);
}

int pmr_verbs_expect(struct ibv_qp *qp, uint64_t id, int count) {
  struct ibv_recv_wr list[count], *refused;
  for (int i = 0; i < count; i++) {
    list[i] = (struct ibv_recv_wr){.wr_id = id, .next = i + 1 < count ? &list[i + 1] : NULL};
  }
  return ibv_post_recv(qp, list, &refused);
}

int pmr_verbs_arm(struct ibv_cq *cq) {
  struct ibv_cq *same;
  void *user;
  while (pmr_ibv_get_cq_event(cq->channel, &same, &user) == 0) pmr_ibv_ack_cq_events(cq, 1);
  return ibv_req_notify_cq(cq, 0);
}

int pmr_verbs_poll(struct ibv_cq *cq, pmr_verbs_completion *out, int count) {
  struct ibv_wc list[count];
  int found = ibv_poll_cq(cq, count, list);
  for (int i = 0; i < found; i++) {
    const struct ibv_wc *c = &list[i];
    out[i] = (pmr_verbs_completion){c->wr_id, c->byte_len, be32toh(c->imm_data), c->status, c->vendor_err};
  }
  return found;
}
