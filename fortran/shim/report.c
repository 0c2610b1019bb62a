/* How failures reach a Fortran program: stat, errmsg, or its end. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim.h"

static bool is_scalar(const descriptor *argument) {
  return argument && argument->version == DESCRIPTOR_VERSION && argument->rank == 0 &&
         argument->data;
}

static void store_message(const descriptor *errmsg) {
  if (!is_scalar(errmsg) || errmsg->type != FORTRAN_TYPE(FORTRAN_CHARACTER, 1)) return;
  const char *message = pmr_error_message();
  size_t length = strlen(message);
  memset(errmsg->data, ' ', errmsg->element_bytes);
  memcpy(errmsg->data, message, length < errmsg->element_bytes ? length : errmsg->element_bytes);
}

void pmr_fortran_report(int code, const char *procedure, const descriptor *stat,
                        const descriptor *errmsg) {
  if (is_scalar(stat)) {
    if (stat->element_bytes == sizeof(int64_t))
      *(int64_t *)stat->data = code;
    else
      *(int32_t *)stat->data = code;
    if (code != PMR_SUCCESS) store_message(errmsg);
  } else if (code != PMR_SUCCESS) {
    /* As after ERROR STOP, the program's files are closed and the launcher ends the other ranks. */
    fprintf(stderr, "%s: %s\n", procedure, pmr_error_message());
    exit(EXIT_FAILURE);
  }
}

void pmr_fortran_copy_text(const char *from, char *to) { memcpy(to, from, strlen(from)); }

void pmr_fortran_error_ranks(int *ranks, size_t *count) { *count = pmr_error_ranks(ranks, *count); }
