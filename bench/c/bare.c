#include "bare.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "row.h"

enum {
  LINE_BYTES = 64,
  HEADER_BYTES = 4096,
  MAX_SLOT_BYTES = BARE_PIECE_BYTES + LINE_BYTES,
  /* Powers of two. Small pieces get more slots, so that the sender seldom asks for room. */
  FEW_SLOTS = 32,
  MANY_SLOTS = 256,
  RING_BYTES = HEADER_BYTES + FEW_SLOTS * MAX_SLOT_BYTES,
  SEGMENT_BYTES = 2 * RING_BYTES,
};

static void *map_segment(void) {
  char path[64] = "";
  int file = -1;
  if (rank == 0) {
    file = memfd_create("bare", 0);
    must_hold(file >= 0 && ftruncate(file, SEGMENT_BYTES) == 0, "memfd_create");
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), file);
  }
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (rank != 0) file = open(path, O_RDWR);
  must_hold(file >= 0, path);
  void *segment = mmap(NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
  must_hold(segment != MAP_FAILED, "mmap");
  MPI_Barrier(MPI_COMM_WORLD);
  close(file);
  return segment;
}

static bare_ring ring_from(char *segment, int sender) {
  char *start = segment + sender * RING_BYTES;
  return (bare_ring){.slots = start + HEADER_BYTES, .taken = (_Atomic uint64_t *)start};
}

bare_channel bare_open(size_t bytes) {
  char *segment = map_segment();
  size_t piece_bytes = bytes < BARE_PIECE_BYTES ? bytes : BARE_PIECE_BYTES;
  size_t slot_bytes = (piece_bytes + sizeof(uint64_t) + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
  return (bare_channel){
      .out = ring_from(segment, rank),
      .in = ring_from(segment, 1 - rank),
      .bytes = bytes,
      .pieces = (bytes + piece_bytes - 1) / piece_bytes,
      .piece_bytes = piece_bytes,
      .slot_bytes = slot_bytes,
      .slot_count = MANY_SLOTS * slot_bytes <= FEW_SLOTS * MAX_SLOT_BYTES ? MANY_SLOTS : FEW_SLOTS,
      .segment = segment,
  };
}

void bare_close(bare_channel *channel) { munmap(channel->segment, SEGMENT_BYTES); }

static char *current_slot(const bare_channel *channel, const bare_ring *ring) {
  return ring->slots + (ring->position & (channel->slot_count - 1)) * channel->slot_bytes;
}

static _Atomic uint64_t *number_of(const bare_channel *channel, char *slot) {
  return (_Atomic uint64_t *)(slot + channel->piece_bytes);
}

static size_t first_element(size_t piece) { return piece * (BARE_PIECE_BYTES / sizeof(double)); }

static size_t length_of(const bare_channel *channel, size_t piece) {
  size_t left = channel->bytes - piece * BARE_PIECE_BYTES;
  return left < BARE_PIECE_BYTES ? left : BARE_PIECE_BYTES;
}

/* Calls the C library's memcpy: given a bound on the length, GCC would inline a slow `rep movs`. */
static void *(*volatile const copy)(void *, const void *, size_t) = memcpy;

void bare_send(bare_channel *channel, const double *message, size_t piece) {
  bare_ring *ring = &channel->out;
  while (ring->position == ring->limit)
    ring->limit = atomic_load_explicit(ring->taken, memory_order_acquire) + channel->slot_count;
  char *slot = current_slot(channel, ring);
  copy(slot, message + first_element(piece), length_of(channel, piece));
  atomic_store_explicit(number_of(channel, slot), ++ring->position, memory_order_release);
}

static const void *await_piece(bare_channel *channel) {
  char *slot = current_slot(channel, &channel->in);
  uint64_t number = ++channel->in.position;
  while (atomic_load_explicit(number_of(channel, slot), memory_order_acquire) != number) continue;
  return slot;
}

static void release_piece(bare_channel *channel) {
  atomic_store_explicit(channel->in.taken, channel->in.position, memory_order_release);
}

void bare_receive(bare_channel *channel, double *message, size_t piece) {
  copy(message + first_element(piece), await_piece(channel), length_of(channel, piece));
  release_piece(channel);
}

void bare_receive_sum(bare_channel *channel, const double *own, double *sum, size_t piece) {
  size_t first = first_element(piece), count = length_of(channel, piece) / sizeof(double);
  const double *theirs = await_piece(channel);
  for (size_t i = 0; i < count; i++) sum[first + i] = own[first + i] + theirs[i];
  release_piece(channel);
}
