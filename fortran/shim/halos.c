/* Halos on one Fortran array, or on a list of them. */
#define _GNU_SOURCE /* glibc 2.28 declares reallocarray only then */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "view.h"

/* Fortran's type(pmr_array): a mark, and a copy of a descriptor. */
typedef struct listed {
  uint64_t mark;
  char copy[sizeof(descriptor) + DESCRIPTOR_MAX_RANK * sizeof(descriptor_axis)];
} listed;

_Static_assert(sizeof(listed) == 49 * sizeof(int64_t), "the size of type(pmr_array)");
static const uint64_t listed_mark = 0x706d725f61727279;

listed pmr_fortran_array(const descriptor *array) {
  listed result;
  result.mark = listed_mark;
  size_t axes = array->version == DESCRIPTOR_VERSION ? (size_t)array->rank : 0;
  memcpy(result.copy, array, sizeof(descriptor) + axes * sizeof(descriptor_axis));
  return result;
}

enum { FEW_FIELDS = 8 };

/* The arrays of one call. */
typedef struct fields {
  size_t count;
  int least_rank, greatest_rank;
  pmr_array *arrays; /* allocated with the views, if they are not few */
  pmr_array few_arrays[FEW_FIELDS];
  view few_views[FEW_FIELDS];
} fields;

static void release(fields *all) {
  if (all->count > FEW_FIELDS) free(all->arrays);
}

static inline int describe_one(const descriptor *array, fields *all) {
  all->count = 1;
  all->least_rank = all->greatest_rank = array->rank;
  all->arrays = &all->few_views[0].array;
  int code = describe(array, all->few_views);
  if (code == PMR_SUCCESS && array->element_bytes == sizeof(listed) && element_count(all->few_views) > 0 &&
      memcmp(array->data, &listed_mark, sizeof listed_mark) == 0)
    return front_fail(PMR_ERR_ARGUMENT, "the array is a list of pmr_arrays; add _arrays to the call's name");
  return code;
}

/* The core names an axis by its place from the slowest, so all arrays need the same number. */
static void add_slow_axes(view *elements, size_t dimensions) {
  size_t present = elements->array.dimensions, missing = dimensions - present;
  if (missing == 0) return;
  memmove(elements->shape + missing, elements->shape, present * sizeof(int64_t));
  memmove(elements->strides + missing, elements->strides, present * sizeof(int64_t));
  for (size_t axis = 0; axis < missing; axis++) {
    elements->shape[axis] = 1;
    elements->strides[axis] = 0;
  }
  elements->array.dimensions = dimensions;
}

static int name_entry(int code, size_t entry) {
  char *cause = strdup(pmr_error_message());
  if (cause) front_fail(code, "entry %zu of the list: %s", entry, cause);
  free(cause);
  return code;
}

static int describe_list(const descriptor *list, fields *all) {
  view entries, *views = all->few_views;
  all->count = 0;
  int code = describe(list, &entries);
  if (code != PMR_SUCCESS) return code;
  all->count = element_count(&entries);
  if (all->count == 0) return front_fail(PMR_ERR_ARGUMENT, "the list of arrays is empty");
  all->arrays = all->few_arrays;
  if (all->count > FEW_FIELDS) {
    all->arrays = reallocarray(NULL, all->count, sizeof(pmr_array) + sizeof(view));
    if (!all->arrays) return refuse_memory();
    views = (view *)(all->arrays + all->count);
  }
  all->least_rank = DESCRIPTOR_MAX_RANK;
  all->greatest_rank = 0;
  for (size_t i = 0; i < all->count; i++) {
    const listed *entry = element_at(list, i);
    if (entry->mark != listed_mark)
      return front_fail(PMR_ERR_ARGUMENT, "entry %zu of the list was never set; assign pmr_array(u) to it", i + 1);
    code = describe((const descriptor *)entry->copy, &views[i]);
    if (code != PMR_SUCCESS) return name_entry(code, i + 1);
    int rank = (int)views[i].array.dimensions;
    if (rank < all->least_rank) all->least_rank = rank;
    if (rank > all->greatest_rank) all->greatest_rank = rank;
  }
  for (size_t i = 0; i < all->count; i++) {
    add_slow_axes(&views[i], (size_t)all->greatest_rank);
    all->arrays[i] = views[i].array;
  }
  return PMR_SUCCESS;
}

/* Leaves the values alone if the option is absent. A scalar serves every axis. */
static int read_per_axis(const char *name, const descriptor *option, int axes, int64_t *values) {
  if (!option) return PMR_SUCCESS;
  view given;
  int code = describe(option, &given);
  if (code != PMR_SUCCESS) return code;
  if (option->rank > 1 || (option->rank == 1 && given.shape[0] != axes))
    return front_fail(PMR_ERR_ARGUMENT, "the size of %s is %zu, and must be %d: one entry for each axis of the grid",
                      name, element_count(&given), axes);
  for (int axis = 0; axis < axes; axis++)
    values[axis] = read_integer(element_at(option, (size_t)axis), option->element_bytes);
  return PMR_SUCCESS;
}

static int read_axes(const descriptor *option, int axes, const fields *all, int *reversed) {
  int64_t named[PMR_MAX_AXES] = {1, 2, 3, 4, 5, 6};
  int code = read_per_axis("axes", option, axes, named);
  if (code != PMR_SUCCESS) return code;
  if (all->least_rank < axes)
    return front_fail(PMR_ERR_ARGUMENT, "the grid has %d axes, but an array has only %d", axes, all->least_rank);
  for (int axis = 0; axis < axes; axis++) {
    if (named[axis] < 1 || named[axis] > all->least_rank)
      return front_fail(PMR_ERR_ARGUMENT, "axes holds %lld, but the array's axes are 1 to %d",
                        (long long)named[axis], all->least_rank);
    for (int earlier = 0; earlier < axis; earlier++)
      if (named[earlier] == named[axis])
        return front_fail(PMR_ERR_ARGUMENT, "axes holds %lld twice; name another for each axis of the grid",
                          (long long)named[axis]);
    reversed[axis] = all->greatest_rank - (int)named[axis];
  }
  return PMR_SUCCESS;
}

/* The core's message has "axis 0" for what a Fortran program knows as axis 1. */
int pmr_fortran_count_axes_from_one(int code) {
  if (code == PMR_SUCCESS) return code;
  char *message = strdup(pmr_error_message());
  if (!message) return code;
  for (char *word = message; (word = strstr(word, "axis ")); word++) {
    char *digit = word + strlen("axis ");
    if (*digit >= '0' && *digit < '0' + PMR_MAX_AXES && !isdigit((unsigned char)digit[1])) ++*digit;
  }
  pmr_set_error(code, message);
  free(message);
  return code;
}

typedef struct options {
  const descriptor *width, *axes, *lower, *upper, *corners;
} options;

static int make_halo(pmr_comm *grid, const fields *all, options given, pmr_exchange **halo) {
  int axes = 0, reversed[PMR_MAX_AXES];
  int64_t lower[PMR_MAX_AXES] = {1, 1, 1, 1, 1, 1}, upper[PMR_MAX_AXES];
  int code = pmr_cart_axes(grid, &axes);
  if (code != PMR_SUCCESS) return code;
  if (axes == 0) return pmr_halo(grid, all->arrays, all->count, NULL, halo); /* for its refusal */
  const descriptor *corners = given.corners;
  if (corners && (FORTRAN_CLASS(corners->type) != FORTRAN_LOGICAL || corners->rank != 0 || !corners->data))
    return front_fail(PMR_ERR_ARGUMENT, "corners must be .true. or .false.");
  code = read_per_axis("width", given.width, axes, lower);
  memcpy(upper, lower, sizeof upper);
  if (code == PMR_SUCCESS) code = read_per_axis("lower", given.lower, axes, lower);
  if (code == PMR_SUCCESS) code = read_per_axis("upper", given.upper, axes, upper);
  if (code == PMR_SUCCESS) code = read_axes(given.axes, axes, all, reversed);
  if (code != PMR_SUCCESS) return code;
  pmr_halo_options chosen = {.size = sizeof chosen, .lower = lower, .upper = upper, .axes = reversed,
                             .faces_only = corners && !read_integer(corners->data, corners->element_bytes)};
  return pmr_fortran_count_axes_from_one(pmr_halo(grid, all->arrays, all->count, &chosen, halo));
}

#define STEP(name, c_function, describe_fields)                                                    \
  void pmr_fortran_##name(pmr_exchange *const *halo, const descriptor *arrays,                     \
                          const descriptor *stat, const descriptor *errmsg) {                      \
    fields all;                                                                                    \
    int code = describe_fields(arrays, &all);                                                      \
    if (code == PMR_SUCCESS) code = c_function(*halo, all.arrays, all.count);                      \
    release(&all);                                                                                 \
    if (code != PMR_SUCCESS || stat) pmr_fortran_report(code, "pmr_" #name, stat, errmsg);         \
  }

#define HALO_CALLS(suffix, describe_fields)                                                        \
  void pmr_fortran_halo##suffix(pmr_comm *const *grid, const descriptor *arrays,                   \
                                pmr_exchange **halo, const void *use_keywords,                     \
                                const descriptor *width, const descriptor *axes,                   \
                                const descriptor *lower, const descriptor *upper,                  \
                                const descriptor *corners, const descriptor *stat,                 \
                                const descriptor *errmsg) {                                        \
    (void)use_keywords;                                                                            \
    fields all;                                                                                    \
    *halo = NULL;                                                                                  \
    int code = describe_fields(arrays, &all);                                                      \
    if (code == PMR_SUCCESS)                                                                       \
      code = make_halo(*grid, &all, (options){width, axes, lower, upper, corners}, halo);          \
    release(&all);                                                                                 \
    pmr_fortran_report(code, "pmr_halo" #suffix, stat, errmsg);                                    \
  }                                                                                                \
  STEP(halo_start##suffix, pmr_halo_start, describe_fields)                                        \
  STEP(halo_run##suffix, pmr_halo_run, describe_fields)

HALO_CALLS(, describe_one)
HALO_CALLS(_arrays, describe_list)
