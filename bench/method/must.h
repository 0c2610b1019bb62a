#ifndef MUST_H
#define MUST_H

#include <pmr.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the process if a pmr call failed. */
static inline void must(int status) {
  if (__builtin_expect(status == PMR_SUCCESS, 1)) return;
  fprintf(stderr, "%s\n", pmr_error_message());
  _Exit(1);
}

/* Ends the process if a call that sets errno failed. */
static inline void must_hold(int succeeded, const char *call) {
  if (succeeded) return;
  perror(call);
  _Exit(1);
}

#endif
