#include "locks.h"

#include <pthread.h>
#include <stdbool.h>

static pthread_mutex_t locks[LOCK_COUNT] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

/* A tool's start may fork, and must not wait for its own thread. */
static __thread bool held[LOCK_COUNT] __attribute__((tls_model("initial-exec")));

void front_lock(lock_name name) {
  pthread_mutex_lock(&locks[name]);
  held[name] = true;
}

void front_unlock(lock_name name) {
  held[name] = false;
  pthread_mutex_unlock(&locks[name]);
}

static void before_fork(void) {
  for (int name = 0; name < LOCK_COUNT; name++)
    if (!held[name]) pthread_mutex_lock(&locks[name]);
}

static void after_fork(void) {
  for (int name = 0; name < LOCK_COUNT; name++)
    if (!held[name]) pthread_mutex_unlock(&locks[name]);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, after_fork, after_fork); }
