/* What a tool keeps for each calling thread. A thread that ends leaves its seat to the next that starts,
 * so a record grows with the threads that live at once, and not with all that there ever were. */
#ifndef PMR_SEATS_H
#define PMR_SEATS_H

#include <pthread.h>
#include <sys/types.h>

/* The first member of the tool's own struct. */
typedef struct seat {
  struct seat_pool *pool;
  struct seat *next_spare;
} seat;

typedef struct seat_pool {
  void *(*make)(void *context); /* gives NULL if there is no room */
  void (*vacate)(void *seat);   /* at a thread's end; Python ends a daemon thread inside a call */
  void *context;

  pthread_key_t key;
  pid_t process;
  pthread_mutex_t lock;
  seat *spares;
} seat_pool;

/* For a pool whose first three fields are set, and the rest zero. Returns an errno. */
int seats_open(seat_pool *pool);

void *seat_adopt(seat_pool *pool);

/* The calling thread's, or NULL if there is no room. */
static inline void *seat_of_thread(seat_pool *pool) {
  void *own = pthread_getspecific(pool->key);
  return own ? own : seat_adopt(pool);
}

#endif
