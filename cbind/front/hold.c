/* Holds a rank for a debugger as soon as it has loaded the library, which in C and Fortran is before main. */
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The launcher knows a process by its connection, and lets it go by hanging up. Go stays unloaded,
 * since the program may yet fork. Not inlined, so that a backtrace has its name. */
__attribute__((constructor, noinline)) static void wait_for_debugger(void) {
  const char *name = secure_getenv("PMR_HOLD");
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (!name || !*name || strlen(name) >= sizeof address.sun_path) return;
  memcpy(address.sun_path + 1, name, strlen(name));
  socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
  int callers_errno = errno;

  /* Yama would admit only an ancestor. The debugger must still be the same user's. */
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0UL, 0UL, 0UL);

  int connected = -1, launcher = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  while (launcher >= 0 && (connected = connect(launcher, (struct sockaddr *)&address, length)) != 0 && errno == EINTR) {}
  if (connected == 0) {
    for (char nothing; read(launcher, &nothing, 1) < 0 && errno == EINTR;) {}
  } else {
    fprintf(stderr, "pmr: process %d is not held for a debugger: cannot reach the launcher: %m; "
            "only a program in the launcher's network namespace can be held\n", (int)getpid());
  }
  if (launcher >= 0) close(launcher);
  errno = callers_errno;
}
