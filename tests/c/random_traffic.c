/* Random traffic, with every byte checked. All ranks draw the same plan from a shared seed, and each
 * draws for itself how it carries its part out. SEED and SECONDS in the environment vary a run. */
#include "check.h"

#include <math.h>
#include <pthread.h>

enum { MAX_RANKS = 8, MAX_LANES = 3, MAX_MESSAGES = 160, GUARD_BYTES = 64, UNTOUCHED = 0xa5 };

typedef uint64_t dice;

static uint64_t roll(dice *d) {
  uint64_t x = *d += 0x9e3779b97f4a7c15u;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
  x = (x ^ x >> 27) * 0x94d049bb133111ebu;
  return x ^ x >> 31;
}

static size_t below(dice *d, size_t limit) { return (size_t)(roll(d) % limit); }
static int one_in(dice *d, size_t odds) { return below(d, odds) == 0; }
static dice own_dice(dice *shared) { return roll(shared) ^ (uint64_t)(rank + 1) << 48; }

static void dawdle(dice *d) {
  if (one_in(d, 60)) usleep((useconds_t)below(d, one_in(d, 8) ? 8000 : 300));
}

/* Mostly near a length at which the way of travel changes. */
static size_t draw_length(dice *d, int short_only) {
  static const size_t edges[] = {0, 8, 40, 64, 512, 4 << 10, 16 << 10, 32 << 10, 128 << 10, 256 << 10, 1 << 20};
  size_t edge = edges[below(d, short_only ? 5 : sizeof edges / sizeof *edges)];
  if (!short_only && one_in(d, 400)) edge = 8 << 20;
  if (one_in(d, 3)) return edge;
  return one_in(d, 2) ? below(d, 2 * edge + 1) : edge - (edge ? 8 : 0) + below(d, 17);
}

/* Buffers */

static const struct {
  pmr_type type;
  size_t bytes;
} types[] = {{PMR_BYTES, 1}, {PMR_INT16, 2}, {PMR_UINT32, 4}, {PMR_INT64, 8}};

/* Rows of elements between two guards. `wanted` is what all of the memory should hold. */
typedef struct buffer {
  unsigned char *memory, *wanted;
  size_t bytes, first, element_bytes;
  int64_t shape[2], strides[2];
  int allocated, swapped;
  pmr_type type;
} buffer;

static buffer new_buffer(dice *d, int kind, size_t count) {
  buffer b = {.type = types[kind].type, .element_bytes = types[kind].bytes, .allocated = one_in(d, 3)};
  int strided = count > 0 && one_in(d, 3);
  size_t columns = strided ? 1 + below(d, 40) : count;
  while (strided && count % columns) columns--;
  size_t rows = strided ? count / columns : 1, step = b.element_bytes * (strided ? 1 + below(d, 2) : 1);
  size_t pitch = columns * step + (strided ? below(d, 3) * b.element_bytes : 0);
  int backwards = strided && one_in(d, 2);
  b.swapped = kind > 0 && one_in(d, 8);
  b.shape[0] = (int64_t)rows, b.strides[0] = backwards ? -(int64_t)pitch : (int64_t)pitch;
  b.shape[1] = (int64_t)columns, b.strides[1] = (int64_t)step;
  b.first = GUARD_BYTES + below(d, 8) * b.element_bytes;
  b.bytes = b.first + rows * pitch + GUARD_BYTES;
  if (backwards) b.first += (rows - 1) * pitch;
  void *memory = b.allocated ? NULL : malloc(b.bytes);
  if (b.allocated) OK(pmr_alloc(b.bytes, &memory));
  b.memory = memset(memory, UNTOUCHED, b.bytes);
  b.wanted = memset(malloc(b.bytes), UNTOUCHED, b.bytes);
  return b;
}

static void free_buffer(buffer *b) {
  if (b->allocated)
    OK(pmr_free(b->memory));
  else
    free(b->memory);
  free(b->wanted);
}

/* The host is taken to be little-endian. */
static pmr_array array_of(const buffer *b) {
  return (pmr_array){.size = sizeof(pmr_array), .data = b->memory + b->first, .type = (int32_t)b->type, .dimensions = 2,
                     .byte_order = b->swapped ? PMR_BIG_ENDIAN : PMR_NATIVE_ENDIAN, .shape = b->shape, .strides = b->strides};
}

/* Says that the first elements should hold scale * (a sequence that the seed picks). */
static void want(buffer *b, size_t count, uint64_t seed, uint64_t scale) {
  size_t flip = b->swapped ? b->element_bytes - 1 : 0;
  for (int64_t row = 0; count > 0; row++)
    for (int64_t column = 0; column < b->shape[1] && count > 0; column++, count--) {
      unsigned char *element = b->wanted + b->first + row * b->strides[0] + column * b->strides[1];
      seed = seed * 6364136223846793005u + 1;
      uint64_t value = scale * (seed ^ seed >> 40);
      for (size_t i = 0; i < b->element_bytes; i++) element[i ^ flip] = (unsigned char)(value >> 8 * i);
    }
}

static void put(buffer *b, size_t count, uint64_t seed, uint64_t scale) {
  want(b, count, seed, scale);
  memcpy(b->memory, b->wanted, b->bytes);
}

static int as_wanted(const buffer *b) { return memcmp(b->memory, b->wanted, b->bytes) == 0; }

/* Transfers */

/* This rank's end of a message that is sent once in every pass. */
typedef struct end {
  buffer buffer;
  pmr_window *window; /* NULL once it is freed */
  int peer, receives, status;
  size_t count, capacity; /* elements in the message, and in the window */
  uint64_t seed;
} end;

/* One thread at a time uses a lane's connections. */
typedef struct lane {
  int id, ends;
  dice shared, own;
  pmr_connection *links[MAX_RANKS];
  end end[2 * MAX_MESSAGES];
} lane;

static void add_end(lane *l, end e, int kind) {
  e.buffer = new_buffer(&l->own, kind, e.capacity);
  pmr_array array = array_of(&e.buffer);
  if (!l->links[e.peer]) {
    int side = (e.peer > rank) - (e.peer < rank);
    OK(pmr_connect(world, e.peer, 3 * l->id + side, 3 * l->id - side, &l->links[e.peer]));
  }
  OK((e.receives ? pmr_recv_window_array : pmr_send_window_array)(l->links[e.peer], &array, &e.window));
  l->end[l->ends++] = e;
}

/* Returns the number of passes. A crowd of short messages runs out of frame slots. */
static int plan(lane *l) {
  dice *d = &l->shared;
  int short_only = one_in(d, 2), crowd = short_only && one_in(d, 4), exact = one_in(d, 2);
  size_t messages = 1 + below(d, crowd ? MAX_MESSAGES : 3 * (size_t)size);
  int from = 0, to = 0;
  l->ends = 0;
  for (size_t i = 0; i < messages; i++) {
    if (i == 0 || one_in(d, crowd ? 80 : 1)) from = (int)below(d, (size_t)size), to = (int)below(d, (size_t)size);
    int kind = (int)below(d, 4), received_kind = kind, status = PMR_SUCCESS;
    size_t count = draw_length(d, short_only) / types[kind].bytes;
    size_t sent_from = count + (!exact && one_in(d, 3) ? below(d, count + 9) : 0);
    size_t room = count + (!exact && one_in(d, 3) ? below(d, count + 9) : 0);
    if (!exact && count > 0 && one_in(d, 20))
      room = below(d, count), status = PMR_ERR_TRUNCATED;
    else if (!exact && kind > 0 && one_in(d, 20))
      received_kind = kind % 3 + 1, status = PMR_ERR_MISMATCH;
    uint64_t seed = roll(d);
    if (from == rank) add_end(l, (end){.peer = to, .count = count, .capacity = sent_from, .seed = seed}, kind);
    if (to == rank)
      add_end(l, (end){.peer = from, .receives = 1, .status = status, .count = count, .capacity = room, .seed = seed}, received_kind);
  }
  return 1 + (int)below(d, short_only && !crowd ? 150 : 3);
}

/* Any order that keeps that of the sends to each peer, and of the receives from each. */
static void draw_order(lane *l, end **order) {
  for (int i = 0; i < l->ends; i++) {
    end *e = &l->end[i];
    int at = i;
    for (size_t hops = below(&l->own, (size_t)i + 1); hops > 0; hops--, at--) {
      if (order[at - 1]->peer == e->peer && order[at - 1]->receives == e->receives) break;
      order[at] = order[at - 1];
    }
    order[at] = e;
  }
}

/* A buffer that is the program's again may be overwritten at once. */
static void check_end(end *e) {
  size_t received;
  if (e->receives && e->status == PMR_SUCCESS) {
    want(&e->buffer, e->count, e->seed, 1);
    OK(pmr_window_received(e->window, &received));
    CHECK(received == e->count * e->buffer.element_bytes);
  }
  CHECK(as_wanted(&e->buffer));
  if (!e->receives) memset(e->buffer.memory, 0, e->buffer.bytes);
}

static void start_end(lane *l, end *e, int may_free) {
  int inits = one_in(&l->own, 3);
  if (inits) OK(pmr_window_init(e->window));
  if (!e->receives && (e->count != e->capacity || one_in(&l->own, 8)))
    OK(pmr_window_post_bytes(e->window, e->count * e->buffer.element_bytes));
  else if (!e->receives || !inits || one_in(&l->own, 2))
    OK(pmr_window_post(e->window));
  if (!e->receives && may_free && one_in(&l->own, 3)) {
    OK(pmr_window_free(e->window));
    e->window = NULL;
    check_end(e);
  }
}

static void finish_singly(lane *l, end **pending, int left) {
  int waits = (int)below(&l->own, 3); /* never, at times, or always */
  while (left > 0) {
    size_t at = below(&l->own, (size_t)left);
    end *e = pending[at];
    int done = 1;
    if (e->window) {
      int status = (int)below(&l->own, 2) < waits ? pmr_window_wait(e->window) : pmr_window_test(e->window, &done);
      if (status == PMR_ERR_TIMEOUT || (status == PMR_SUCCESS && !done)) continue;
      CHECK(status == e->status);
      check_end(e);
    }
    pending[at] = pending[--left];
    dawdle(&l->own);
  }
}

static void run_exchange(lane *l, pmr_exchange *exchange, end **order, int starts_singly) {
  int status, done = 1, first_failure = PMR_SUCCESS;
  if (!starts_singly && one_in(&l->own, 2)) {
    status = pmr_exchange_run(exchange);
  } else {
    for (int i = 0; starts_singly && i < l->ends; i++) start_end(l, order[i], 0);
    if (!starts_singly) OK(pmr_exchange_start(exchange));
    dawdle(&l->own);
    status = PMR_ERR_TIMEOUT;
  }
  for (int tests = one_in(&l->own, 3); status == PMR_ERR_TIMEOUT || (status == PMR_SUCCESS && !done);)
    status = tests ? pmr_exchange_test(exchange, &done) : pmr_exchange_wait(exchange);
  for (int i = l->ends - 1; i >= 0; i--) {
    if (order[i]->status != PMR_SUCCESS) first_failure = order[i]->status;
    check_end(order[i]);
  }
  CHECK(status == first_failure);
}

static void *run_lane(void *argument) {
  lane *l = argument;
  end *listed[2 * MAX_MESSAGES], *order[2 * MAX_MESSAGES];
  pmr_window *windows[2 * MAX_MESSAGES];
  pmr_exchange *exchange;
  int passes = plan(l), prefixes = 0;
  draw_order(l, listed);
  for (int i = 0; i < l->ends; i++) {
    windows[i] = listed[i]->window;
    prefixes |= !listed[i]->receives && listed[i]->count != listed[i]->capacity;
  }
  OK(pmr_exchange_create(windows, (size_t)l->ends, &exchange));
  for (int pass = 1; pass <= passes && l->ends > 0; pass++) {
    for (end *e = l->end; e < l->end + l->ends; e++)
      if (e->seed++, !e->receives) put(&e->buffer, e->capacity, e->seed, 1);
    if (one_in(&l->own, 2)) {
      run_exchange(l, exchange, listed, prefixes || one_in(&l->own, 4));
      continue;
    }
    draw_order(l, order);
    for (int i = 0; i < l->ends; i++) start_end(l, order[i], pass == passes), dawdle(&l->own);
    finish_singly(l, order, l->ends);
  }
  OK(pmr_exchange_free(exchange));
  int reconnects = one_in(&l->shared, 6);
  for (int peer = 0; reconnects && peer < size; peer++) {
    if (l->links[peer]) OK(pmr_connection_free(l->links[peer]));
    l->links[peer] = NULL;
  }
  for (end *e = l->end; e < l->end + l->ends; e++) {
    if (e->window) OK(pmr_window_free(e->window));
    free_buffer(&e->buffer);
  }
  return NULL;
}

/* Collectives */

static int add(const void *in, void *inout, size_t count, void *element_bytes) {
  size_t bytes = *(size_t *)element_bytes;
  for (size_t at = 0; at < count * bytes; at += bytes) {
    uint64_t left = 0, right = 0;
    memcpy(&left, (const char *)in + at, bytes);
    memcpy(&right, (char *)inout + at, bytes);
    right += left;
    memcpy((char *)inout + at, &right, bytes);
  }
  return 0;
}

static int is_plain(const buffer *b) { return !b->swapped && b->shape[0] == 1 && b->strides[1] == (int64_t)b->element_bytes; }

static void random_sum(dice *shared) {
  dice own = own_dice(shared);
  int kind = 1 + (int)below(shared, 3), by_function = one_in(shared, 5), in_place = one_in(&own, 2);
  size_t count = draw_length(shared, !one_in(shared, 4)) / types[kind].bytes;
  uint64_t seed = roll(shared);
  buffer in = new_buffer(&own, kind, count), other = new_buffer(&own, kind, count), *out = in_place ? &in : &other;
  pmr_array from = array_of(&in), to = array_of(out);
  put(&in, count, seed, (uint64_t)rank + 1);
  dawdle(&own);
  if (by_function)
    OK(pmr_allreduce_function(world, &from, &to, add, &in.element_bytes));
  else if (is_plain(&in) && is_plain(out))
    OK(pmr_allreduce(world, from.data, to.data, count, in.type, PMR_SUM));
  else
    OK(pmr_allreduce_array(world, &from, &to, PMR_SUM));
  want(out, count, seed, (uint64_t)(size * (size + 1) / 2));
  CHECK(as_wanted(&in) && as_wanted(&other));
  free_buffer(&in);
  free_buffer(&other);
}

/* Runs */

static double setting(const char *name, double fallback) { return getenv(name) ? atof(getenv(name)) : fallback; }

static double started;

static dice first_dice(void) {
  started = seconds_of(CLOCK_MONOTONIC);
  dice seed = (dice)setting("SEED", 1);
  CHECK(size <= MAX_RANKS);
  return roll(&seed);
}

/* Ranks meet only now and then, so that some run ahead. */
static int goes_on(dice *shared) {
  int32_t early = seconds_of(CLOCK_MONOTONIC) - started < setting("SECONDS", 1);
  if (!one_in(shared, 3)) return 1;
  OK(pmr_allreduce(world, &early, &early, 1, PMR_INT32, PMR_MIN));
  return early;
}

/* Without threads, the caller runs one lane. With them, it sums while they run all. */
static void traffic(int threads) {
  static lane lanes[MAX_LANES];
  memset(lanes, 0, sizeof lanes);
  dice shared = first_dice(), own = own_dice(&shared);
  for (int i = 0; i < MAX_LANES; i++) lanes[i].id = i, lanes[i].shared = roll(&shared), lanes[i].own = roll(&own);
  do {
    pthread_t running[MAX_LANES];
    size_t sums = one_in(&shared, 2) ? below(&shared, 6) : 0;
    /* A timeout in a sum would revoke the world. */
    if (sums == 0 && one_in(&own, 2)) OK(pmr_comm_set_timeout(world, 1e-4 * (double)below(&own, 20)));
    for (int i = 0; i < threads; i++) CHECK(pthread_create(&running[i], NULL, run_lane, &lanes[i]) == 0);
    if (threads == 0) run_lane(&lanes[below(&shared, MAX_LANES)]);
    while (sums-- > 0) random_sum(&shared);
    for (int i = 0; i < threads; i++) CHECK(pthread_join(running[i], NULL) == 0);
    OK(pmr_comm_set_timeout(world, INFINITY));
  } while (goes_on(&shared));
}

CASE(random_traffic) { traffic(0); }

CASE(random_traffic_on_threads) { traffic(MAX_LANES); }

/* A receive that is freed takes all of its message with it, or none. The next message is intact. */
CASE(receives_freed_at_random_moments) {
  dice shared = first_dice(), own = own_dice(&shared);
  pmr_connection *left, *right;
  OK(pmr_connect(world, (rank + size - 1) % size, 0, 1, &left));
  OK(pmr_connect(world, (rank + 1) % size, 1, 0, &right));
  do {
    size_t bytes = 2 + draw_length(&shared, 0) * (1 + below(&shared, 3)), received;
    uint64_t seed = roll(&shared);
    unsigned char mark = (unsigned char)seed;
    buffer out = new_buffer(&own, 0, bytes), dropped = new_buffer(&own, 0, bytes), in = new_buffer(&own, 0, bytes);
    pmr_array arrays[] = {array_of(&out), array_of(&dropped), array_of(&in)};
    pmr_window *send, *marker = sender(right, &mark, 1), *doomed, *receive;
    OK(pmr_send_window_array(right, &arrays[0], &send));
    OK(pmr_recv_window_array(left, &arrays[1], &doomed));
    OK(pmr_recv_window_array(left, &arrays[2], &receive));
    put(&out, bytes, seed, 1);
    OK(pmr_window_post(send));
    OK(pmr_window_post(marker));
    OK(pmr_window_post(doomed));
    for (int tests = (int)below(&own, 12), done = 0; tests > 0 && !done; tests--) OK(pmr_window_test(doomed, &done));
    OK(pmr_window_free(doomed));
    memset(dropped.memory, UNTOUCHED, dropped.bytes);
    complete(receive);
    OK(pmr_window_received(receive, &received));
    if (received == bytes) {
      want(&in, bytes, seed, 1);
      CHECK(as_wanted(&in));
      complete(receive);
      OK(pmr_window_received(receive, &received));
    }
    CHECK(received == 1 && in.memory[in.first] == mark && as_wanted(&dropped));
    OK(pmr_window_free(send));
    OK(pmr_window_free(marker));
    OK(pmr_window_free(receive));
    free_buffer(&out);
    free_buffer(&dropped);
    free_buffer(&in);
  } while (goes_on(&shared));
}
