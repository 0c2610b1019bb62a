/* What cgo cannot do itself: call through pointers, and fill unions. */
#include <infiniband/verbs.h>

/* The functions taken from libibverbs: result, name, symbol version, parameters, arguments.
 * Each is called as pmr_NAME. Many have an older version with other structures. */
#define PMR_VERBS_FUNCTIONS(F, V)                                                                                    \
  F(struct ibv_device **, ibv_get_device_list, "1.1", (int *count), (count))                                         \
  V(void, ibv_free_device_list, "1.1", (struct ibv_device **list), (list))                                           \
  F(const char *, ibv_get_device_name, "1.1", (struct ibv_device *device), (device))                                 \
  F(struct ibv_context *, ibv_open_device, "1.1", (struct ibv_device *device), (device))                             \
  F(int, ibv_close_device, "1.1", (struct ibv_context *context), (context))                                          \
  F(int, ibv_query_device, "1.1", (struct ibv_context *context, struct ibv_device_attr *out), (context, out))        \
  F(int, ibv_query_port, "1.1", (struct ibv_context *context, uint8_t port, struct ibv_port_attr *out),              \
    (context, port, out))                                                                                            \
  F(int, ibv_query_pkey, "1.1", (struct ibv_context *context, uint8_t port, int index, __be16 *out),                 \
    (context, port, index, out))                                                                                     \
  F(ssize_t, _ibv_query_gid_table, "1.11",                                                                           \
    (struct ibv_context *context, struct ibv_gid_entry *out, size_t count, uint32_t flags, size_t size),             \
    (context, out, count, flags, size))                                                                              \
  F(int, ibv_fork_init, "1.1", (void), ())                                                                           \
  F(enum ibv_fork_status, ibv_is_fork_initialized, "1.13", (void), ())                                               \
  F(struct ibv_pd *, ibv_alloc_pd, "1.1", (struct ibv_context *context), (context))                                  \
  F(int, ibv_dealloc_pd, "1.1", (struct ibv_pd *domain), (domain))                                                   \
  F(struct ibv_mr *, ibv_reg_mr, "1.1", (struct ibv_pd *domain, void *address, size_t bytes, int access),            \
    (domain, address, bytes, access))                                                                                \
  F(int, ibv_dereg_mr, "1.1", (struct ibv_mr *region), (region))                                                     \
  F(struct ibv_comp_channel *, ibv_create_comp_channel, "1.0", (struct ibv_context *context), (context))             \
  F(int, ibv_destroy_comp_channel, "1.0", (struct ibv_comp_channel *channel), (channel))                             \
  F(struct ibv_cq *, ibv_create_cq, "1.1",                                                                           \
    (struct ibv_context *context, int entries, void *user, struct ibv_comp_channel *channel, int vector),            \
    (context, entries, user, channel, vector))                                                                       \
  F(int, ibv_destroy_cq, "1.1", (struct ibv_cq *cq), (cq))                                                           \
  F(int, ibv_get_cq_event, "1.1", (struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user),               \
    (channel, cq, user))                                                                                             \
  V(void, ibv_ack_cq_events, "1.1", (struct ibv_cq *cq, unsigned count), (cq, count))                                \
  F(struct ibv_qp *, ibv_create_qp, "1.1", (struct ibv_pd *domain, struct ibv_qp_init_attr *wanted),                 \
    (domain, wanted))                                                                                                \
  F(int, ibv_modify_qp, "1.1", (struct ibv_qp *qp, struct ibv_qp_attr *values, int mask), (qp, values, mask))        \
  F(int, ibv_destroy_qp, "1.1", (struct ibv_qp *qp), (qp))                                                           \
  F(const char *, ibv_wc_status_str, "1.1", (enum ibv_wc_status status), (status))

#define PMR_VERBS_DECLARE(result, name, version, parameters, arguments) result pmr_##name parameters;
PMR_VERBS_FUNCTIONS(PMR_VERBS_DECLARE, PMR_VERBS_DECLARE)

/* Returns NULL, or why the library cannot be loaded. */
const char *pmr_verbs_load(void);

typedef struct {
  uint64_t id, remote;
  struct ibv_sge local;
  uint32_t remote_key, immediate, opcode, flags;
} pmr_verbs_request;

typedef struct {
  uint64_t id;
  uint32_t bytes, immediate, status, vendor_error;
} pmr_verbs_completion;

/* These three return 0 or an errno. */
int pmr_verbs_post(struct ibv_qp *qp, pmr_verbs_request *requests, int count);
int pmr_verbs_expect(struct ibv_qp *qp, uint64_t id, int count);
/* Takes the events that are there, and asks for one at the next completion. */
int pmr_verbs_arm(struct ibv_cq *cq);

/* Returns the number of completions, which is negative for an error. */
int pmr_verbs_poll(struct ibv_cq *cq, pmr_verbs_completion *out, int count);
