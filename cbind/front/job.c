/* Joining the job, leaving it and ending it. */
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bare.h"

enum { UNBUFFERED = 1 }; /* the buffer size of such a stream */

extern char **environ;

const char *pmr_version(void) { return PMR_VERSION; }

int front_join(core_call *call) {
  core_direct direct = {0};
  call->environment = environ;
  call->direct = &direct;
  int status = front_call(call);
  call->direct = NULL;
  if (status == PMR_SUCCESS) front_direct = direct;
  if (call->count) front_finalize_first(); /* libpsm2's exit handler would otherwise come before ours */
  return status;
}

static int join(core_call_kind kind, const pmr_host_callbacks *callbacks, pmr_comm **comm) {
  core_call call = {.kind = kind, .data = callbacks};
  int status = front_join(&call);
  *comm = (pmr_comm *)call.result;
  return status;
}

/* Launchers give a rank a pipe or a socket for its output. What stdio held back would be lost when
 * another rank's failure ends this one. */
static void flush_each_line(void) {
  struct stat output;
  if (fstat(STDOUT_FILENO, &output) == 0 && (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode)) && __fbufsize(stdout) != UNBUFFERED) {
    setlinebuf(stdout);
    fflush(stdout);
  }
}

int pmr_init(pmr_comm **world) {
  if (!world) return front_null(__func__, "world");
  *world = NULL;
  if (getenv("PMR_LAUNCHER")) flush_each_line();
  int status = front_load();
  if (status == PMR_SUCCESS) status = join(CORE_JOIN, NULL, world);
  if (status == PMR_SUCCESS && pmr_size(*world) > 1) flush_each_line();
  return status;
}

static int check_callbacks(const pmr_host_callbacks *host) {
  if (!host->isend || !host->irecv || !host->test || !host->cancel || !host->abort)
    return front_fail(PMR_ERR_ARGUMENT, "one of the host's callbacks is NULL");
  if (host->rank < 0 || host->rank >= host->ranks)
    return front_fail(PMR_ERR_ARGUMENT, "the host's rank %d is not one of %d ranks", (int)host->rank, (int)host->ranks);
  return PMR_SUCCESS;
}

int pmr_comm_from_callbacks(const pmr_host_callbacks *callbacks, pmr_comm **comm) {
  if (comm) *comm = NULL;
  if (!callbacks) return front_null(__func__, "callbacks");
  if (callbacks->size < sizeof *callbacks)
    return front_fail(PMR_ERR_ARGUMENT, "the callbacks' size is %zu; set it to sizeof(pmr_host_callbacks)", callbacks->size);
  if (!callbacks->release) return front_null(__func__, "release");
  int status = comm ? check_callbacks(callbacks) : front_null(__func__, "comm");
  if (status == PMR_SUCCESS) status = front_load();
  if (status == PMR_SUCCESS) return join(CORE_JOIN_HOST, callbacks, comm);
  callbacks->release(callbacks->context);
  return status;
}

int pmr_finalize(void) { return front_loaded() ? front_call(&(core_call){.kind = CORE_FINALIZE}) : PMR_SUCCESS; }

int pmr_finalize_callbacks(void) {
  return front_loaded() ? front_call(&(core_call){.kind = CORE_FINALIZE_CALLBACKS}) : PMR_SUCCESS;
}

int pmr_abort(pmr_comm *comm, int status, const char *message) {
  if (front_loaded()) fflush(NULL);
  return front_call(&(core_call){.kind = CORE_ABORT, .handle = (uintptr_t)comm, .op = status, .data = message});
}

int pmr_end_job(pmr_comm *comm) {
  if (front_loaded()) fflush(NULL);
  return front_call(&(core_call){.kind = CORE_END_JOB, .handle = (uintptr_t)comm});
}
