/* Each calling thread's record, and its last error. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "front.h"
#include "locks.h"

typedef struct record {
  _Alignas(128) core_thread thread; /* its state changes with every call, so it shares no line */
  struct record *next_spare;
} record;

__thread core_thread *front_thread;

static record *spares; /* under THREADS_LOCK */
static size_t record_count;
static pthread_key_t ending;

/* A later thread takes the record over, and with it the connections that it owns. */
static void keep_spare(void *ended) {
  record *spare = ended;
  front_thread = NULL;
  front_lock(THREADS_LOCK);
  spare->next_spare = spares;
  spares = spare;
  front_unlock(THREADS_LOCK);
}

__attribute__((constructor)) static void watch_threads(void) { pthread_key_create(&ending, keep_spare); }

core_thread *front_this_thread(void) {
  if (front_thread) return front_thread;
  front_lock(THREADS_LOCK);
  record *mine = spares;
  if (mine) spares = mine->next_spare;
  front_unlock(THREADS_LOCK);
  if (!mine) {
    mine = aligned_alloc(_Alignof(record), sizeof(record));
    if (!mine) return NULL;
    memset(mine, 0, sizeof(record));
    __atomic_add_fetch(&record_count, 1, __ATOMIC_RELAXED);
  }
  mine->thread.message[0] = '\0';
  mine->thread.failed_count = 0;
  mine->thread.left_pending = 0;
  pthread_setspecific(ending, mine);
  return front_thread = &mine->thread;
}

size_t front_thread_count(void) { return __atomic_load_n(&record_count, __ATOMIC_RELAXED); }

int front_fail(int code, const char *format, ...) {
  core_thread *thread = front_this_thread();
  if (thread) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(thread->message, sizeof thread->message, format, arguments);
    va_end(arguments);
    thread->failed_count = 0;
    thread->left_pending = 0;
  }
  return code;
}

int front_null(const char *function, const char *argument) {
  return front_fail(PMR_ERR_ARGUMENT, "%s: the argument '%s' is NULL", function, argument);
}

int pmr_set_error(int code, const char *message) {
  char copy[CORE_MESSAGE_BYTES]; /* the message may be the last one */
  snprintf(copy, sizeof copy, "%s", message ? message : "");
  return front_fail(code, "%s", copy);
}

const char *pmr_error_message(void) {
  core_thread *thread = front_this_thread();
  return thread ? thread->message : "out of memory";
}

int pmr_error_pending(void) { return front_thread && front_thread->left_pending; }

size_t pmr_error_ranks(int *ranks, size_t capacity) {
  size_t count = front_thread ? front_thread->failed_count : 0;
  for (size_t i = 0; ranks && i < count && i < capacity; i++) ranks[i] = front_thread->failed_ranks[i];
  return count;
}
