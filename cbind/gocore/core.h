/* What the C front and the Go library agree on. Both come from one build. */
#ifndef PMR_CORE_H
#define PMR_CORE_H

#include "pmr.h"

enum { CORE_MESSAGE_BYTES = 1024, CORE_FAILED_RANKS = 256 };

/* A calling thread. Its memory is never freed: Go may read the state of a thread that has ended. */
typedef struct core_thread {
  uint64_t state[32]; /* a direct.Thread, whose first word is odd inside a direct call */
  int direct;     /* whether this call's thread uses the direct entry */
  int (*interrupted)(void *token);
  void *token;
  int left_pending;
  size_t failed_count;
  int failed_ranks[CORE_FAILED_RANKS];
  char message[CORE_MESSAGE_BYTES];
} core_thread;

/* As direct.Op and direct.Outcome. */
enum { CORE_INIT, CORE_POST, CORE_POST_BYTES, CORE_TEST, CORE_WAIT, CORE_RUN };
enum { CORE_DONE, CORE_DECLINED, CORE_STARTED, CORE_NOT_YET };

/* These bits of a pmr_exchange say which direct entry takes it, as direct.NewHandle sets them. */
enum { CORE_IS_HALO = 1 << 20, CORE_IS_PERSISTENT = 2 << 20 };

/* As direct.Entries. All are NULL where the direct entry must not be used. */
typedef struct core_direct_entry core_direct_entry; /* Go code, for direct_call */
typedef struct core_direct {
  core_direct_entry *window, *exchange, *collective, *query, *halo, *persistent, *message, *access;
} core_direct;

/* Memory from pmr_alloc. The id is 0 if other processes cannot map it. */
typedef struct core_region {
  uint64_t id;
  uintptr_t address;
  size_t bytes;
  int fd;
} core_region;

/* As gate's table: by descriptor, the inode of the last socket there that a forked child must close, or 0. */
typedef struct core_sockets {
  uint32_t count;
  uint32_t inodes[];
} core_sockets;

/* A call through the ordinary entry. Each kind reads the fields that its pmr_* function has. */
typedef enum core_call_kind {
  CORE_GREET, /* a thread's first call, with the count of calling threads; the result is the core_sockets */
  CORE_JOIN,  /* this and the next two answer in count whether they started a library */
  CORE_JOIN_HOST,
  CORE_JOIN_PAIR,
  CORE_FORGET_GROUP,
  CORE_ANNOUNCE_ABORT,
  CORE_FINALIZE,
  CORE_FINALIZE_CALLBACKS,
  CORE_LEAVE, /* the process exits */
  CORE_TRAFFIC,
  CORE_WORLD_RANK, /* it answers in peer, and with the size in count */
  CORE_WATCH,
  CORE_RANK_IN_WORLD, /* it answers in peer */
  CORE_RELEASE_MEMORY,
  CORE_EXCHANGE_CREATE,
  /* Families of calls. Each has a header that lists its values of op, and what data points to. */
  CORE_GRID,
  CORE_COLLECTIVE,
  CORE_MESSAGE,
  CORE_HEAP,
  CORE_ACCESS,
  CORE_RECOVERY,
  /* On a communicator */
  CORE_ABORT,
  CORE_END_JOB,
  CORE_COMM_RANK,
  CORE_COMM_SIZE,
  CORE_COMM_SET_TIMEOUT,
  CORE_COMM_GET_TIMEOUT,
  CORE_COMM_FREE,
  CORE_CONNECT,
  CORE_SPLIT,
  CORE_SPLIT_HOST,
  CORE_SUBSET, /* from peer on, key apart */
  CORE_SHARED_ALLOC,
  CORE_EXACT_SUM,
  CORE_RESUME_COLLECTIVE,
  /* On a connection */
  CORE_CONNECTION_PROVIDER,
  CORE_CONNECTION_FREE,
  CORE_WINDOW_CREATE,
  CORE_WINDOW_ALLOC,
  /* On a window */
  CORE_WINDOW_STEP,
  CORE_WINDOW_BUFFER,
  CORE_WINDOW_RECEIVED,
  CORE_WINDOW_FREE,
  /* On an exchange */
  CORE_EXCHANGE_STEP,
  CORE_EXCHANGE_FREE
} core_call_kind;

typedef struct core_call {
  core_thread *thread;
  core_call_kind kind;
  uintptr_t handle;
  int op; /* a step of a window or an exchange, a pmr_op, or an exit status */
  int peer, send_id, recv_id;
  int color, key;
  int receives;
  int element_type;
  size_t count; /* of bytes, elements or windows; some calls answer in it */
  double real; /* seconds, or a sum */
  const pmr_array *in, *out;
  pmr_reduce_function *function;
  uintptr_t context; /* of the function, or the size of an entry of data */
  const void *data; /* a message, a list of windows or the host's callbacks */
  char **environment;
  core_region *region;
  core_direct *direct;
  uintptr_t result;
} core_call;

/* The Go library's one entry. It returns a PMR_ERR_* code, and leaves the cause in the thread. */
typedef int core_entry(core_call *);

#endif
