//go:build ofi

/* Keeps libfabric from disturbing the host program, from loading to exit. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim.h"

struct ofi_host {
  struct sigaction handlers[NSIG];
  sigset_t mask;
  cpu_set_t cores[8]; /* the kernel refuses a set that is smaller than its own */
};

/* Until the restore, signals are blocked, so that libfabric's threads never run the program's handlers. */
ofi_host *ofi_save_host(void) {
  ofi_host *host = calloc(1, sizeof *host);
  if (!host) return NULL;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &host->mask);
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &host->handlers[number]);
  sched_getaffinity(0, sizeof host->cores, host->cores);
  return host;
}

void ofi_restore_host(ofi_host *host) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction now, *before = &host->handlers[number]; /* setting an unchanged one could discard a pending signal */
    if (sigaction(number, NULL, &now) == 0 && (now.sa_handler != before->sa_handler || now.sa_flags != before->sa_flags))
      sigaction(number, before, NULL);
  }
  cpu_set_t cores[8] = {0};
  if (sched_getaffinity(0, sizeof cores, cores) == 0 && memcmp(cores, host->cores, sizeof cores) != 0)
    sched_setaffinity(0, sizeof host->cores, host->cores);
  pthread_sigmask(SIG_SETMASK, &host->mask, NULL);
  free(host);
}

/* The process's endpoint, while it is open. */
static struct {
  uint32_t *lock;
  pid_t owner;
  char file[64];
} open_endpoint;

void ofi_end_at_exit(uint32_t *lock, const char *file) {
  open_endpoint.owner = getpid();
  strncpy(open_endpoint.file, file, sizeof open_endpoint.file - 1);
  __atomic_store_n(&open_endpoint.lock, lock, __ATOMIC_RELEASE);
}

void ofi_forget_at_exit(const uint32_t *lock) {
  if (open_endpoint.lock == lock) __atomic_store_n(&open_endpoint.lock, NULL, __ATOMIC_RELEASE);
}

/* A program that fails exits without finalizing, and libfabric's destructor, which follows this
 * one, must not meet our goroutines at work. Go cannot be entered here, and the exiting thread may
 * itself hold the lock. Closing the endpoint could wait for peers. */
__attribute__((destructor)) static void end_endpoint(void) {
  uint32_t *lock = __atomic_load_n(&open_endpoint.lock, __ATOMIC_ACQUIRE);
  if (!lock || open_endpoint.owner != getpid()) return;
  for (int tries = 0; tries < 1000; tries++) {
    uint32_t seen = OFI_FREE;
    if (__atomic_compare_exchange_n(lock, &seen, OFI_ENDED, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE) || seen == OFI_ENDED) break;
    usleep(50);
  }
  if (open_endpoint.file[0]) shm_unlink(open_endpoint.file);
}
