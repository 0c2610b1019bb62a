/* What loading a Go library takes from a process, and how the program gets it back. The front loads the
 * core this way, and Python's extension the launcher. */
#ifndef PMR_HOST_STATE_H
#define PMR_HOST_STATE_H

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "float_mode.h"

/* What the Go runtime reserves, with its threads' stacks and malloc arenas. Short of it, Go dies. */
#define GO_ADDRESS_SPACE ((size_t)3 << 30)

typedef char go_complaint[160];

static inline int lacks_room_for_go(go_complaint why) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return 0;
  void *room = mmap(NULL, GO_ADDRESS_SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room != MAP_FAILED) {
    munmap(room, GO_ADDRESS_SPACE);
    return 0;
  }
  snprintf(why, sizeof(go_complaint), "pmr reserves %zu MiB of address space, though it uses little memory, "
           "and ulimit -v of %llu MiB leaves less; raise it",
           GO_ADDRESS_SPACE >> 20, (unsigned long long)limit.rlim_cur >> 20);
  return 1;
}

static inline sigset_t block_signals(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

typedef struct host_state {
  struct sigaction handlers[NSIG];
  struct rlimit descriptors;
  sigset_t mask;
  float_mode mode;
} host_state;

/* Go needs SIGURG. It unblocks the others on its own threads, so their handlers keep the
 * SA_ONSTACK that it adds. */
static inline int stays_with_go(int number) {
  return number == SIGURG || number == SIGCHLD || number == SIGPROF || number == SIGRTMIN;
}

/* Go's threads inherit the default floating-point mode, and a full signal mask, so that the program's
 * handlers run on its own threads. */
static inline void prepare_for_go(host_state *state) {
  for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &state->handlers[number]);
  getrlimit(RLIMIT_NOFILE, &state->descriptors);
  state->mask = block_signals();
  state->mode = float_mode_enter();
}

static inline void restore_host_state(const host_state *state) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction now; /* setting one that is unchanged could discard a pending signal */
    if (!stays_with_go(number) && sigaction(number, NULL, &now) == 0 &&
        (now.sa_handler != state->handlers[number].sa_handler || now.sa_flags != state->handlers[number].sa_flags))
      sigaction(number, &state->handlers[number], NULL);
  }
  setrlimit(RLIMIT_NOFILE, &state->descriptors);
  float_mode_set(state->mode);
  pthread_sigmask(SIG_SETMASK, &state->mask, NULL);
}

#endif
