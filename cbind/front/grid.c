/* Grids and halos. */
#include "../gocore/grid.h"
#include "bare.h"

static int call_grid(const void *handle, int op, const core_grid_call *arguments, uintptr_t *result) {
  core_call call = {.kind = CORE_GRID, .handle = (uintptr_t)handle, .op = op, .data = arguments};
  int status = front_call(&call);
  if (result) *result = call.result;
  return status;
}

int pmr_cart(pmr_comm *comm, int axes, const int *dims, const int *periodic, pmr_comm **grid) {
  if (!grid) return front_null(__func__, "grid");
  *grid = NULL;
  if (!dims && axes > 0) return front_null(__func__, "dims");
  uintptr_t made;
  int status = call_grid(comm, CORE_CART, &(core_grid_call){.axes = axes, .dims = dims, .periodic = periodic}, &made);
  *grid = (pmr_comm *)made;
  return status;
}

int pmr_cart_axes(const pmr_comm *grid, int *axes) {
  if (!axes) return front_null(__func__, "axes");
  return call_grid(grid, CORE_CART_AXES, &(core_grid_call){.answer = axes}, NULL);
}

int pmr_cart_dims(const pmr_comm *grid, int *dims) {
  if (!dims) return front_null(__func__, "dims");
  return call_grid(grid, CORE_CART_DIMS, &(core_grid_call){.answer = dims}, NULL);
}

int pmr_cart_periodic(const pmr_comm *grid, int *periodic) {
  if (!periodic) return front_null(__func__, "periodic");
  return call_grid(grid, CORE_CART_PERIODIC, &(core_grid_call){.answer = periodic}, NULL);
}

int pmr_cart_coords(const pmr_comm *grid, int rank, int *coords) {
  if (!coords) return front_null(__func__, "coords");
  return call_grid(grid, CORE_CART_COORDS, &(core_grid_call){.rank = rank, .answer = coords}, NULL);
}

int pmr_cart_rank(const pmr_comm *grid, const int *coords, int *rank) {
  if (!coords || !rank) return front_null(__func__, coords ? "rank" : "coords");
  return call_grid(grid, CORE_CART_RANK, &(core_grid_call){.coords = coords, .answer = rank}, NULL);
}

int pmr_cart_neighbor(const pmr_comm *grid, int axis, int shift, int *rank) {
  if (!rank) return front_null(__func__, "rank");
  return call_grid(grid, CORE_CART_NEIGHBOR, &(core_grid_call){.axis = axis, .shift = shift, .answer = rank}, NULL);
}

/* The core refuses a count past the limit before it reads the regions. */
static int call_with_arrays(const void *handle, int op, core_arrays arrays, const pmr_halo_options *options, uintptr_t *result) {
  size_t count = arrays.count <= CORE_MAX_FIELDS ? arrays.count : 0;
  core_region regions[count + 1];
  for (size_t i = 0; i < count; i++)
    if (!front_find_region(arrays.first[i].data, &regions[i])) regions[i] = (core_region){0};
  return call_grid(handle, op, &(core_grid_call){.arrays = arrays, .regions = regions, .options = options}, result);
}

int pmr_halo(pmr_comm *grid, const pmr_array *arrays, size_t count, const pmr_halo_options *options, pmr_exchange **halo) {
  if (!halo) return front_null(__func__, "halo");
  *halo = NULL;
  if (!arrays && count > 0) return front_null(__func__, "arrays");
  uintptr_t made;
  int status = call_with_arrays(grid, CORE_HALO_CREATE, (core_arrays){arrays, count}, options, &made);
  *halo = (pmr_exchange *)made;
  return status;
}

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int start_slowly(pmr_exchange *halo, int op, core_arrays arrays, long outcome) {
  if (outcome == CORE_STARTED) return front_call(&(core_call){.kind = CORE_EXCHANGE_STEP, .handle = (uintptr_t)halo, .op = CORE_WAIT});
  return call_with_arrays(halo, op == CORE_RUN ? CORE_HALO_RUN : CORE_HALO_START, arrays, NULL, NULL);
}

static inline int start_on(const char *function, pmr_exchange *halo, int op, core_arrays arrays) {
  if (!arrays.first && arrays.count > 0) return front_null(function, "arrays");
  long outcome = front_try(front_direct.halo, halo, (uintptr_t)op, (uintptr_t)&arrays);
  return outcome == CORE_DONE ? PMR_SUCCESS : start_slowly(halo, op, arrays, outcome);
}

int pmr_halo_start(pmr_exchange *halo, const pmr_array *arrays, size_t count) {
  return start_on(__func__, halo, CORE_POST, (core_arrays){arrays, count});
}

int pmr_halo_run(pmr_exchange *halo, const pmr_array *arrays, size_t count) {
  return start_on(__func__, halo, CORE_RUN, (core_arrays){arrays, count});
}
