/* A preloaded MPI tool. It ends a rank that calls MPI against its thread level or after MPI_Finalize,
 * and prints at exit how the rank used MPI. A program's own messages go past it, by PMPI. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_int inside, finalized;
static atomic_long sends, receives, completed, cancelled, duplicates, calls_by_pmr_threads;
static __thread int made_by_pmr;

typedef struct {
  void *(*run)(void *);
  void *argument;
} start;

static void *run_marked(void *boxed) {
  start original = *(start *)boxed;
  free(boxed);
  made_by_pmr = 1;
  return original.run(original.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
  __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
  Dl_info home;
  if (!dladdr(run, &home) || !strstr(home.dli_fname, "libpmr")) return create(thread, attributes, run, argument);
  start *boxed = malloc(sizeof *boxed);
  *boxed = (start){run, argument};
  return create(thread, attributes, run_marked, boxed);
}

static void forbid(int happened, const char *function, const char *what) {
  if (!happened) return;
  fprintf(stderr, "%s was called %s\n", function, what);
  _exit(98);
}

static void enter(const char *function) {
  int level, others = inside++;
  forbid(finalized, function, "after MPI_Finalize");
  PMPI_Query_thread(&level);
  forbid(level <= MPI_THREAD_FUNNELED && gettid() != getpid(), function, "off the main thread");
  forbid(level < MPI_THREAD_MULTIPLE && made_by_pmr, function, "on a thread of pmr's");
  forbid(level < MPI_THREAD_MULTIPLE && others, function, "during another call");
  calls_by_pmr_threads += made_by_pmr;
}

static int leave(int error) {
  inside--;
  return error;
}

#define WATCHED(call) (enter(__func__), leave(call))

/* The provider's buffers, as a registration cache knows them: from their first use until munmap. */
enum { CACHE = 256, BOOTSTRAP_TAG = 0 };
static _Atomic(const char *) cache[CACHE];

static void forget(const void *address, size_t bytes) {
  for (int i = 0; i < CACHE; i++) {
    const char *buffer = cache[i];
    if ((size_t)buffer - (size_t)address < bytes) atomic_compare_exchange_strong(&cache[i], &buffer, NULL);
  }
}

int munmap(void *address, size_t bytes) {
  __typeof__(munmap) *unmap = dlsym(RTLD_NEXT, "munmap");
  forget(address, bytes);
  return unmap(address, bytes);
}

/* UCX diverts munmap to itself, and reports it as its own cache hears of it. */
enum { UCM_EVENT_VM_UNMAPPED = 1 << 17 };
typedef void ucx_listener(int event, const struct iovec *range, void *);

static void on_unmapped(int event, const struct iovec *range, void *unused) {
  (void)event, (void)unused;
  forget(range->iov_base, range->iov_len);
}

static void listen_to_ucx(void) {
  int (*listen)(int events, int priority, ucx_listener *, void *) = dlsym(RTLD_DEFAULT, "ucm_set_event_handler");
  if (listen) listen(UCM_EVENT_VM_UNMAPPED, 0, on_unmapped, NULL);
}

static void remember(const char *buffer, int tag) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, listen_to_ucx);
  if (tag != BOOTSTRAP_TAG) cache[(size_t)buffer / 4096 % CACHE] = buffer;
}

static int cached(void) {
  int count = 0;
  for (int i = 0; i < CACHE; i++) count += cache[i] != NULL;
  return count;
}

/* FAIL_SEND_OF=N makes sends of N bytes or more fail. */
int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  const char *limit = getenv("FAIL_SEND_OF");
  if (limit && count >= atoi(limit)) return 17;
  sends++;
  remember(buffer, tag);
  return WATCHED(PMPI_Isend(buffer, count, type, peer, tag, comm, request));
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  receives++;
  remember(buffer, tag);
  return WATCHED(PMPI_Irecv(buffer, count, type, peer, tag, comm, request));
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  int error = WATCHED(PMPI_Test(request, done, status));
  completed += *done != 0;
  return error;
}

int MPI_Cancel(MPI_Request *request) { return WATCHED(PMPI_Cancel(request)); }

int MPI_Wait(MPI_Request *request, MPI_Status *unused) {
  MPI_Status status;
  int error = WATCHED(PMPI_Wait(request, &status)), withdrawn;
  (void)unused;
  PMPI_Test_cancelled(&status, &withdrawn);
  *(withdrawn ? &cancelled : &completed) += 1;
  return error;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *duplicate) {
  duplicates++;
  return WATCHED(PMPI_Comm_dup(comm, duplicate));
}

int MPI_Comm_free(MPI_Comm *comm) {
  duplicates--;
  return WATCHED(PMPI_Comm_free(comm));
}

int MPI_Finalize(void) {
  int error = PMPI_Finalize();
  finalized = 1;
  return error;
}

__attribute__((destructor)) static void report(void) {
  if (!finalized) return;
  char line[200];
  int length = snprintf(line, sizeof line, "watch: sent=%ld received=%ld requests=%ld duplicates=%ld helper=%ld cached=%d\n",
                        sends, receives - cancelled, sends + receives - completed - cancelled, duplicates,
                        calls_by_pmr_threads, cached());
  forbid(write(STDOUT_FILENO, line, (size_t)length) != length, "write", "in vain");
}
