/* pmr over libfabric's shm against the least that a program can do with that provider:
 * no tags, no locks, no completion for a short send, and waits that only spin. */
#include "pingpong.h"

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <string.h>

static pingpong_buffers buffers;
static struct fi_info *info;
static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_av *addresses;
static struct fid_cq *completions;
static struct fid_ep *endpoint;
static fi_addr_t peer;

static void check(ssize_t status, const char *call) {
  if (__builtin_expect(status >= 0, 1)) return;
  fprintf(stderr, "%s: %s\n", call, fi_strerror((int)-status));
  _Exit(1);
}

#define CHECK(call) check(call, #call)

static void find_shm(void) {
  struct fi_info *hints = fi_allocinfo();
  must_hold(hints != NULL, "fi_allocinfo");
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR;
  hints->fabric_attr->prov_name = strdup("shm");
  CHECK(fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &info));
  fi_freeinfo(hints);
  check(strcmp(info->fabric_attr->prov_name, "shm") ? -FI_ENODATA : 0, "finding shm");
}

static void open_endpoint(void) {
  find_shm();
  CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
  CHECK(fi_domain(fabric, info, &domain, NULL));
  CHECK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE, .count = 2}, &addresses, NULL));
  CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &completions, NULL));
  CHECK(fi_endpoint(domain, info, &endpoint, NULL));
  CHECK(fi_ep_bind(endpoint, &addresses->fid, 0));
  CHECK(fi_ep_bind(endpoint, &completions->fid, FI_TRANSMIT | FI_RECV));
  CHECK(fi_enable(endpoint));

  char name[256] = "";
  size_t length = sizeof name;
  CHECK(fi_getname(&endpoint->fid, name, &length));
  MPI_Sendrecv_replace(name, sizeof name, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check(fi_av_insert(addresses, name, 1, &peer, 0, NULL) == 1 ? 0 : -FI_EADDRNOTAVAIL, "fi_av_insert");
  MPI_Barrier(MPI_COMM_WORLD);
}

static void close_endpoint(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  struct fid *parts[] = {&endpoint->fid, &completions->fid, &addresses->fid, &domain->fid, &fabric->fid};
  for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) CHECK(fi_close(parts[k]));
  fi_freeinfo(info);
}

/* One operation is under way at a time, so any completion is its own. */
static void await_completion(void) {
  struct fi_cq_entry entry;
  ssize_t status;
  while ((status = fi_cq_read(completions, &entry, 1)) == -FI_EAGAIN) continue;
  check(status, "fi_cq_read");
}

static void send_message(void) {
  bool injects = plan.bytes <= info->tx_attr->inject_size;
  ssize_t status;
  while ((status = injects ? fi_inject(endpoint, buffers.out.heap, plan.bytes, peer)
                           : fi_send(endpoint, buffers.out.heap, plan.bytes, NULL, peer, NULL)) == -FI_EAGAIN)
    fi_cq_read(completions, NULL, 0);
  check(status, "sending");
  if (!injects) await_completion();
}

/* The receive is posted while the other rank works, so it is not on the message's path. */
static void receive_message(void) {
  CHECK(fi_recv(endpoint, buffers.in.heap, plan.bytes, NULL, FI_ADDR_UNSPEC, NULL));
  await_completion();
}

static void by_libfabric(long iterations) { pingpong_play(iterations, send_message, receive_message); }

ROW(over_ofi, "ofi-pingpong") {
  expect_provider("ofi");
  buffers = pingpong_open();
  open_endpoint();
  RACE({"libfabric", by_libfabric, false}, {"pmr", pingpong_by_pmr, true});
  close_endpoint();
  pingpong_close();
}
