#include "payload.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STREAMS = 8, DOUBLES_PER_LINE = 8, FIRST_STEP = 1 };

typedef struct {
  double *data;
  int64_t base, scale;
  buffer memory;
} stream;

typedef struct {
  size_t count;
  stream items[MAX_STREAMS];
} streams;

static streams sends, receives;
static size_t stride = 1;
/* It runs on across contenders, so that none can pass on what another left behind. */
static int64_t step = FIRST_STEP;
static const char *running;

static void add(streams *list, buffer memory, int64_t base, int64_t scale) {
  assert(list->count < MAX_STREAMS);
  list->items[list->count++] = (stream){memory.heap, base, scale, memory};
}

void payload_add_send(buffer memory, int64_t base, int64_t scale) { add(&sends, memory, base, scale); }

void payload_add_receive(buffer memory, int64_t base, int64_t scale) {
  add(&receives, memory, base, scale);
}

void payload_reset(void) {
  sends.count = receives.count = 0;
  stride = 1;
  step = FIRST_STEP;
}

void payload_sample(void) {
  stride = DOUBLES_PER_LINE;
  for (size_t k = 0; k < sends.count; k++) {
    buffer memory = sends.items[k].memory;
    memset(memory.heap, 0, memory.count * sizeof(double));
    memset(memory.pmr, 0, memory.count * sizeof(double));
  }
}

static void select_side(streams *list, bool on_pmr_buffers) {
  for (stream *s = list->items; s < list->items + list->count; s++)
    s->data = on_pmr_buffers ? s->memory.pmr : s->memory.heap;
}

void payload_select(const char *contender, bool on_pmr_buffers) {
  running = contender;
  select_side(&sends, on_pmr_buffers);
  select_side(&receives, on_pmr_buffers);
}

static double value(const stream *s, size_t index) {
  return (double)(s->base + s->scale * (step + (int64_t)index));
}

/* A heap buffer need not start on a line, so its last element may have a line of its own. */
void payload_write(void) {
  for (const stream *s = sends.items; s < sends.items + sends.count; s++) {
    size_t last = s->memory.count - 1;
    for (size_t i = 0; i < last; i += stride) s->data[i] = value(s, i);
    s->data[last] = value(s, last);
  }
}

static void check_element(const stream *s, size_t index) {
  if (__builtin_expect(s->data[index] == value(s, index), 1)) return;
  fprintf(stderr, "wrong result from %s: element %zu of %zu is %.17g, not %.17g\n", running, index,
          s->memory.count, s->data[index], value(s, index));
  _Exit(1);
}

void payload_check(void) {
  for (const stream *s = receives.items; s < receives.items + receives.count; s++) {
    size_t last = s->memory.count - 1;
    for (size_t i = 0; i < last; i += stride) check_element(s, i);
    check_element(s, last);
  }
  step++;
}
