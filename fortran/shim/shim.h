/* The C half of module pmr. Programs call the functions that make windows directly, since a
 * Fortran wrapper would see a temporary copy of an array such as cells%e. */
#ifndef PMR_FORTRAN_SHIM_H
#define PMR_FORTRAN_SHIM_H

#include "descriptor.h"
#include "pmr.h"

/* Handles and operations are derived types of one component, and come by reference. An absent
 * stat or errmsg is NULL; stat is a descriptor because its kind follows the program's flags. */

void pmr_fortran_send_window(pmr_connection *const *connection, const descriptor *buffer,
                             pmr_window **window, const descriptor *stat, const descriptor *errmsg);
void pmr_fortran_recv_window(pmr_connection *const *connection, const descriptor *buffer,
                             pmr_window **window, const descriptor *stat, const descriptor *errmsg);

/* The module wraps these, and reports the codes that they return. */
int pmr_fortran_allreduce(pmr_comm *const *comm, const descriptor *in, const descriptor *out,
                          const int *op);
int pmr_fortran_allreduce_in_place(pmr_comm *const *comm, const descriptor *x, const int *op);
int pmr_fortran_allreduce_function(pmr_comm *const *comm, const descriptor *in,
                                   const descriptor *out, pmr_reduce_function *function,
                                   void *const *context);
int pmr_fortran_allreduce_function_in_place(pmr_comm *const *comm, const descriptor *x,
                                            pmr_reduce_function *function, void *const *context);

/* Ends a call: stores code in stat and a failure's message in errmsg. A failure without stat
 * prints the procedure's name and the message, and exits. */
void pmr_fortran_report(int code, const char *procedure, const descriptor *stat,
                        const descriptor *errmsg);
/* For the module's pure functions, which may call only subroutines to fill their results. The text
 * is copied without its NUL; count holds the capacity before, and the number of ranks after. */
void pmr_fortran_copy_text(const char *from, char *to);
void pmr_fortran_error_ranks(int *ranks, size_t *count);

#endif
