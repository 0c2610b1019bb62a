/* Makes calls through the OpenSHMEM layer, twice. */
#include <shmem.h>

int main(void) {
  shmem_init(); /* site: pmr_init */
  long *cell = shmem_calloc(1, sizeof *cell); /* site: pmr_heap_zeros */
  for (volatile int round = 0; round < 2; round++) {
    shmem_long_p(cell, 1, 0); /* site: pmr_put */
    shmem_long_atomic_fetch_add(cell, 1, 0); /* site: pmr_fetch_add */
  }
  shmem_finalize();
  return 0;
}
