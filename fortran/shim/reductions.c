/* Allreduce, reduce, the scans and exact sums. */
#include "view.h"

static int describe_pair(const descriptor *in, const descriptor *out, view *source, view *target) {
  int code = describe(in, source);
  if (code == PMR_SUCCESS) code = describe(out, target);
  if (code == PMR_SUCCESS && (in->type != out->type || in->element_bytes != out->element_bytes))
    return refuse_unlike(in, out);
  return code;
}

static inline bool is_logical_arithmetic(const descriptor *array, pmr_op op) {
  return FORTRAN_CLASS(array->type) == FORTRAN_LOGICAL && (op == PMR_SUM || op == PMR_PROD);
}

static int describe_operands(const descriptor *in, const descriptor *out, pmr_op op, const char *remedy,
                             view *source, view *target) {
  int code = describe_pair(in, out, source, target);
  if (code != PMR_SUCCESS) return code;
  if (element_type(in) == PMR_BYTES) return refuse_to_reduce(in, remedy);
  if (is_logical_arithmetic(in, op))
    return front_fail(PMR_ERR_TYPE,
                      "logicals have no sum or product; use pmr_lor, pmr_land or pmr_lxor");
  return PMR_SUCCESS;
}

/* The number of elements if the plain C call can take both arrays, and otherwise 0. */
static inline size_t plain_count(const descriptor *in, const descriptor *out, pmr_op op) {
  size_t count = contiguous_count(in);
  bool plain = element_type(in) != PMR_BYTES && !is_logical_arithmetic(in, op) &&
               (in == out || (in->type == out->type && contiguous_count(out) == count));
  return plain ? count : 0;
}

typedef int plain_reduction(pmr_comm *, const void *, void *, size_t, pmr_type, pmr_op);
typedef int array_reduction(pmr_comm *, const pmr_array *, const pmr_array *, pmr_op);

/* Not inlined, to keep its frame off the common path. */
static RARE int combine_arrays(array_reduction *general, const char *remedy, pmr_comm *comm,
                               const descriptor *in, const descriptor *out, pmr_op op) {
  view source, target;
  int code = describe_operands(in, out, op, remedy, &source, &target);
  return code == PMR_SUCCESS ? general(comm, &source.array, &target.array, op) : code;
}

static inline __attribute__((always_inline)) int combine(plain_reduction *plain, array_reduction *general,
                                                         const char *remedy, pmr_comm *comm,
                                                         const descriptor *in, const descriptor *out, pmr_op op) {
  size_t count = plain_count(in, out, op);
  return __builtin_expect(count > 0, 1) ? plain(comm, in->data, out->data, count, element_type(in), op)
                                        : combine_arrays(general, remedy, comm, in, out, op);
}

INNER int pmr_fortran_allreduce(pmr_comm *const *comm, const descriptor *in, const descriptor *out,
                                const int *op) {
  return combine(pmr_allreduce, pmr_allreduce_array, "pmr_allreduce_function", *comm, in, out, (pmr_op)*op);
}

INNER int pmr_fortran_allreduce_in_place(pmr_comm *const *comm, const descriptor *x, const int *op) {
  return combine(pmr_allreduce, pmr_allreduce_array, "pmr_allreduce_function", *comm, x, x, (pmr_op)*op);
}

/* The number of elements in a scalar or a contiguous vector, and otherwise at most 0. */
static inline ptrdiff_t row_count(const native_descriptor *row) {
  if (row->rank == 0) return 1;
  if (row->rank != 1 || row->axes[0].stride * row->span != (ptrdiff_t)row->element_bytes) return 0;
  return row->axes[0].upper_bound - row->axes[0].lower_bound + 1;
}

static inline pmr_type number_type(const native_descriptor *row) {
  size_t kind = row->element_bytes >> (row->class == FORTRAN_COMPLEX);
  bool is_number = row->class == FORTRAN_INTEGER || row->class == FORTRAN_REAL || row->class == FORTRAN_COMPLEX;
  return is_number && kind <= LARGEST_KIND ? element_types[row->class][kind] : PMR_BYTES;
}

INNER int pmr_fortran_allreduce_row(pmr_comm *const *comm, const native_descriptor *in, const native_descriptor *out,
                                    const int *op) {
  ptrdiff_t count = row_count(in);
  pmr_type type = number_type(in);
  if (count <= 0 || type == PMR_BYTES || !in->data) return DECLINED;
  if (in != out && (row_count(out) != count || number_type(out) != type || !out->data)) return DECLINED;
  return pmr_allreduce(*comm, in->data, out->data, (size_t)count, type, (pmr_op)*op);
}

UNDERSCORED(pmr_fortran_allreduce_row)

INNER int pmr_fortran_scan(pmr_comm *const *comm, const descriptor *in, const descriptor *out, const int *op) {
  return combine(pmr_scan, pmr_scan_array, "pmr_scan_with", *comm, in, out, (pmr_op)*op);
}

int pmr_fortran_scan_in_place(pmr_comm *const *comm, const descriptor *x, const int *op) {
  return pmr_fortran_scan(comm, x, x, op);
}

/* Logicals travel as integers, whose identities for these operations are neither 0 nor 1. */
static pmr_op as_logical(pmr_op op) {
  return op == PMR_MIN || op == PMR_BAND ? PMR_LAND : op == PMR_MAX ? PMR_LOR : op;
}

INNER int pmr_fortran_exscan(pmr_comm *const *comm, const descriptor *in, const descriptor *out, const int *op) {
  pmr_op chosen = FORTRAN_CLASS(in->type) == FORTRAN_LOGICAL ? as_logical((pmr_op)*op) : (pmr_op)*op;
  return combine(pmr_exscan, pmr_exscan_array, "pmr_exscan_with", *comm, in, out, chosen);
}

int pmr_fortran_exscan_in_place(pmr_comm *const *comm, const descriptor *x, const int *op) {
  return pmr_fortran_exscan(comm, x, x, op);
}

/* Off the root, out may be anything. */
static RARE int reduce_arrays(pmr_comm *comm, const descriptor *in, const descriptor *out, pmr_op op, int64_t root) {
  view source, target;
  bool is_root = pmr_rank(comm) == root;
  int code = check_narrow("root", root);
  if (code == PMR_SUCCESS) code = describe_operands(in, is_root ? out : in, op, "pmr_reduce_with", &source, &target);
  if (code != PMR_SUCCESS) return code;
  return pmr_reduce_array(comm, &source.array, is_root ? &target.array : NULL, op, (int)root);
}

INNER int pmr_fortran_reduce(pmr_comm *const *comm, const descriptor *in, const descriptor *out, const int *op,
                             int64_t root) {
  size_t count = plain_count(in, out, (pmr_op)*op);
  if (count == 0 || root != (int)root) return reduce_arrays(*comm, in, out, (pmr_op)*op, root);
  return pmr_reduce(*comm, in->data, out->data, count, element_type(in), (pmr_op)*op, (int)root);
}

int pmr_fortran_reduce_in_place(pmr_comm *const *comm, const descriptor *x, const int *op, int64_t root) {
  return pmr_fortran_reduce(comm, x, x, op, root);
}

void pmr_fortran_persistent_allreduce_array(pmr_comm *const *comm, const descriptor *in, const descriptor *out,
                                            const int *op, pmr_exchange **exchange, const descriptor *stat,
                                            const descriptor *errmsg) {
  view source, target;
  *exchange = NULL;
  int code = describe_operands(in, out, (pmr_op)*op, "pmr_allreduce_function", &source, &target);
  if (code == PMR_SUCCESS)
    code = pmr_persistent_allreduce_array(*comm, &source.array, &target.array, (pmr_op)*op, exchange);
  pmr_fortran_report(code, "pmr_persistent_allreduce", stat, errmsg);
}

void pmr_fortran_persistent_allreduce_in_place(pmr_comm *const *comm, const descriptor *x, const int *op,
                                               pmr_exchange **exchange, const descriptor *stat,
                                               const descriptor *errmsg) {
  pmr_fortran_persistent_allreduce_array(comm, x, x, op, exchange, stat, errmsg);
}

static int describe_own_operands(const descriptor *in, const descriptor *out, view *source, view *target) {
  int code = describe_pair(in, out, source, target);
  if (code == PMR_SUCCESS && is_character(in) && (in->rank == 0 || out->rank == 0))
    return front_fail(PMR_ERR_TYPE, "cannot reduce a scalar string, since gfortran loses the length "
                                    "of a substring; pass an array of one string");
  return code;
}

#define OWN_OPERATION(name)                                                                        \
  int pmr_fortran_##name(pmr_comm *const *comm, const descriptor *in, const descriptor *out,       \
                         pmr_reduce_function *function, void *const *context) {                    \
    view source, target;                                                                           \
    int code = describe_own_operands(in, out, &source, &target);                                   \
    if (code != PMR_SUCCESS) return code;                                                          \
    return pmr_##name(*comm, &source.array, &target.array, function, context ? *context : NULL);   \
  }                                                                                                \
  int pmr_fortran_##name##_in_place(pmr_comm *const *comm, const descriptor *x,                    \
                                    pmr_reduce_function *function, void *const *context) {         \
    return pmr_fortran_##name(comm, x, x, function, context);                                      \
  }

OWN_OPERATION(allreduce_function)
OWN_OPERATION(scan_with)
OWN_OPERATION(exscan_with)

int pmr_fortran_reduce_with(pmr_comm *const *comm, const descriptor *in, const descriptor *out,
                            pmr_reduce_function *function, void *const *context, int64_t root) {
  view source, target;
  bool is_root = pmr_rank(*comm) == root;
  int code = check_narrow("root", root);
  if (code == PMR_SUCCESS) code = describe_own_operands(in, is_root ? out : in, &source, &target);
  if (code != PMR_SUCCESS) return code;
  return pmr_reduce_with(*comm, &source.array, is_root ? &target.array : NULL, function,
                         context ? *context : NULL, (int)root);
}

int pmr_fortran_reduce_with_in_place(pmr_comm *const *comm, const descriptor *x, pmr_reduce_function *function,
                                     void *const *context, int64_t root) {
  return pmr_fortran_reduce_with(comm, x, x, function, context, root);
}

INNER int pmr_fortran_exact_sum(pmr_comm *const *comm, const descriptor *in, double *sum) {
  view terms;
  int code = describe_elements(in, &terms);
  if (code != PMR_SUCCESS) return code;
  if (FORTRAN_CLASS(in->type) != FORTRAN_REAL)
    return front_fail(PMR_ERR_TYPE, "an exact sum takes reals of kind 4 or 8, not %s elements", class_name(in));
  if (element_type(in) == PMR_BYTES) return refuse_to_reduce(in, "");
  return pmr_exact_sum_array(*comm, &terms.array, sum);
}
