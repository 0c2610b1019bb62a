/* A bare shared-memory channel between ranks 0 and 1, to show what the hardware allows.
 * It knows the length of its messages in advance, matches nothing, and waits only by spinning. */
#ifndef BARE_H
#define BARE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A message is cut into pieces, so that the two ranks' copies overlap. */
enum { BARE_PIECE_BYTES = 8192 };
/* In a two-way transfer, how many pieces a rank sends ahead of those it receives. */
enum { BARE_PIECES_AHEAD = 2 };

/* One direction. A slot holds a piece and, right behind it, the piece's number. */
typedef struct {
  char *slots;
  _Atomic uint64_t *taken; /* by the receiver; the sender reads it only when out of room */
  uint64_t position, limit;
} bare_ring;

typedef struct {
  bare_ring out, in;
  size_t bytes, pieces, piece_bytes, slot_bytes, slot_count;
  void *segment;
} bare_channel;

/* Collective. */
bare_channel bare_open(size_t bytes);
void bare_close(bare_channel *channel);

void bare_send(bare_channel *channel, const double *message, size_t piece);
void bare_receive(bare_channel *channel, double *message, size_t piece);
/* Receives a piece as sum = own + the peer's, with no copy between. */
void bare_receive_sum(bare_channel *channel, const double *own, double *sum, size_t piece);

#endif
