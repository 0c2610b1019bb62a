/* Usage: pmr run -n 2 allocations SECONDS. Prints what both ranks allocated in the steady state. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

#include "clock.h"
#include "traffic.h"

static _Atomic int64_t malloc_calls;

/* A program's own definitions come before the C library's, for every library and thread. */
#define COUNTED(name, original, parameters, arguments) \
  void *original parameters;                           \
  void *name parameters {                              \
    malloc_calls++;                                    \
    return original arguments;                         \
  }
COUNTED(malloc, __libc_malloc, (size_t bytes), (bytes))
COUNTED(calloc, __libc_calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(realloc, __libc_realloc, (void *old, size_t bytes), (old, bytes))
COUNTED(memalign, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  *memory = memalign(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}

typedef uint64_t counter(void);

static counter *find_go_counter(void) {
  void *core = dlopen("libpmr_core.so", RTLD_NOW | RTLD_NOLOAD);
  counter *found = core ? (counter *)dlsym(core, "pmrcore_allocations") : NULL;
  /* Starting up allocates on both heaps, so a count of zero would mean a blind counter. */
  if (found && found() > 0 && malloc_calls > 0) return found;
  fprintf(stderr, "cannot count the allocations of libpmr_core.so\n");
  _Exit(1);
}

static long run_traffic(pmr_comm *world, const traffic_link *link, double seconds) {
  long transfers = 0;
  double start = now(), elapsed;
  do {
    transfers += traffic_swap(link);
    transfers += traffic_allreduce();
    elapsed = now() - start;
    must(pmr_allreduce(world, &elapsed, &elapsed, 1, PMR_FLOAT64, PMR_MAX));
  } while (elapsed < seconds);
  return transfers;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  double seconds = atof(argv[1]);
  pmr_comm *world = traffic_init();
  counter *go_allocations = find_go_counter();
  traffic_link link = traffic_connect(1 - pmr_rank(world));
  run_traffic(world, &link, seconds / 4);

  enum { GO, MALLOC, HEAPS };
  int64_t counts[HEAPS];
  counts[GO] = -(int64_t)go_allocations();
  counts[MALLOC] = -malloc_calls;
  long transfers = run_traffic(world, &link, seconds);
  counts[MALLOC] += malloc_calls;
  counts[GO] += (int64_t)go_allocations();

  must(pmr_allreduce(world, counts, counts, HEAPS, PMR_INT64, PMR_SUM));
  if (pmr_rank(world) == 0)
    printf("{\"go\": %ld, \"malloc\": %ld, \"transfers\": %ld}\n", (long)counts[GO], (long)counts[MALLOC],
           transfers);
  must(pmr_finalize());
  return 0;
}
