/* Puts, gets and accumulates. */
#include "place.h"

/* Both ends of an access. */
typedef struct ends {
  place_view place;
  view local;
} ends;

static int describe_ends(const fortran_heap *heap, const descriptor *place, const descriptor *local, const char *name,
                         int64_t rank, ends *both) {
  int code = check_narrow("rank", rank);
  if (code == PMR_SUCCESS && !describe_plain(local, &both->local)) code = describe(local, &both->local);
  if (code == PMR_SUCCESS) code = describe_place(heap, place, element_count(&both->local), &both->place);
  return code == PMR_SUCCESS ? check_like(&both->place, local, name) : code;
}

static bool is_string(const descriptor *argument) { return is_character(argument) && argument->rank == 0; }

/* For a call that came through a wrapper; see WITH_STRINGS in calls.py. */
static int describe_wrapped_ends(const fortran_heap *heap, const descriptor *place, const descriptor *local,
                                 const char *name, int64_t rank, ends *both) {
  if (!is_string(place) && !is_string(local)) return describe_ends(heap, place, local, name, rank, both);
  return front_fail(PMR_ERR_TYPE, "this call cannot take a scalar string, since gfortran loses the length of a "
                                  "substring; pass arrays of one string, such as names(i:i) and [name]");
}

/* The length of an access whose ends are both contiguous and agree, and otherwise 0. */
static inline size_t flat_bytes(const ends *both) {
  const view *place = &both->place.elements, *local = &both->local;
  if (place->array.strides || local->array.strides || place->shape[0] != local->shape[0]) return 0;
  return (size_t)place->shape[0] * both->place.element_bytes;
}

static inline int put(pmr_heap *heap, const ends *both, int rank) {
  const pmr_array *place = &both->place.elements.array, *data = &both->local.array;
  size_t bytes = flat_bytes(both);
  return bytes ? pmr_put(heap, place->data, data->data, bytes, rank) : pmr_put_array(heap, place, data, rank);
}

static inline int iput(pmr_heap *heap, const ends *both, int rank) {
  const pmr_array *place = &both->place.elements.array, *data = &both->local.array;
  size_t bytes = flat_bytes(both);
  return bytes ? pmr_iput(heap, place->data, data->data, bytes, rank) : pmr_iput_array(heap, place, data, rank);
}

static inline int get(pmr_heap *heap, const ends *both, int rank) {
  const pmr_array *place = &both->place.elements.array, *buffer = &both->local.array;
  size_t bytes = flat_bytes(both);
  return bytes ? pmr_get(heap, buffer->data, place->data, bytes, rank) : pmr_get_array(heap, buffer, place, rank);
}

static inline int iget(pmr_heap *heap, const ends *both, int rank) {
  const pmr_array *place = &both->place.elements.array, *buffer = &both->local.array;
  size_t bytes = flat_bytes(both);
  return bytes ? pmr_iget(heap, buffer->data, place->data, bytes, rank) : pmr_iget_array(heap, buffer, place, rank);
}

int pmr_fortran_put(const fortran_heap *heap, const descriptor *place, const descriptor *data, int64_t rank) {
  ends both;
  int code = describe_wrapped_ends(heap, place, data, "data", rank, &both);
  return code == PMR_SUCCESS ? put(heap->handle, &both, (int)rank) : code;
}

int pmr_fortran_get(const fortran_heap *heap, const descriptor *buffer, const descriptor *place, int64_t rank) {
  ends both;
  int code = describe_wrapped_ends(heap, place, buffer, "buffer", rank, &both);
  return code == PMR_SUCCESS ? get(heap->handle, &both, (int)rank) : code;
}

void pmr_fortran_iput(const fortran_heap *heap, const descriptor *place, const descriptor *data, const void *rank,
                      const descriptor *stat, const descriptor *errmsg) {
  ends both;
  int64_t target = read_rank(heap, rank);
  int code = describe_ends(heap, place, data, "data", target, &both);
  finish(code == PMR_SUCCESS ? iput(heap->handle, &both, (int)target) : code, "pmr_iput", stat, errmsg);
}

void pmr_fortran_iget(const fortran_heap *heap, const descriptor *buffer, const descriptor *place, const void *rank,
                      const descriptor *stat, const descriptor *errmsg) {
  ends both;
  int64_t target = read_rank(heap, rank);
  int code = describe_ends(heap, place, buffer, "buffer", target, &both);
  finish(code == PMR_SUCCESS ? iget(heap->handle, &both, (int)target) : code, "pmr_iget", stat, errmsg);
}

int pmr_fortran_accumulate(const fortran_heap *heap, const descriptor *place, const descriptor *data, const pmr_op *op,
                           int64_t rank) {
  ends both;
  int code = describe_ends(heap, place, data, "data", rank, &both);
  if (code != PMR_SUCCESS) return code;
  const pmr_array *to = &both.place.elements.array, *from = &both.local.array;
  if (from->type == PMR_BYTES) return refuse_to_reduce(data, "pmr_get and pmr_put under pmr_lock");
  if (flat_bytes(&both) == 0) return pmr_accumulate_array(heap->handle, to, from, *op, (int)rank);
  return pmr_accumulate(heap->handle, to->data, from->data, (size_t)from->shape[0], from->type, *op, (int)rank);
}

int pmr_fortran_put_signal(const fortran_heap *heap, const descriptor *place, const descriptor *data,
                           const descriptor *signal, const descriptor *value, const pmr_signal_op *op, int64_t rank) {
  ends both;
  place_view word;
  number update;
  int code = describe_wrapped_ends(heap, place, data, "data", rank, &both);
  if (code == PMR_SUCCESS) code = describe_wide_word(heap, signal, "signal", &word);
  if (code == PMR_SUCCESS) code = convert_scalar(&word, value, "value", &update);
  if (code != PMR_SUCCESS) return code;
  const pmr_array *to = &both.place.elements.array, *from = &both.local.array;
  uint64_t *flag = word.elements.array.data;
  size_t bytes = flat_bytes(&both);
  return bytes ? pmr_put_signal(heap->handle, to->data, from->data, bytes, flag, (uint64_t)update.i8, *op, (int)rank)
               : pmr_put_signal_array(heap->handle, to, from, flag, (uint64_t)update.i8, *op, (int)rank);
}

static inline bool is_one_number(const fortran_heap *heap, const native_descriptor *place,
                                 const native_descriptor *local, int64_t rank) {
  return place->rank == 0 && local->rank == 0 && place->class == local->class && place->class >= FORTRAN_INTEGER &&
         place->class <= FORTRAN_COMPLEX && place->element_bytes == local->element_bytes && local->data &&
         is_own(heap, place->data) && rank == (int)rank;
}

INNER int pmr_fortran_put_number(const fortran_heap *heap, const native_descriptor *place, const native_descriptor *data,
                                 int64_t rank) {
  if (!is_one_number(heap, place, data, rank)) return DECLINED;
  return pmr_put(heap->handle, place->data, data->data, data->element_bytes, (int)rank);
}

INNER int pmr_fortran_get_number(const fortran_heap *heap, const native_descriptor *buffer,
                                 const native_descriptor *place, int64_t rank) {
  if (!is_one_number(heap, place, buffer, rank)) return DECLINED;
  return pmr_get(heap->handle, buffer->data, place->data, buffer->element_bytes, (int)rank);
}

UNDERSCORED(pmr_fortran_put_number)
UNDERSCORED(pmr_fortran_get_number)
