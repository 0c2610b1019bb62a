/* Windows and exchanges. */
#include "float_mode.h"
#include "bare.h"

/* As many as there can be handles. */
#define MAX_WINDOWS ((size_t)1 << 20)

static int create(core_call *call, pmr_connection *connection, int receives, pmr_window **window) {
  if (!window) return front_null("a window's constructor", "window");
  call->handle = (uintptr_t)connection;
  call->receives = receives;
  int status = front_call(call);
  *window = (pmr_window *)call->result;
  return status;
}

static int on_array(pmr_connection *connection, int receives, const pmr_array *array, pmr_window **window) {
  core_region region;
  int shared = !receives && array && front_find_region(array->data, &region);
  core_call call = {.kind = CORE_WINDOW_CREATE, .in = array, .region = shared ? &region : NULL};
  return create(&call, connection, receives, window);
}

static int on_bytes(pmr_connection *connection, int receives, const void *buffer, size_t bytes, pmr_window **window) {
  int64_t shape = (int64_t)bytes;
  pmr_array array = front_flat_array(buffer, &shape, PMR_BYTES);
  return on_array(connection, receives, &array, window);
}

static int on_own_buffer(pmr_connection *connection, int receives, size_t count, pmr_type type, pmr_window **window) {
  core_call call = {.kind = CORE_WINDOW_ALLOC, .count = count, .element_type = (int)type};
  return create(&call, connection, receives, window);
}

int pmr_send_window(pmr_connection *connection, const void *buffer, size_t bytes, pmr_window **window) {
  return on_bytes(connection, 0, buffer, bytes, window);
}

int pmr_recv_window(pmr_connection *connection, void *buffer, size_t bytes, pmr_window **window) {
  return on_bytes(connection, 1, buffer, bytes, window);
}

int pmr_send_window_array(pmr_connection *connection, const pmr_array *array, pmr_window **window) {
  return on_array(connection, 0, array, window);
}

int pmr_recv_window_array(pmr_connection *connection, const pmr_array *array, pmr_window **window) {
  return on_array(connection, 1, array, window);
}

int pmr_send_window_alloc(pmr_connection *connection, size_t count, pmr_type type, pmr_window **window) {
  return on_own_buffer(connection, 0, count, type, window);
}

int pmr_recv_window_alloc(pmr_connection *connection, size_t count, pmr_type type, pmr_window **window) {
  return on_own_buffer(connection, 1, count, type, window);
}

int pmr_window_buffer(const pmr_window *window, void **buffer, size_t *bytes) {
  core_call call = {.kind = CORE_WINDOW_BUFFER, .handle = (uintptr_t)window};
  int status = front_call(&call);
  if (buffer) *buffer = (void *)call.result;
  if (bytes) *bytes = call.count;
  return status;
}

int pmr_window_received(const pmr_window *window, size_t *bytes) {
  if (!bytes) return front_null(__func__, "bytes");
  core_call call = {.kind = CORE_WINDOW_RECEIVED, .handle = (uintptr_t)window};
  int status = front_call(&call);
  *bytes = call.count;
  return status;
}

int pmr_window_free(pmr_window *window) {
  return front_call(&(core_call){.kind = CORE_WINDOW_FREE, .handle = (uintptr_t)window});
}

/* Out of line, so that the fast path sets no call up. */
__attribute__((noinline)) static int step_slowly(core_call_kind kind, void *handle, int op, size_t bytes, int *done) {
  core_call call = {.kind = kind, .handle = (uintptr_t)handle, .op = op, .count = bytes};
  int status = front_call(&call);
  if (done) *done = call.result != 0;
  return status;
}

static inline int conclude(long outcome, core_call_kind kind, void *handle, int op, size_t bytes, int *done) {
  if (outcome == CORE_DONE || outcome == CORE_NOT_YET) {
    if (done) *done = outcome == CORE_DONE;
    return PMR_SUCCESS;
  }
  return step_slowly(kind, handle, outcome == CORE_STARTED ? CORE_WAIT : op, bytes, done);
}

static inline int step_window(pmr_window *window, int op, size_t bytes, int *done) {
  return conclude(front_try(front_direct.window, window, (uintptr_t)op, bytes), CORE_WINDOW_STEP, window, op, bytes, done);
}

static inline int step_exchange(pmr_exchange *exchange, int op, int *done) {
  long outcome;
  if (!((uintptr_t)exchange & CORE_IS_PERSISTENT)) {
    outcome = front_try((uintptr_t)exchange & CORE_IS_HALO ? front_direct.halo : front_direct.exchange, exchange, (uintptr_t)op, 0);
  } else {
    float_mode mode = float_mode_enter();
    outcome = front_try(front_direct.persistent, exchange, (uintptr_t)op, 0);
    if (!float_mode_is_default(mode)) float_mode_set(mode);
  }
  return conclude(outcome, CORE_EXCHANGE_STEP, exchange, op, 0, done);
}

int pmr_window_init(pmr_window *window) { return step_window(window, CORE_INIT, 0, NULL); }

int pmr_window_post(pmr_window *window) { return step_window(window, CORE_POST, 0, NULL); }

int pmr_window_post_bytes(pmr_window *window, size_t bytes) { return step_window(window, CORE_POST_BYTES, bytes, NULL); }

int pmr_window_test(pmr_window *window, int *done) {
  return done ? step_window(window, CORE_TEST, 0, done) : front_null(__func__, "done");
}

int pmr_window_wait(pmr_window *window) { return step_window(window, CORE_WAIT, 0, NULL); }

int pmr_exchange_create(pmr_window *const *windows, size_t count, pmr_exchange **exchange) {
  if (!exchange) return front_null(__func__, "exchange");
  *exchange = NULL;
  if (!windows && count > 0) return front_null(__func__, "windows");
  if (count > MAX_WINDOWS) return front_fail(PMR_ERR_ARGUMENT, "an exchange of %zu windows is past the limit of %zu", count, MAX_WINDOWS);
  core_call call = {.kind = CORE_EXCHANGE_CREATE, .data = windows, .count = count};
  int status = front_call(&call);
  *exchange = (pmr_exchange *)call.result;
  return status;
}

int pmr_exchange_start(pmr_exchange *exchange) { return step_exchange(exchange, CORE_POST, NULL); }

int pmr_exchange_test(pmr_exchange *exchange, int *done) {
  return done ? step_exchange(exchange, CORE_TEST, done) : front_null(__func__, "done");
}

int pmr_exchange_wait(pmr_exchange *exchange) { return step_exchange(exchange, CORE_WAIT, NULL); }

int pmr_exchange_run(pmr_exchange *exchange) { return step_exchange(exchange, CORE_RUN, NULL); }

int pmr_exchange_free(pmr_exchange *exchange) {
  return front_call(&(core_call){.kind = CORE_EXCHANGE_FREE, .handle = (uintptr_t)exchange});
}
