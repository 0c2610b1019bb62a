#include "mpir.h"

MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_being_debugged;
volatile int MPIR_debug_state = MPIR_NULL;
char *MPIR_debug_abort_string;

/* These speak by being defined. */
int MPIR_i_am_starter = 1;      /* this process is no rank */
int MPIR_partial_attach_ok = 1; /* the launcher releases the ranks, so they have no MPIR_debug_gate */
int MPIR_force_to_main = 1;     /* main says more than the place where a rank is held */
int MPIR_ignore_queues = 1;     /* there is no library that displays message queues */

/* The asm keeps the calls, and the stores before them. */
__attribute__((noinline)) void MPIR_Breakpoint(void) { __asm__ volatile("" ::: "memory"); }

int mpir_being_debugged(void) { return MPIR_being_debugged; }

void mpir_spawned(MPIR_PROCDESC *table, int size) {
  MPIR_proctable = table;
  __atomic_store_n(&MPIR_proctable_size, size, __ATOMIC_RELEASE);
  MPIR_debug_state = MPIR_DEBUG_SPAWNED;
  MPIR_Breakpoint();
}

void mpir_aborting(char *reason) {
  MPIR_debug_abort_string = reason;
  MPIR_debug_state = MPIR_DEBUG_ABORTING;
  MPIR_Breakpoint();
}
