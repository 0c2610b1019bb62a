/* Making heaps and regions, their blocks, and questions about them. */
#include "../gocore/heap.h"

#include "bare.h"

/* A collective goes on without its result's address, or the other ranks would wait for this one. */
static int collective(const void *handle, int op, size_t bytes, core_heap *extra, const char *argument, void *result) {
  core_region block;
  int shared = op == CORE_HEAP_CREATE_REGION && front_find_region((void *)extra->place, &block);
  extra->null_argument = result ? NULL : argument;
  core_call call = {.kind = CORE_HEAP, .handle = (uintptr_t)handle, .op = op, .count = bytes, .data = extra,
                    .region = shared ? &block : NULL};
  int status = front_call(&call);
  if (result && (status == PMR_SUCCESS || op != CORE_HEAP_REALLOC)) __builtin_memcpy(result, &call.result, sizeof(void *));
  return status;
}

int pmr_heap_create(pmr_comm *comm, size_t bytes, pmr_heap **heap) {
  return collective(comm, CORE_HEAP_CREATE, bytes, &(core_heap){0}, "pmr_heap_create's heap", heap);
}

int pmr_region_create(pmr_comm *comm, void *memory, size_t bytes, pmr_region **region) {
  return collective(comm, CORE_HEAP_CREATE_REGION, bytes, &(core_heap){.place = (uintptr_t)memory}, "pmr_region_create's region", region);
}

int pmr_heap_alloc(pmr_heap *heap, size_t bytes, size_t alignment, void **block) {
  return collective(heap, CORE_HEAP_ALLOC, bytes, &(core_heap){.alignment = alignment}, "pmr_heap_alloc's block", block);
}

int pmr_heap_zeros(pmr_heap *heap, size_t bytes, size_t alignment, void **block) {
  return collective(heap, CORE_HEAP_ZEROS, bytes, &(core_heap){.alignment = alignment}, "pmr_heap_zeros's block", block);
}

int pmr_heap_realloc(pmr_heap *heap, size_t bytes, void **block) {
  return collective(heap, CORE_HEAP_REALLOC, bytes, &(core_heap){.place = block ? (uintptr_t)*block : 0}, "pmr_heap_realloc's block", block);
}

int pmr_heap_free(pmr_heap *heap, void *block) {
  return collective(heap, CORE_HEAP_FREE, 0, &(core_heap){.place = (uintptr_t)block}, NULL, NULL);
}

int pmr_heap_close(pmr_heap *heap) { return collective(heap, CORE_HEAP_CLOSE, 0, &(core_heap){0}, NULL, NULL); }

int pmr_heap_barrier(pmr_heap *heap) {
  core_access quiet;
  if (front_try(front_direct.access, heap, CORE_QUIET, (uintptr_t)&quiet) == CORE_DONE) return pmr_barrier((pmr_comm *)quiet.result);
  return collective(heap, CORE_HEAP_BARRIER, 0, &(core_heap){0}, NULL, NULL);
}

/* Each answer is a size or an address. */
static int ask(const char *function, const pmr_heap *heap, int op, const void *place, size_t offset, int rank, void *answer) {
  if (!answer) return front_null(function, "the last argument");
  core_call call = {.kind = CORE_HEAP, .handle = (uintptr_t)heap, .op = op, .count = offset, .peer = rank,
                    .data = &(core_heap){.place = (uintptr_t)place}};
  int status = front_call(&call);
  __builtin_memcpy(answer, &call.result, sizeof call.result);
  return status;
}

int pmr_heap_size(const pmr_heap *heap, int rank, size_t *bytes) { return ask(__func__, heap, CORE_HEAP_SIZE, NULL, 0, rank, bytes); }

int pmr_heap_allocator(const pmr_heap *heap, const char **name) { return ask(__func__, heap, CORE_HEAP_ALLOCATOR, NULL, 0, 0, name); }

int pmr_heap_provider(const pmr_heap *heap, int rank, const char **name) {
  return ask(__func__, heap, CORE_HEAP_PROVIDER, NULL, 0, rank, name);
}

int pmr_heap_place(const pmr_heap *heap, size_t offset, void **place) {
  return ask(__func__, heap, CORE_HEAP_PLACE, NULL, offset, 0, place);
}

int pmr_heap_pointer(const pmr_heap *heap, const void *place, int rank, void **pointer) {
  return ask(__func__, heap, CORE_HEAP_POINTER, place, 0, rank, pointer);
}

int pmr_heap_used(const pmr_heap *heap, size_t *used, size_t *largest) {
  core_call call = {.kind = CORE_HEAP, .handle = (uintptr_t)heap, .op = CORE_HEAP_USED, .data = &(core_heap){0}};
  int status = front_call(&call);
  if (used) *used = call.result;
  if (largest) *largest = call.count;
  return status;
}

int pmr_heap_file(const pmr_heap *heap, int rank, int *descriptor, size_t *offset) {
  if (!descriptor || !offset) return front_null(__func__, descriptor ? "offset" : "descriptor");
  core_call call = {.kind = CORE_HEAP, .handle = (uintptr_t)heap, .op = CORE_HEAP_FILE, .peer = rank, .key = -1, .data = &(core_heap){0}};
  int status = front_call(&call);
  *descriptor = call.key;
  *offset = call.result;
  return status;
}
