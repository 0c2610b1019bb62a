/* Preloaded: one sum of a solve is wrong in its last bit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pmr.h>

int pmr_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op) {
  static int calls;
  void *library = dlopen("libpmr.so.1", RTLD_NOW | RTLD_NOLOAD); /* Python hides it from RTLD_NEXT */
  int status = ((__typeof__(pmr_allreduce) *)dlsym(library, "pmr_allreduce"))(comm, in, out, count, type, op);
  if (type == PMR_FLOAT64 && ++calls == 6) *(unsigned char *)out ^= 1;
  return status;
}
