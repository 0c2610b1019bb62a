/* Revoking, agreeing and shrinking. */
#include "../gocore/recovery.h"

#include "bare.h"

static core_call recovery_call(const pmr_comm *comm, int op) {
  return (core_call){.kind = CORE_RECOVERY, .handle = (uintptr_t)comm, .op = op};
}

int pmr_revoke(pmr_comm *comm) {
  core_call call = recovery_call(comm, CORE_REVOKE);
  return front_call(&call);
}

int pmr_revoked(const pmr_comm *comm, int *revoked) {
  if (!revoked) return front_null(__func__, "revoked");
  core_call call = recovery_call(comm, CORE_REVOKED);
  int status = front_call(&call);
  *revoked = (int)call.result;
  return status;
}

int pmr_agree(pmr_comm *comm, int *flags) {
  if (!flags) return front_null(__func__, "flags");
  core_call call = recovery_call(comm, CORE_AGREE);
  call.key = *flags;
  int status = front_call(&call);
  if (status == PMR_SUCCESS) *flags = call.key;
  return status;
}

int pmr_shrink(pmr_comm *comm, pmr_comm **survivors) {
  if (!survivors) return front_null(__func__, "survivors");
  core_call call = recovery_call(comm, CORE_SHRINK);
  int status = front_call(&call);
  if (status == PMR_SUCCESS) *survivors = (pmr_comm *)call.result; /* it may be the variable that holds comm */
  return status;
}

static int list_dead(core_call call, int *ranks, size_t capacity, size_t *count) {
  call.data = ranks;
  call.count = capacity;
  int status = front_call(&call);
  if (count) *count = status == PMR_SUCCESS ? call.count : 0;
  return status;
}

int pmr_failed(const pmr_comm *comm, int *ranks, size_t capacity, size_t *count) {
  if (!count) return front_null(__func__, "count");
  if (!ranks && capacity) return front_null(__func__, "ranks");
  return list_dead(recovery_call(comm, CORE_FAILED), ranks, capacity, count);
}

int pmr_acknowledge(pmr_comm *comm, int *ranks, size_t capacity, size_t *count) {
  if (!ranks && capacity) return front_null(__func__, "ranks");
  return list_dead(recovery_call(comm, CORE_ACKNOWLEDGE), ranks, capacity, count);
}

int pmr_abort_on_death(pmr_comm *comm, const char *reason) {
  if (!reason) return front_null(__func__, "reason");
  core_call call = recovery_call(comm, CORE_ABORT_ON_DEATH);
  call.data = reason;
  return front_call(&call);
}
