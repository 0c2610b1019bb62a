/* pmr for programs that have MPI. This header is compiled into the program, so one build of pmr
 * serves every MPI. Call pmr_finalize before MPI_Finalize. */
#include "pmr.h" /* before the guard, since under PMR_COMPAT it includes this file */

#ifndef PMR_MPI_H
#define PMR_MPI_H

/* An mpi.h may hold C++ bindings. They cannot stand inside a program's extern "C", and Open MPI's
 * fail -Wextra. */
#ifdef __cplusplus
extern "C++" {
#pragma GCC diagnostic push
#if __GNUC__ >= 8
#pragma GCC diagnostic ignored "-Wcast-function-type"
#endif
#include <mpi.h>
#pragma GCC diagnostic pop
}
#else
#include <mpi.h>
#endif
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The callbacks. Their context is a duplicate communicator, so pmr's messages meet no others. */
static inline int pmr_mpi_keep(int status, MPI_Request *made, void **request) {
  if (status == MPI_SUCCESS)
    *request = made;
  else
    free(made);
  return status;
}

static inline int pmr_mpi_isend(void *context, const void *buffer, size_t bytes, int peer, int tag, void **request) {
  MPI_Request *made = (MPI_Request *)malloc(sizeof(MPI_Request));
  if (!made) return MPI_ERR_NO_MEM;
  return pmr_mpi_keep(MPI_Isend(buffer, (int)bytes, MPI_BYTE, peer, tag, *(MPI_Comm *)context, made), made, request);
}

static inline int pmr_mpi_irecv(void *context, void *buffer, size_t bytes, int peer, int tag, void **request) {
  MPI_Request *made = (MPI_Request *)malloc(sizeof(MPI_Request));
  if (!made) return MPI_ERR_NO_MEM;
  return pmr_mpi_keep(MPI_Irecv(buffer, (int)bytes, MPI_BYTE, peer, tag, *(MPI_Comm *)context, made), made, request);
}

static inline int pmr_mpi_test(void *context, void *request, int *done, size_t *bytes) {
  MPI_Status status;
  int count = 0, error;
  (void)context;
  memset(&status, 0, sizeof status); /* a send leaves it unset */
  error = MPI_Test((MPI_Request *)request, done, &status);
  if (error == MPI_SUCCESS && *done) {
    MPI_Get_count(&status, MPI_BYTE, &count);
    *bytes = (size_t)count;
    free(request);
  }
  return error;
}

static inline int pmr_mpi_cancel(void *context, void *request) {
  int error = MPI_Cancel((MPI_Request *)request);
  (void)context;
  if (error == MPI_SUCCESS) error = MPI_Wait((MPI_Request *)request, MPI_STATUS_IGNORE);
  free(request);
  return error;
}

static inline void pmr_mpi_abort(void *context, int status) {
  (void)context;
  MPI_Abort(MPI_COMM_WORLD, status);
}

static inline void pmr_mpi_release(void *context) {
  int finalized = 1;
  MPI_Finalized(&finalized);
  if (!finalized) MPI_Comm_free((MPI_Comm *)context);
  free(context);
}

static inline int pmr_mpi_on_finalize(MPI_Comm self, int key, void *value, void *state) {
  (void)self, (void)key, (void)value, (void)state;
  pmr_finalize_callbacks();
  return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while MPI still works.
 * A second attribute, from another thread or source file, does no harm. */
static inline int pmr_mpi_watch_finalize(void) {
  static volatile int watching;
  int key;
  if (!watching && MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pmr_mpi_on_finalize, &key, NULL) == MPI_SUCCESS) {
    watching = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS;
    MPI_Comm_free_keyval(&key);
  }
  return watching;
}

/* The callbacks take the context over, which is from malloc. */
static inline void pmr_mpi_describe(MPI_Comm *context, pmr_host_callbacks *host) {
  int rank = 0, ranks = 0, level = MPI_THREAD_SINGLE;
  MPI_Comm_rank(*context, &rank);
  MPI_Comm_size(*context, &ranks);
  MPI_Query_thread(&level);

  memset(host, 0, sizeof *host);
  host->size = sizeof *host;
  host->context = context;
  host->rank = rank;
  host->ranks = ranks;
  host->thread_level = (level >= MPI_THREAD_FUNNELED) + (level >= MPI_THREAD_SERIALIZED) + (level >= MPI_THREAD_MULTIPLE);
  host->reserved = pmr_mpi_watch_finalize() ? PMR_CALLBACKS_LINGER : 0;
  host->isend = pmr_mpi_isend;
  host->irecv = pmr_mpi_irecv;
  host->test = pmr_mpi_test;
  host->cancel = pmr_mpi_cancel;
  host->abort = pmr_mpi_abort;
  host->release = pmr_mpi_release;
}

static inline int pmr_mpi_is_running(void) {
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized && !finalized;
}

/* Collective over mpi_comm, and needs no pmr_init. Ranks keep their numbers, and mpi_comm stays
 * the caller's. */
static inline int pmr_comm_from_mpi(MPI_Comm mpi_comm, pmr_comm **comm) {
  int inter = 0;
  MPI_Comm *duplicate;
  pmr_host_callbacks host;

  if (!comm) return pmr_set_error(PMR_ERR_ARGUMENT, "pmr_comm_from_mpi: the argument 'comm' is NULL");
  *comm = NULL;
  if (!pmr_mpi_is_running())
    return pmr_set_error(PMR_ERR_STATE, "MPI is not running; call pmr_comm_from_mpi between MPI_Init and MPI_Finalize");
  if (mpi_comm == MPI_COMM_NULL) return pmr_set_error(PMR_ERR_ARGUMENT, "the MPI communicator is MPI_COMM_NULL");
  MPI_Comm_test_inter(mpi_comm, &inter);
  if (inter) return pmr_set_error(PMR_ERR_ARGUMENT, "the MPI communicator is an intercommunicator; merge it first");

  duplicate = (MPI_Comm *)malloc(sizeof(MPI_Comm));
  if (!duplicate || MPI_Comm_dup(mpi_comm, duplicate) != MPI_SUCCESS) {
    free(duplicate);
    return pmr_set_error(PMR_ERR_SYSTEM, "cannot duplicate the MPI communicator; free some others");
  }
  MPI_Comm_set_errhandler(*duplicate, MPI_ERRORS_RETURN);
  pmr_mpi_describe(duplicate, &host);
  return pmr_comm_from_callbacks(&host, comm);
}

#ifdef __cplusplus
}
#endif

#endif
