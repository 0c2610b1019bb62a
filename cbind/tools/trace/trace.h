/* The tracer only notes calls, in its record. Package core/trace reads these entries, and does the rest. */
#ifndef PMR_TRACE_H
#define PMR_TRACE_H

#include <stdbool.h>

#include "../record.h"
#include "../seats.h"
#include "../watches.h"

enum { ENTRY_TRACK = RECORD_OWN_KINDS, ENTRY_CHUNK };
enum { LAST_EVENTS = 64, CHUNK_EVENTS = 255, KNOWN_PEERS = 1024 };

/* What an event's two numbers mean. A failed call has EVENT_FAILED plus its code, and at most a peer. */
enum {
  EVENT_PLAIN,      /* a world rank or a negative number, and bytes */
  EVENT_LOCAL_PEER, /* a rank of some communicator, and bytes */
  EVENT_MEETING,    /* its number among the calls that no rank leaves before all have entered, and bytes */
  EVENT_POLLS,      /* a peer, and how many tests in a row found nothing */
  EVENT_SWITCH,     /* nothing, and whether profiling is on from here */
  EVENT_FAILED = 16
};

typedef struct event {
  uint64_t begin; /* in ticks; 0 in a free place */
  uint64_t end;   /* 0 while the call lasts */
  uint64_t amount;
  int32_t peer;
  uint16_t site;
  uint8_t call, kind;
} event;
_Static_assert(PMR_MAX_SITES <= 1 << 16 && PMR_CALL_COUNT <= 1 << 8, "an event's fields are too narrow");

/* A thread's first calls fill chunks, while the rank's allowance lasts. The later ones go round `last`. */
typedef struct track_entry {
  uint64_t number;
  uint64_t calls; /* kept or not */
  event last[LAST_EVENTS + 1]; /* one is for a call that then gives its place back */
} track_entry;

typedef struct chunk_entry {
  uint64_t track;
  event events[];
} chunk_entry;

typedef struct tracer tracer;

typedef struct track {
  seat seat;
  tracer *tracer;
  track_entry *entry;
  event *next, *end; /* the free part of a chunk, or of `last` */
  event *polls;      /* the previous event, if it is of that kind */
  bool in_call;
  struct {
    const void *handle;
    int rank, in_world;
  } peers[KNOWN_PEERS];
} track;

struct tracer {
  bool on, joined;
  seat_pool tracks;
  uint32_t meetings;         /* that the first track has had */
  const void *requests_comm; /* of all requests so far; the tracer itself once there are several */
  watch_table watches;
  record record;

  pthread_mutex_t lock; /* for all below */
  uint64_t track_count;
  uint64_t allowance; /* events that chunks may still take */
};

/* Returns an errno. */
int tracks_open(tracer *tracer);

/* Finds more places, once next has reached end. */
void track_extend(track *track);

/* The world rank of a communicator's or a heap's rank. A negative one stays as it is. */
int track_peer(track *track, const void *handle, int rank);

#endif
