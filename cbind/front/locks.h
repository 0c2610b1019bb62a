/* The front's locks. A fork takes them all, so that a child finds each free, and what it guards whole. */
#ifndef PMR_LOCKS_H
#define PMR_LOCKS_H

/* A thread that holds one may take only later ones. */
typedef enum lock_name {
  TOOLS_LOCK, /* held while tools start, which may make any call */
  CORE_LOCK,
  SITES_LOCK,
  BLOCKS_LOCK,
  THREADS_LOCK, /* any failure may need it, for the thread's record */
  LOCK_COUNT
} lock_name;

#pragma GCC visibility push(hidden)

void front_lock(lock_name name);
void front_unlock(lock_name name);

#pragma GCC visibility pop

#endif
