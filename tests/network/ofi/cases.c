/* What is particular to a rank that has loaded libfabric. */
#include "../../c/check.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { LONG = 1 << 20 };

static void talk(void) {
  pmr_connection *link = connect_to(1 - rank, 0);
  swap_and_check(link, 8, 3);
  swap_and_check(link, LONG, 3);
}

static void report_crash(int number) {
  (void)number;
  static const char report[] = "the program's own report\n";
  _exit(write(2, report, sizeof report - 1) > 0 ? 42 : 1);
}

static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
enum { FATAL = sizeof fatal / sizeof *fatal };

typedef struct {
  struct sigaction handlers[FATAL];
  sigset_t mask;
  cpu_set_t cores;
} state;

static state look(void) {
  state seen = {0};
  for (int i = 0; i < FATAL; i++) CHECK(sigaction(fatal[i], NULL, &seen.handlers[i]) == 0);
  CHECK(sigprocmask(SIG_BLOCK, NULL, &seen.mask) == 0);
  CHECK(sched_getaffinity(0, sizeof seen.cores, &seen.cores) == 0);
  return seen;
}

static void expect_state(const state *before) {
  state now = look();
  for (int i = 0; i < FATAL; i++) CHECK(now.handlers[i].sa_handler == before->handlers[i].sa_handler);
  for (int number = 1; number < SIGRTMIN; number++)
    CHECK(sigismember(&now.mask, number) == sigismember(&before->mask, number));
  CHECK(CPU_EQUAL(&now.cores, &before->cores));
  CHECK(strcmp(getenv("FI_MR_CACHE_MAX_COUNT"), "77") == 0 && !getenv("IPATH_NO_BACKTRACE"));
}

BARE_CASE(the_program_is_as_before) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGSEGV, report_crash);
  signal(SIGINT, SIG_IGN);
  setenv("FI_MR_CACHE_MAX_COUNT", "77", 1);
  unsetenv("IPATH_NO_BACKTRACE");
  state before = look();
  join();
  expect_state(&before);
  talk();
  expect_state(&before);
  OK(pmr_finalize());
  expect_state(&before);
}

BARE_CASE(a_crash) {
  signal(SIGSEGV, report_crash);
  join();
  talk();
  volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rank == 0) *forbidden = 1;
  pause();
}

/* Rank 1 outlives the launcher's SIGTERM, and so ends by exit too. */
BARE_CASE(a_failing_exit) {
  signal(SIGTERM, SIG_IGN);
  join();
  talk();
  if (rank == 1) pmr_barrier(world);
  exit(3);
}

CASE(a_child_exits_before_the_first_message) {
  pid_t child = fork();
  if (child == 0) exit(0);
  CHECK(waitpid(child, NULL, 0) == child);
  talk();
}

/* Prints each pair's provider, and whether libfabric is loaded. */
CASE(providers) {
  for (int peer = 0; peer < size; peer++) {
    if (peer == rank) continue;
    pmr_connection *link = connect_to(peer, 0);
    int ours = rank, theirs = -1;
    pmr_window *in = receiver(link, &theirs, sizeof theirs);
    OK(pmr_window_post(in));
    complete(sender(link, &ours, sizeof ours));
    OK(pmr_window_wait(in));
    CHECK(theirs == peer);
    const char *provider;
    OK(pmr_connection_provider(link, &provider));
    printf("%d %d %s %s\n", rank, peer, provider, dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "absent");
  }
}

CASE(a_remapped_address_carries_new_data) {
  pmr_connection *link = connect_to(1 - rank, 0);
  unsigned char *address = NULL;
  for (int round = 0; round < 3; round++) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    address = mmap(address, LONG, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(address != MAP_FAILED);
    if (rank == 0) CHECK(mprotect(fill(address, LONG, round), LONG, PROT_READ) == 0);
    pmr_window *window = rank == 0 ? sender(link, address, LONG) : receiver(link, address, LONG);
    complete(window);
    CHECK(holds(address, LONG, round));
    OK(pmr_window_free(window));
  }
}

CASE(a_window_beyond_the_lock_limit) {
  enum { HUGE = 128 << 20 };
  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *window;
  FAILS(pmr_send_window(link, calloc(1, HUGE), HUGE, &window), PMR_ERR_SYSTEM,
        "cannot register 128 MiB for ofi: ulimit -l is 100 MiB");
  swap_and_check(link, 8, 1);
}
