/* Jacobi steps on a ring, of which rank 1's are slow. */
#include <math.h>
#include <pmr.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  pmr_comm *world, *grid;
  pmr_exchange *halo;
  double u[66], new[64];
  for (int i = 0; i < 66; i++) u[i] = i;
  pmr_array array = {.size = sizeof array, .data = u, .type = PMR_FLOAT64, .dimensions = 1, .shape = (int64_t[]){66}};
  pmr_set_profiling(0);
  if (pmr_init(&world) || pmr_cart(world, 1, (int[]){0}, (int[]){1}, &grid) || pmr_halo(grid, &array, 1, NULL, &halo)) return 1;
  pmr_barrier(grid); /* site: hidden */
  pmr_set_profiling(1);
  for (int step = 0; step < 10; step++) {
    pmr_exchange_run(halo); /* site: halo */
    double change = 0;
    for (int i = 0; i < 64; i++) change = fmax(change, fabs((new[i] = (u[i] + u[i + 2]) / 2) - u[i + 1]));
    if (pmr_rank(grid) == 1) usleep(30000);
    pmr_allreduce(grid, &change, &change, 1, PMR_FLOAT64, PMR_MAX); /* site: sum */
    memcpy(u + 1, new, sizeof new);
  }
  return pmr_finalize();
}
