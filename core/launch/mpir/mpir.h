/* The starter's side of the MPI Forum's MPIR Process Acquisition Interface, version 1.1, which fixes
 * these names and types. A debugger reads them from the symbol table and the debug information. */
#ifndef PMR_MPIR_H
#define PMR_MPIR_H

typedef struct {
  char *host_name;
  char *executable_name;
  int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED, MPIR_DEBUG_ABORTING };

int mpir_being_debugged(void);
void mpir_spawned(MPIR_PROCDESC *table, int size);
void mpir_aborting(char *reason);

#endif
