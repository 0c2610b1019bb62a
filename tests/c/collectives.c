/* Allreduce and barrier. The Python tests hold every type and operation against NumPy. */
#include "check.h"

#include <fenv.h>
#include <math.h>

static const size_t counts[] = {0, 1, 2, 5, 6, 33, 511, 512, 4096, 4097, 40000, 300001};

CASE(sums_in_place_and_not) {
  for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) {
    size_t count = counts[k];
    int64_t *in = calloc(count + 1, 8), *out = calloc(count + 1, 8);
    for (size_t i = 0; i < count; i++) in[i] = (int64_t)i * (rank + 1);
    OK(pmr_allreduce(world, in, out, count, PMR_INT64, PMR_SUM));
    for (size_t i = 0; i < count; i++) CHECK(in[i] == (int64_t)i * (rank + 1) && out[i] == (int64_t)i * size * (size + 1) / 2);
    OK(pmr_allreduce(world, in, in, count, PMR_INT64, PMR_MAX));
    for (size_t i = 0; i < count; i++) CHECK(in[i] == (int64_t)i * size);
    CHECK(in[count] == 0 && out[count] == 0);
    OK(pmr_allreduce(world, in, in + 1, count, PMR_INT64, PMR_SUM)); /* they overlap */
    for (size_t i = 0; i < count; i++) CHECK(in[i + 1] == (int64_t)i * size * size);
    free(in);
    free(out);
  }
  for (int round = 0; round < 3; round++) {
    int32_t truth = 5;
    OK(pmr_allreduce(world, &truth, &truth, 1, PMR_INT32, PMR_LAND));
    CHECK(truth == 1);
  }
}

typedef struct {
  uint64_t scale, shift;
  char padding[8];
} affine;

/* Composition is associative, and not commutative. */
static int compose(const void *in, void *inout, size_t count, void *calls) {
  const affine *first = in;
  affine *second = inout;
  for (size_t i = 0; i < count; i++) {
    second[i].shift += second[i].scale * first[i].shift;
    second[i].scale *= first[i].scale;
  }
  ++*(int *)calls;
  return pmr_size(world) != size; /* pmr may be called from here */
}

static affine affine_of(int owner, int64_t i) { return (affine){(uint64_t)(3 + 2 * owner), (uint64_t)(owner + i), ""}; }

CASE(a_function_is_applied_in_rank_order) {
  static affine values[27000];
  for (int64_t count = 1; count <= 27000; count *= 30) {
    for (int64_t i = 0; i < count; i++) values[i] = affine_of(rank, i);
    pmr_array array = {sizeof array, values, PMR_BYTES, PMR_NATIVE_ENDIAN, sizeof *values, 1, &count, NULL, 0};
    int calls = 0;
    OK(pmr_allreduce_function(world, &array, &array, compose, &calls));
    for (int64_t i = 0; i < count; i++) {
      affine wanted = affine_of(0, i);
      for (int owner = 1; owner < size; owner++) {
        affine next = affine_of(owner, i);
        compose(&wanted, &next, 1, &calls);
        wanted = next;
      }
      CHECK(values[i].scale == wanted.scale && values[i].shift == wanted.shift);
    }
  }
}

CASE(min_and_max_propagate_nan) {
  for (int holder = 0; holder < size; holder++)
    for (size_t count = 1; count < 100; count += 18)
      for (pmr_op op = PMR_MIN; op <= PMR_MAX; op++) {
        double values[100];
        for (size_t i = 0; i < count; i++) values[i] = rank == holder ? NAN : rank + 1.0;
        OK(pmr_allreduce(world, values, values, count, PMR_FLOAT64, op));
        for (size_t i = 0; i < count; i++) CHECK(isnan(values[i]));
      }
}

CASE(bits_do_not_depend_on_the_floating_point_mode) {
  enum { COUNT = 20000 };
  static double in[COUNT], plain[COUNT], odd[COUNT];
  for (int i = 0; i < COUNT; i++) in[i] = i % 3 == 0 ? 1.0 / (3 + i + rank) : i % 3 == 1 ? 5e-324 * (rank + 1) : 1.7e308;
  OK(pmr_allreduce(world, in, plain, COUNT, PMR_FLOAT64, PMR_SUM));
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(rank % 2 ? FE_UPWARD : FE_DOWNWARD);
  feenableexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); /* flush to zero, as -Ofast does */
  unsigned mode = __builtin_ia32_stmxcsr();
#endif
  for (size_t count = 3; count < COUNT; count *= 9) {
    OK(pmr_allreduce(world, in, odd, count, PMR_FLOAT64, PMR_SUM));
    CHECK(memcmp(plain, odd, 8 * count) == 0);
  }
#ifdef __x86_64__
  CHECK(__builtin_ia32_stmxcsr() == mode);
#endif
  static uint64_t lowest[COUNT];
  OK(pmr_allreduce(world, plain, lowest, COUNT, PMR_UINT64, PMR_MIN));
  CHECK(memcmp(plain, lowest, sizeof plain) == 0);
}

CASE(a_barrier_holds_everybody) {
  for (int late = 0; late < size; late += 2) {
    char sign[32];
    snprintf(sign, sizeof sign, "arrived %d", late);
    if (rank == late) {
      usleep(20000);
      fclose(fopen(sign, "w"));
    }
    OK(pmr_barrier(world));
    CHECK(access(sign, F_OK) == 0);
  }
}
