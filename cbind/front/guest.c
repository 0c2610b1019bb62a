/* Loads the Go library, and enters it so that it disturbs the host program in nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chain.h"
#include "float_mode.h"
#include "front.h"
#include "host_state.h"
#include "locks.h"

/* After each call, Go's monitor thread wakes every 20 microseconds for a while, on the rank's own
 * core. Go's threads inherit this timer slack, in nanoseconds, which makes that ten times rarer. */
#define GO_TIMER_SLACK 2000000UL

core_direct front_direct;

static core_entry *entry;
static const core_sockets *sockets;
static int forked;
static int exiting, exit_status;
static char folder[PATH_MAX];
static pmr_wait_hooks hooks;
static __thread int entered_before;

/* A call that is inside Go. No backtrace leads out of there, so cbind/gdb/backtraces.py reads these. */
typedef struct visit {
  void *frame;
  struct visit *outer;
} visit;

static __thread visit *open_visit __attribute__((tls_model("initial-exec")));
__attribute__((used)) volatile intptr_t front_visit_offset; /* of open_visit, from any thread's pthread_t */

/* Other hosts learn of a rank's death only when the last copy of its sockets is closed. */
static void close_sockets(void) {
  int callers_errno = errno;
  for (int fd = 0; sockets && fd < (int)sockets->count; fd++) {
    struct stat status;
    uint32_t inode = sockets->inodes[fd];
    if (inode && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) && (uint32_t)status.st_ino == inode) close(fd);
  }
  errno = callers_errno;
}

/* A child has none of Go's threads, and would hang on them. */
static void disown_in_child(void) {
  forked = entry != NULL;
  front_direct = (core_direct){0};
  close_sockets();
}

/* The folder is resolved now, since the library's path may be relative and the program may move. */
__attribute__((constructor)) static void prepare(void) {
  Dl_info self;
  char path[PATH_MAX];
  if (dladdr(&entry, &self) && realpath(self.dli_fname, path)) strcpy(folder, dirname(path));
  front_visit_offset = (intptr_t)&open_visit - (intptr_t)pthread_self();
  pthread_atfork(NULL, NULL, disown_in_child);
}

const char *front_folder(void) { return folder; }

static int inside_a_call(void) { return open_visit || (front_thread && front_thread->state[0] % 2 == 1); }

/* A few signals reach Go's own threads, where their handlers run on a signal stack. */
static int interrupts_go(void) {
  stack_t stack;
  return !entered_before && sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
}

/* After a failure the job is ending anyway, and the program's buffers may not be sound. Nor can
 * Go be entered by a signal handler that has interrupted it. */
static void finalize_at_exit(int status, void *unused) {
  (void)unused;
  if (forked || inside_a_call() || interrupts_go()) return;
  hooks = (pmr_wait_hooks){0}; /* their language may have shut down */
  exiting = 1;
  exit_status = status & 0xff;
  if (exit_status == 0) pmr_finalize();
}

/* Another launcher than ours hears a rank's farewell only once. This comes after all exit handlers,
 * since one of them may call MPI_Finalize over the same connection. */
__attribute__((destructor)) static void leave_launcher(void) {
  if (!exiting || forked) return;
  if (ftrylockfile(stdout) == 0) { /* if this ends the job, the process is killed before exit flushes */
    fflush(stdout);
    funlockfile(stdout);
  }
  front_call(&(core_call){.kind = CORE_LEAVE, .op = exit_status});
}

void front_finalize_first(void) { on_exit(finalize_at_exit, NULL); }

static int load(void) {
  go_complaint why;
  if (lacks_room_for_go(why)) return front_fail(PMR_ERR_SYSTEM, "%s", why);

  static host_state state;
  char path[sizeof folder + sizeof "/libpmr_core.so"];
  snprintf(path, sizeof path, "%s/libpmr_core.so", folder);

  prepare_for_go(&state);
  unsigned long slack = (unsigned long)prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL);
  prctl(PR_SET_TIMERSLACK, GO_TIMER_SLACK, 0UL, 0UL, 0UL);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  prctl(PR_SET_TIMERSLACK, slack, 0UL, 0UL, 0UL);
  core_entry *found = library ? (core_entry *)dlsym(library, "pmrcore_call") : NULL;
  if (found) { /* Go starts on a thread of its own, and a first call waits for that */
    core_thread unused = {0};
    core_call greeting = {.thread = &unused, .kind = CORE_GREET};
    found(&greeting);
    sockets = (const core_sockets *)greeting.result;
  }
  restore_host_state(&state);

  if (!found) return front_fail(PMR_ERR_SYSTEM, "cannot load pmr's core, which belongs beside libpmr.so.1: %s", dlerror());
  __atomic_store_n(&entry, found, __ATOMIC_RELEASE);
  front_finalize_first();
  return PMR_SUCCESS;
}

static int refuse_child(void) {
  return front_fail(PMR_ERR_FORKED, "this process was forked after pmr started, and cannot use pmr; "
                    "fork before init, or start a new program");
}

int front_load(void) {
  if (forked) return refuse_child();
  if (chain_status() != PMR_SUCCESS) return chain_status();
  front_lock(CORE_LOCK);
  int status = entry ? PMR_SUCCESS : load();
  front_unlock(CORE_LOCK);
  return status;
}

int front_loaded(void) { return __atomic_load_n(&entry, __ATOMIC_ACQUIRE) && !forked; }

/* A thread's first goroutine stack is too small for a signal handler until a call has grown it. */
static void enter_first_time(core_thread *thread) {
  sigset_t mask = block_signals();
  entry(&(core_call){.thread = thread, .kind = CORE_GREET, .count = front_thread_count()});
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  entered_before = 1;
}

__attribute__((noinline)) static int visit_go(core_call *call) {
  visit here = {__builtin_frame_address(0), open_visit};
  open_visit = &here;
  int status = entry(call);
  open_visit = here.outer;
  return status;
}

int front_call(core_call *call) {
  if (forked) return refuse_child();
  if (!front_loaded()) return front_fail(PMR_ERR_HANDLE, "pmr has not been started, so no handle is valid; call init first");
  core_thread *thread = front_this_thread();
  if (!thread) return PMR_ERR_SYSTEM;

  /* A hook or a reduction function may call pmr in turn. */
  int (*outer_interrupted)(void *) = thread->interrupted;
  void *outer_token = thread->token;
  pmr_wait_hooks current = hooks;
  void *token = current.begin ? current.begin() : NULL;
  thread->interrupted = current.interrupted;
  thread->token = token;
  thread->direct = front_direct.window != NULL;
  call->thread = thread;

  int callers_errno = errno;
  float_mode mode = float_mode_enter();
  if (!entered_before) enter_first_time(thread);
  __builtin_unwind_init(); /* saves all the caller's registers where a debugger finds them */
  int status = visit_go(call);
  float_mode_set(mode);
  errno = callers_errno;

  thread->interrupted = outer_interrupted;
  thread->token = outer_token;
  if (current.end) current.end(token);
  return status;
}

void front_ask(core_call *call) {
  if (!front_loaded()) return;
  core_thread stand_in = {0};
  int callers_errno = errno;
  sigset_t mask = block_signals();
  float_mode mode = float_mode_enter();
  call->thread = &stand_in;
  entry(call);
  call->thread = NULL;
  float_mode_set(mode);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  errno = callers_errno;
}

int pmr_set_wait_hooks(const pmr_wait_hooks *replacement) {
  if (replacement && replacement->size < sizeof hooks)
    return front_fail(PMR_ERR_ARGUMENT, "the hooks' size is %zu; set it to sizeof(pmr_wait_hooks)", replacement->size);
  hooks = replacement ? *replacement : (pmr_wait_hooks){0};
  return PMR_SUCCESS;
}
