/* pmr as a guest in the program: forks, signals, memory and restricted kernels. */
#include "check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { LONG = 4 << 20 };

static void forbid(unsigned call, unsigned answer) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, answer),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &(struct sock_fprog){4, filter}) == 0);
}

CASE(cross_memory_attach_refused) {
  pmr_connection *link = connect_to(1 - rank, 0);
  swap_and_check(link, LONG, 1); /* it may stop working at any time */
  forbid(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
  swap_and_check(link, LONG, 3);
  swap_and_check(connect_to(1 - rank, 1), LONG, 3);
}

BARE_CASE(an_old_kernel) {
  forbid(SYS_membarrier, SECCOMP_RET_ERRNO | ENOSYS);
  forbid(SYS_pidfd_open, SECCOMP_RET_ERRNO | ENOSYS);
  join();
  swap_and_check(connect_to(1 - rank, 0), LONG, 2);
  if (rank == 1) _exit(0);
  FAILS(pmr_barrier(world), PMR_ERR_PEER_FAILED, "rank 1");
}

static int mappings_named(const char *name) {
  char line[512];
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) count += strstr(line, name) != NULL;
  fclose(maps);
  return count;
}

BARE_CASE(allocated_memory) {
  unsigned char *out, *in = filled(LONG, 0), *tiny;
  OK(pmr_alloc(LONG, (void **)&out));
  OK(pmr_alloc(0, (void **)&tiny));
  CHECK((uintptr_t)out % 64 == 0 && (uintptr_t)tiny % 64 == 0 && out[LONG - 1] == 0);
  CHECK(mappings_named("libpmr_core") == 0);
  FAILS(pmr_free(out + 64), PMR_ERR_ARGUMENT, "not from pmr_alloc");
  FAILS(pmr_alloc((size_t)1 << 60, (void **)&in), PMR_ERR_SYSTEM, "out of memory");
  join();

  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *receive = receiver(link, in = filled(LONG, 0), LONG);
  for (int round = 0; round < 3; round++) { /* each block tends to get the last one's address */
    pmr_window *send = sender(link, fill(out + 1, LONG - 1, round + rank), LONG - 1);
    while (mappings_named("pmr-alloc") != 2) usleep(1000);
    OK(pmr_window_post(send));
    FAILS(pmr_free(out), PMR_ERR_STATE, "pending");
    complete(receive);
    OK(pmr_window_wait(send));
    CHECK(holds(in, LONG - 1, round + 1 - rank));
    OK(pmr_free(out));
    FAILS(pmr_free(out), PMR_ERR_ARGUMENT, "freed already");
    FAILS(pmr_window_post(send), PMR_ERR_HANDLE, "its memory was freed");
    while (mappings_named("pmr-alloc") != 0) usleep(1000); /* the peer's too */
    OK(pmr_barrier(world));
    OK(pmr_alloc(LONG, (void **)&out));
  }
  fill(out, LONG, 3);
  OK(pmr_finalize());
  CHECK(holds(out, LONG, 3));
  OK(pmr_free(out));
  OK(pmr_free(tiny));
  OK(pmr_free(NULL));
}

CASE(a_peer_that_ends_leaves_no_mapping) {
  void *block;
  pmr_connection *link = connect_to(1 - rank, 0);
  if (rank == 1) {
    OK(pmr_alloc(LONG, &block));
    sender(link, block, LONG);
  }
  while (mappings_named("pmr-alloc") != 1) usleep(1000);
  OK(pmr_barrier(world));
  while (rank == 0 && mappings_named("pmr-alloc") != 0) usleep(1000);
}

BARE_CASE(many_blocks_leave_the_program_its_descriptors) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
  void *block;
  for (int i = 0; i < 200; i++) OK(pmr_alloc(1 << 16, &block));
  join();
  OK(pmr_barrier(world));
}

CASE(a_forked_child_leaves_the_job_alone) {
  void *block;
  pmr_connection *link = connect_to(1 - rank, 0);
  pmr_window *send = sender(link, "from the child", 8);
  OK(pmr_alloc(LONG, &block));
  fill(block, LONG, 1);
  swap_and_check(link, 8, 3);
  OK(pmr_barrier(world));
  if (fork() == 0) {
    FAILS(pmr_window_post(send), PMR_ERR_FORKED, "forked");
    FAILS(pmr_barrier(world), PMR_ERR_FORKED, "forked");
    FAILS(pmr_init(&world), PMR_ERR_FORKED, "forked");
    CHECK(holds(block, LONG, 1));
    fill(block, LONG, 2);
    OK(pmr_free(block));
    OK(pmr_alloc(LONG, &block));
    OK(pmr_finalize());
    exit(0);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0 && holds(block, LONG, 1));
  swap_and_check(link, 8, 3);
  OK(pmr_barrier(world));
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number) {
  volatile char deep[32 << 10]; /* more than a goroutine's first stack */
  memset((char *)deep, number, sizeof deep);
  alarms += deep[0] == SIGALRM;
}

CASE(a_handler_installed_after_init) {
  signal(SIGALRM, count_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  pmr_connection *link = connect_to(1 - rank, 0);
  for (int enough = 0; !enough;) {
    swap_and_check(link, 1 << 20, 1);
    enough = alarms > 300;
    OK(pmr_allreduce(world, &enough, &enough, 1, PMR_INT32, PMR_LAND));
  }
}

/* Rank 0 keeps copies of what rank 1 frees, so Go collects garbage during its wait. */
CASE(a_handler_during_garbage_collections) {
  pmr_connection *link = connect_to(1 - rank, 0);
  unsigned char *buffer = filled(LONG, rank);
  signal(SIGALRM, count_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  for (int i = 0; i < 100 && rank == 1; i++) {
    pmr_window *send = sender(connect_to(0, 1 + i), buffer, LONG);
    OK(pmr_window_post(send));
    OK(pmr_window_free(send));
  }
  OK(pmr_barrier(world));
  swap_and_check(link, LONG, 1);
  for (int i = 0; i < 100 && rank == 0; i++) {
    complete(receiver(connect_to(1, 1 + i), buffer, LONG));
    CHECK(holds(buffer, 4096, 1));
  }
}

static void exit_cleanly(int number) { exit(number != SIGALRM); }

CASE(a_handler_exits_in_the_middle_of_a_call) {
  signal(SIGALRM, exit_cleanly);
  ualarm(50000, 0);
  char byte;
  complete(receiver(connect_to(rank, 0), &byte, 1));
  CHECK(!"nobody sends");
}

static void report_crash(int number) { _exit(number == SIGSEGV ? 0 : 1); }

BARE_CASE(the_program_keeps_its_signals) {
  struct sigaction now;
  signal(SIGSEGV, report_crash);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGUSR1, report_crash);
  struct rlimit descriptors = {100, 1000};
  setrlimit(RLIMIT_NOFILE, &descriptors);
  join();
  CHECK(getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_cur == 100);
  CHECK(sigaction(SIGUSR1, NULL, &now) == 0 && !(now.sa_flags & SA_ONSTACK));
  CHECK(sigaction(SIGPIPE, NULL, &now) == 0 && now.sa_handler == SIG_IGN);
  CHECK(sigaction(SIGFPE, NULL, &now) == 0 && now.sa_handler == SIG_DFL);
  CHECK(sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_handler == report_crash);

  sigset_t set; /* a signal that the program blocks must not go to a thread of Go's */
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGTERM);
  usleep(50000);
  CHECK(sigwaitinfo(&set, NULL) == SIGTERM);
}

BARE_CASE(too_little_address_space) {
  struct rlimit limit = {(rlim_t)1 << 30, RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
  FAILS(pmr_init(&world), PMR_ERR_SYSTEM, "ulimit -v");
  limit.rlim_cur = (rlim_t)4 << 30;
  setrlimit(RLIMIT_AS, &limit);
  join();
  swap_and_check(connect_to(1 - rank, 0), LONG, 2);
}

BARE_CASE(a_file_size_limit) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100 << 10, 100 << 10});
  void *block;
  OK(pmr_alloc(LONG, &block));
  join();
  FAILS(pmr_barrier(world), PMR_ERR_SYSTEM, "ulimit -f");
}

static int entries_of(const char *folder) {
  int count = 0;
  DIR *listing = opendir(folder);
  while (readdir(listing)) count++;
  closedir(listing);
  return count;
}

BARE_CASE(finalize_frees_everything) {
  int descriptors = 0;
  for (int round = 0; round < 20; round++) {
    join();
    swap_and_check(connect_to(1 - rank, 0), 100000, 1);
    connect_to(1 - rank, 1 + rank); /* never paired */
    OK(pmr_barrier(world));
    OK(pmr_finalize());
    if (round == 0) descriptors = entries_of("/proc/self/fd");
    CHECK(entries_of("/proc/self/fd") == descriptors && mappings_named("pmr-ring") == 0);
  }
}

CASE(the_steady_state_allocates_nothing) {
  uint64_t (*allocations)(void) = (uint64_t(*)(void))dlsym(dlopen("libpmr_core.so", RTLD_NOW | RTLD_NOLOAD), "pmrcore_allocations");
  pmr_connection *link = connect_to(1 - rank, 0);
  unsigned char *out = filled(LONG, 0), *in = filled(LONG, 0);
  pmr_window *windows[] = {receiver(link, in, 8), receiver(link, in + 8, LONG / 4), sender(link, out, 8), sender(link, out, LONG / 4)};
  pmr_exchange *exchange;
  OK(pmr_exchange_create(windows, 4, &exchange));
  enum { ROUNDS = 300 };
  uint64_t before = 0;
  for (int round = -20; round < ROUNDS; round++) {
    if (round == 0) before = allocations();
    OK(pmr_exchange_run(exchange));
    OK(pmr_allreduce(world, out, in, round % 2 ? 1 : 100000, PMR_INT32, PMR_SUM));
    OK(pmr_barrier(world));
  }
  CHECK(allocations() - before < ROUNDS / 4); /* the runtime may start a thread */
}

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
static volatile sig_atomic_t stepping = 1, samples, stray_callers;

/* Has itself called again after the next instruction. */
static void sample_stack(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  void *callers[32];
  Dl_info object;
  for (int depth = backtrace(callers, 32); depth-- > 0;) stray_callers += callers[depth] && !dladdr(callers[depth], &object);
  samples++;
  enum { TRAP_FLAG = 0x100 };
  greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
  *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}
#endif

/* Sampling profilers do so. A backtrace may end inside pmr, but must not go astray. */
CASE(a_signal_handler_takes_backtraces_anywhere_in_a_direct_call) {
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
  if (getenv("PMR_DIRECT")) return; /* the handler would run on Go's stacks */
  CHECK(backtrace(&(void *){0}, 1) == 1 && pmr_rank(world) == rank); /* first calls load and bind */
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = sample_stack, .sa_flags = SA_SIGINFO}, NULL);
  __asm__ volatile("int3" ::: "memory");
  int answer = pmr_rank(world);
  stepping = 0;
  CHECK(answer == rank && samples > 10 && stray_callers == 0);
#endif
}
