/* Connections inside another library's communicator that involve only their two ranks, and need no
 * pmr_init. This is what pmr_compat.h and pmr.hpp stand on; pmr_mpi_pairs.h fills it in for MPI. */
#include "pmr.h" /* before the guard, since under PMR_COMPAT it includes this file */

#ifndef PMR_PAIRS_H
#define PMR_PAIRS_H

#ifdef __cplusplus
extern "C" {
#endif

/* A communicator that also carries the program's messages. The functions return 0 on success. pmr calls
 * them and the host's only inside pmr_pair_connect, on one thread at a time. */
typedef struct pmr_pair_group {
  pmr_host_callbacks host; /* ranks counts the possible peers; release may come after the communicator is gone */
  int32_t inter;           /* non-zero if the peers are numbered apart from this rank */
  int32_t tag;             /* this tag and the next two are pmr's, and it uses no other */
  /* Describes a message from any rank, and leaves it. The source is -1 if there is none. */
  int (*probe)(void *context, int tag, int *source, size_t *bytes);
  /* Waits for the peer's same call, and describes a new communicator of the two, for the mpi provider. */
  int (*isolate)(void *context, int peer, int tag, pmr_host_callbacks *pair);
} pmr_pair_group;

/* The connection that pmr_pair_connect is to make. */
typedef struct pmr_pair_request {
  size_t size; /* sizeof(pmr_pair_request) */
  int64_t key; /* names the communicator, until pmr_pair_forget */
  int (*open)(int64_t key, pmr_pair_group *group); /* called for a key that is new */
  int32_t peer, send_id, recv_id;
  int32_t own_ids; /* non-zero for ids that a library chose; they pair only with their like */
} pmr_pair_request;

/* As pmr_connect. The first call for a peer in a communicator waits until that peer is in this call
 * too. If that is for another rank, it also waits for that call, unless such calls form a ring.
 * pmr_finalize_callbacks frees the connections that are left. */
int pmr_pair_connect(const pmr_pair_request *request, pmr_connection **connection);
/* Must come before the communicator goes away. Its connections live on. */
int pmr_pair_forget(int64_t key);
/* Prints what pmr_abort would, and gives the launcher time to read it. The caller then ends the job. */
void pmr_announce_abort(int rank, int status, const char *message);

#ifdef __cplusplus
}
#endif

#endif
