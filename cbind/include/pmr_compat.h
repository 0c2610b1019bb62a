/* The C interface of pMR, which <pmr.h> includes under -DPMR_COMPAT. An error aborts the MPI job. */
#include "pmr.h" /* before the guard, since under PMR_COMPAT it includes this file */

#ifndef PMR_COMPAT_H
#define PMR_COMPAT_H

#include "pmr_mpi_pairs.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The handles. */
typedef struct pMR_Connection pMR_Connection;
typedef struct pMR_SendWindow pMR_SendWindow;
typedef struct pMR_RecvWindow pMR_RecvWindow;

/* What both kinds of window point to. */
typedef struct pmr_compat_window {
  pmr_window *handle;
  const void *buffer;
  int bytes;
} pmr_compat_window;

__attribute__((noreturn, cold)) static inline void pmr_compat_abort(const char *function, const char *cause) {
  char message[1200];
  int rank = 0;
  snprintf(message, sizeof message, "%s: %s", function, cause);
  if (pmr_mpi_is_running()) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pmr_announce_abort(rank, EXIT_FAILURE, message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  fprintf(stderr, "pmr: %s\n", message);
  exit(EXIT_FAILURE);
}

static inline void pmr_compat_check(const char *function, int status) {
  if (status != PMR_SUCCESS) pmr_compat_abort(function, pmr_error_message());
}

/* What MPI_Finalize has freed may still be destroyed. */
static inline void pmr_compat_check_free(const char *function, int status) {
  if (status != PMR_ERR_HANDLE) pmr_compat_check(function, status);
}

static inline size_t pmr_compat_size(const char *function, int bytes) {
  if (bytes < 0) pmr_compat_abort(function, "the size is negative; an int holds less than 2 GiB");
  return (size_t)bytes;
}

static inline pmr_compat_window *pmr_compat_new(const char *function, const void *buffer, int bytes) {
  pmr_compat_window *window = (pmr_compat_window *)malloc(sizeof *window);
  if (!window) pmr_compat_abort(function, "out of memory");
  window->buffer = buffer;
  window->bytes = bytes;
  return window;
}

static inline pmr_window *pmr_compat_handle(const void *window) {
  return window ? ((const pmr_compat_window *)window)->handle : NULL;
}

static inline int pmr_compat_is_same(const void *window, const void *buffer, int bytes) {
  const pmr_compat_window *known = (const pmr_compat_window *)window;
  return known && known->buffer == buffer && known->bytes == bytes;
}

static inline void pmr_compat_destroy(const char *function, void *window) {
  if (window) pmr_compat_check_free(function, pmr_window_free(pmr_compat_handle(window)));
  free(window);
}

/* Pairs with the peer's (this rank, recv_id, send_id). It counts as a call of MPI's. The first one
 * between two ranks of a communicator waits for the peer: see pmr_pair_connect. */
static inline pMR_Connection *pMR_CreateConnection(MPI_Comm comm, int rank, int send_id, int recv_id) {
  pmr_connection *connection = NULL;
  pmr_compat_check(__func__, pmr_mpi_connect(comm, rank, send_id, recv_id, 0, &connection));
  return (pMR_Connection *)connection;
}

/* Delivers what was posted. The connection's windows can then only be destroyed. */
static inline void pMR_DestroyConnection(pMR_Connection *connection) {
  pmr_compat_check_free(__func__, pmr_connection_free((pmr_connection *)connection));
}

/* A window that sends from this memory. */
static inline pMR_SendWindow *pMR_CreateSendWindow(pMR_Connection *connection, const void *buffer, int bytes) {
  pmr_compat_window *window = pmr_compat_new(__func__, buffer, bytes);
  pmr_compat_check(__func__, pmr_send_window((pmr_connection *)connection, buffer, pmr_compat_size(__func__, bytes), &window->handle));
  return (pMR_SendWindow *)window;
}

/* A window that receives into this memory. */
static inline pMR_RecvWindow *pMR_CreateRecvWindow(pMR_Connection *connection, void *buffer, int bytes) {
  pmr_compat_window *window = pmr_compat_new(__func__, buffer, bytes);
  pmr_compat_check(__func__, pmr_recv_window((pmr_connection *)connection, buffer, pmr_compat_size(__func__, bytes), &window->handle));
  return (pMR_RecvWindow *)window;
}

/* These return once nobody can touch the buffer. NULL is allowed. */
static inline void pMR_DestroySendWindow(pMR_SendWindow *window) { pmr_compat_destroy(__func__, window); }
static inline void pMR_DestroyRecvWindow(pMR_RecvWindow *window) { pmr_compat_destroy(__func__, window); }

/* Whether the window was made on this buffer and size. A NULL window never was. */
static inline int pMR_IsSameSendWindow(const pMR_SendWindow *window, const void *buffer, int bytes) {
  return pmr_compat_is_same(window, buffer, bytes);
}
static inline int pMR_IsSameRecvWindow(const pMR_RecvWindow *window, const void *buffer, int bytes) {
  return pmr_compat_is_same(window, buffer, bytes);
}

/* A window's steps, as pmr_window_init, pmr_window_post and pmr_window_wait. */
static inline void pMR_InitSend(pMR_SendWindow *window) { pmr_compat_check(__func__, pmr_window_init(pmr_compat_handle(window))); }
static inline void pMR_InitRecv(pMR_RecvWindow *window) { pmr_compat_check(__func__, pmr_window_init(pmr_compat_handle(window))); }
static inline void pMR_PostSend(pMR_SendWindow *window) { pmr_compat_check(__func__, pmr_window_post(pmr_compat_handle(window))); }
static inline void pMR_PostRecv(pMR_RecvWindow *window) { pmr_compat_check(__func__, pmr_window_post(pmr_compat_handle(window))); }
static inline void pMR_WaitSend(pMR_SendWindow *window) { pmr_compat_check(__func__, pmr_window_wait(pmr_compat_handle(window))); }
static inline void pMR_WaitRecv(pMR_RecvWindow *window) { pmr_compat_check(__func__, pmr_window_wait(pmr_compat_handle(window))); }

/* Posts only the first bytes. */
static inline void pMR_PostSendPartial(pMR_SendWindow *window, int bytes) {
  pmr_compat_check(__func__, pmr_window_post_bytes(pmr_compat_handle(window), pmr_compat_size(__func__, bytes)));
}

#ifdef __cplusplus
}
#endif

#endif
