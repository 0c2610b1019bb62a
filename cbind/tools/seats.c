#include "seats.h"

#include <unistd.h>

static void leave(void *own) {
  seat *left = own;
  seat_pool *pool = left->pool;
  if (pool->process != getpid()) return; /* a forked child shares the record, and may have got the lock held */
  pool->vacate(left);
  pthread_mutex_lock(&pool->lock);
  left->next_spare = pool->spares;
  pool->spares = left;
  pthread_mutex_unlock(&pool->lock);
}

int seats_open(seat_pool *pool) {
  pool->process = getpid();
  pthread_mutex_init(&pool->lock, NULL);
  return pthread_key_create(&pool->key, leave);
}

void *seat_adopt(seat_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  seat *taken = pool->spares;
  if (taken) pool->spares = taken->next_spare;
  pthread_mutex_unlock(&pool->lock);
  if (!taken && !(taken = pool->make(pool->context))) return NULL;
  taken->pool = pool;
  pthread_setspecific(pool->key, taken);
  return taken;
}
