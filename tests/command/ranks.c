/* Ranks that behave, or misbehave, as the first argument says. */
#define _GNU_SOURCE
#include <pmr.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pmr_comm *world;

static void check(int code) {
  if (code == PMR_SUCCESS) return;
  const char *kind = code == PMR_ERR_PEER_FAILED ? "peer failed" : code == PMR_ERR_LAUNCH ? "launch" : "other";
  fprintf(stderr, "%s: %s\n", kind, pmr_error_message());
  exit(1);
}

static void count_ranks(const char *label) {
  int32_t ranks = 1;
  check(pmr_init(&world));
  check(pmr_allreduce(world, &ranks, &ranks, 1, PMR_INT32, PMR_SUM));
  printf("%s counts %d\n", label, (int)ranks);
}

/* The child runs this program anew, or without a program goes on from the fork. */
static void run_child(const char *program) {
  pid_t child = fork();
  if (child == 0) {
    if (program) execl(program, program, "count", "child", (char *)NULL);
    count_ranks("fork");
    exit(0);
  }
  waitpid(child, NULL, 0);
}

static void wait_for_usr1(void) {
  sigset_t usr1;
  int number;
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  sigprocmask(SIG_BLOCK, &usr1, NULL);
  count_ranks("listener");
  sigwait(&usr1, &number);
  puts("got it");
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  const char *mode = argv[1], *argument = argc > 2 ? argv[2] : "";
  setvbuf(stdout, NULL, _IOLBF, 0);

  if (!strcmp(mode, "count")) {
    count_ranks(argument);
  } else if (!strcmp(mode, "again")) {
    for (int round = 0; round < 3; round++) {
      count_ranks("round");
      check(pmr_finalize());
    }
  } else if (!strcmp(mode, "children-before")) {
    run_child(argv[0]);
    run_child(NULL);
    count_ranks("parent");
  } else if (!strcmp(mode, "child-after")) {
    check(pmr_init(&world));
    run_child(argv[0]);
    count_ranks("parent");
  } else if (!strcmp(mode, "usr1")) {
    wait_for_usr1();
  } else {
    /* The last rank does the deed, while the others are in a barrier. */
    check(pmr_init(&world));
    check(pmr_barrier(world));
    if (!strcmp(mode, "hang")) printf("%d\n", (int)getpid());
    if (pmr_rank(world) < pmr_size(world) - 1) check(pmr_barrier(world));
    if (!strcmp(mode, "hang")) pause();
    if (!strcmp(mode, "abort")) pmr_abort(world, atoi(argument), "the mesh is 100% tangled");
    if (!strcmp(mode, "slow-exit")) {
      check(pmr_finalize());
      usleep(200000);
    }
    return atoi(argument);
  }
  return 0;
}
