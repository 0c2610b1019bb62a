/* The blocks that pmr_free takes. They are kept in C, because pmr_alloc and pmr_free must work
 * before Go is loaded, and in a forked child. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bare.h"
#include "locks.h"

enum {
  ALIGNMENT = 64,
  SHARED_FROM = 16 << 10, /* shorter messages go through the ring, so no peer would map them */
  DESCRIPTOR_SHARE = 4    /* shared blocks take at most a quarter of the descriptors */
};

typedef struct block {
  core_region region;
  int mapped; /* else it is from the heap */
} block;

/* Under BLOCKS_LOCK. */
static void *blocks; /* a search tree by address */
static uint64_t last_id;
static size_t shared_count;

static void unshare_block(const void *node, VISIT visit, int depth) {
  (void)depth;
  core_region *region = *(core_region *const *)node;
  if ((visit != leaf && visit != postorder) || region->id == 0) return;
  mmap((void *)region->address, region->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, region->fd, 0);
  close(region->fd);
  region->id = 0;
}

/* As with any other memory, a child's writes must not reach its parent. */
static void unshare_in_child(void) {
  twalk(blocks, unshare_block);
  shared_count = 0;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, unshare_in_child); }

/* Blocks that overlap are equal, so a block of one byte finds the block that holds it. */
static int compare(const void *left, const void *right) {
  const core_region *a = left, *b = right;
  return (a->address >= b->address + b->bytes) - (b->address >= a->address + a->bytes);
}

static block *find_locked(const void *address) {
  block **found = tfind(&(core_region){.address = (uintptr_t)address, .bytes = 1}, &blocks, compare);
  return found ? *found : NULL;
}

int front_find_region(const void *address, core_region *region) {
  front_lock(BLOCKS_LOCK);
  const block *found = find_locked(address);
  int shared = found && found->region.id != 0;
  if (shared) *region = found->region;
  front_unlock(BLOCKS_LOCK);
  return shared;
}

static int may_share(size_t bytes) {
  struct rlimit descriptors, file_size;
  return getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && shared_count < descriptors.rlim_cur / DESCRIPTOR_SHARE &&
         getrlimit(RLIMIT_FSIZE, &file_size) == 0 && bytes <= file_size.rlim_cur;
}

static void share_locked(block *fresh, int fd) {
  fresh->region.fd = fd;
  fresh->region.id = ++last_id;
  shared_count++;
}

/* Private pages come first: the kernel refuses those if there cannot be that much memory. If they
 * cannot be replaced by shared ones, transfers still work, at the speed of any other buffer. */
static void *map_locked(block *fresh) {
  size_t bytes = fresh->region.bytes;
  void *private = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (private == MAP_FAILED) return NULL;
  int fd = may_share(bytes) ? memfd_create("pmr-alloc", MFD_CLOEXEC) : -1;
  if (fd < 0) return private;
  void *shared = ftruncate(fd, (off_t)bytes) ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (shared == MAP_FAILED) {
    close(fd);
    return private;
  }
  munmap(private, bytes);
  share_locked(fresh, fd);
  return shared;
}

static void release_locked(block *old) {
  if (old->mapped)
    munmap((void *)old->region.address, old->region.bytes);
  else
    free((void *)old->region.address);
  if (old->region.id != 0) {
    close(old->region.fd);
    shared_count--;
  }
}

static void allocate_locked(block *fresh) {
  void *memory = NULL;
  if (fresh->mapped)
    memory = map_locked(fresh);
  else if (posix_memalign(&memory, ALIGNMENT, fresh->region.bytes) == 0)
    memset(memory, 0, fresh->region.bytes);
  fresh->region.address = (uintptr_t)memory;
}

/* Hands a block to the program, or else releases it. */
static int list_locked(block *fresh, void **buffer) {
  block *kept = fresh->region.address ? malloc(sizeof *kept) : NULL;
  if (kept) *kept = *fresh;
  if (kept && tsearch(kept, &blocks, compare)) {
    *buffer = (void *)kept->region.address;
    return PMR_SUCCESS;
  }
  free(kept);
  if (fresh->region.address) release_locked(fresh);
  return front_fail(PMR_ERR_SYSTEM, "cannot allocate %zu bytes: out of memory; ask for less, or check ulimit -v", fresh->region.bytes);
}

int pmr_alloc(size_t bytes, void **buffer) {
  if (!buffer) return front_null(__func__, "buffer");
  *buffer = NULL;
  block fresh = {.region = {.bytes = bytes ? bytes : 1, .fd = -1}, .mapped = bytes >= SHARED_FROM};
  front_lock(BLOCKS_LOCK);
  allocate_locked(&fresh);
  int status = list_locked(&fresh, buffer);
  front_unlock(BLOCKS_LOCK);
  return status;
}

int pmr_shared_alloc(pmr_comm *host, size_t bytes, void **buffer) {
  if (!buffer) return front_null(__func__, "buffer");
  *buffer = NULL;
  block fresh = {.mapped = 1};
  int status = front_call(&(core_call){.kind = CORE_SHARED_ALLOC, .handle = (uintptr_t)host, .count = bytes, .region = &fresh.region});
  if (status != PMR_SUCCESS) return status;
  front_lock(BLOCKS_LOCK);
  share_locked(&fresh, fresh.region.fd);
  status = list_locked(&fresh, buffer);
  front_unlock(BLOCKS_LOCK);
  return status;
}

/* Copies the block that begins at buffer; `take` also frees it. */
static int look_up(void *buffer, int take, core_region *region) {
  front_lock(BLOCKS_LOCK);
  block *found = find_locked(buffer);
  int known = found && found->region.address == (uintptr_t)buffer;
  if (known) *region = found->region;
  if (known && take) {
    tdelete(found, &blocks, compare);
    release_locked(found);
    free(found);
  }
  front_unlock(BLOCKS_LOCK);
  return known ? PMR_SUCCESS : front_fail(PMR_ERR_ARGUMENT, "pmr_free: %p is not from pmr_alloc, or was freed already", buffer);
}

int pmr_free(void *buffer) {
  if (!buffer) return PMR_SUCCESS;
  core_region region;
  int status = look_up(buffer, 0, &region);
  if (status == PMR_SUCCESS && front_loaded()) status = front_call(&(core_call){.kind = CORE_RELEASE_MEMORY, .region = &region});
  return status ? status : look_up(buffer, 1, &region);
}
