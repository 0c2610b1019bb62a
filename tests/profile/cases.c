/* Jobs of two ranks, by the name of a case. A comment "site: NAME" names its line for the tests. */
#include <malloc.h>
#include <pmr.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call)                                                             \
  do {                                                                       \
    if (call) {                                                              \
      fprintf(stderr, "line %d: %s\n", __LINE__, pmr_error_message()); \
      exit(1);                                                               \
    }                                                                        \
  } while (0)

static pmr_comm *world;
static int rank, other;
static char out[1 << 16], in[1 << 16];

static void windows(void) {
  pmr_comm *reversed; /* the profile must still give the ranks of the world */
  pmr_connection *link;
  pmr_window *send, *receive;
  pmr_exchange *both;
  OK(pmr_split(world, 0, -rank, &reversed));
  OK(pmr_connect(reversed, rank, 0, 0, &link));
  OK(pmr_send_window(link, out, sizeof out, &send));   /* site: send window */
  OK(pmr_recv_window(link, in, sizeof in, &receive));  /* site: recv window */
  for (int round = 0; round < 5; round++) {
    OK(pmr_window_init(receive));
    OK(pmr_window_post_bytes(send, 40000)); /* site: post */
    OK(pmr_window_post(receive));
    OK(pmr_window_wait(receive)); /* site: wait */
    for (int done = 0; !done;) OK(pmr_window_test(send, &done));
    OK(pmr_window_wait(send));
  }
  OK(pmr_exchange_create((pmr_window *[]){send, receive}, 2, &both)); /* site: exchange */
  for (int round = 0; round < 3; round++) OK(pmr_exchange_run(both)); /* site: run */
}

static int add_after_a_call(const void *from, void *to, size_t count, void *context) {
  for (size_t i = 0; i < count; i++) ((double *)to)[i] += ((const double *)from)[i];
  return pmr_send(world, context, 0, PMR_NULL_RANK, 0); /* site: nested */
}

static void bytes(void) {
  double x[6] = {0}, y[6];
  pmr_array array = {.size = sizeof array, .data = x, .type = PMR_FLOAT64, .dimensions = 2, .shape = (int64_t[]){2, 3}};
  pmr_request *request;
  pmr_exchange *sum;
  pmr_heap *heap;
  void *block;
  OK(pmr_allreduce(world, x, y, 5, PMR_FLOAT64, PMR_SUM));                        /* bytes: 40 */
  OK(pmr_allreduce_function(world, &array, &array, add_after_a_call, NULL));      /* bytes: 48 */
  OK(pmr_broadcast(world, x, 3, PMR_INT16, 0));                                   /* bytes: 6 */
  OK(pmr_alltoall(world, x, y, 3, PMR_INT32));                                    /* bytes: 24 */
  OK(pmr_alltoallv(world, x, (size_t[]){2, 2}, y, (size_t[]){2, 2}, PMR_INT64));  /* bytes: 32 */
  OK(pmr_irecv(world, in, sizeof in, other, 1, &request));                        /* bytes: 0 */
  OK(pmr_send(world, out, 11, other, 1));                                         /* bytes: 11 */
  OK(pmr_request_wait(request, NULL));                                            /* bytes: 11 */
  OK(pmr_send(world, out, 12, other, 2));                                         /* bytes: 12 */
  OK(pmr_recv(world, in, sizeof in, PMR_ANY_SOURCE, 2, NULL));                    /* bytes: 12 */
  OK(pmr_send(world, out, 13, PMR_NULL_RANK, 0));                                 /* bytes: 0 */
  OK(pmr_send(world, out, 14, 99, 0) != PMR_ERR_ARGUMENT);                        /* bytes: 0 */
  OK(pmr_window_wait(NULL) != PMR_ERR_HANDLE);                                    /* bytes: 0 */
  OK(pmr_persistent_allreduce(world, x, y, 2, PMR_FLOAT64, PMR_SUM, &sum));       /* bytes: 0 */
  OK(pmr_exchange_run(sum));                                                      /* bytes: 16 */
  OK(pmr_heap_create(world, 1 << 16, &heap));                                     /* bytes: 0 */
  OK(pmr_heap_zeros(heap, 4096, 0, &block));                                      /* bytes: 0 */
  OK(pmr_put(heap, block, out, 100, other));                                      /* bytes: 100 */
  OK(pmr_fetch_add(heap, (char *)block + 128, x, y, PMR_INT64, other));           /* bytes: 8 */
  OK(pmr_heap_barrier(heap));                                                     /* bytes: 0 */
}

/* Only what is sent while profiling is on counts: 1000 and 300 bytes from rank 0, and 20 from rank 1. */
static void traffic(void) {
  pmr_heap *heap;
  void *block;
  pmr_set_profiling(0);
  OK(pmr_heap_create(world, 1 << 16, &heap));
  OK(pmr_heap_zeros(heap, 4096, 0, &block));
  pmr_set_profiling(1);
  if (rank == 0) {
    OK(pmr_send(world, out, 1000, 1, 0));
    OK(pmr_put(heap, block, out, 300, 1));
    OK(pmr_get(heap, in, block, 20, 1));
    OK(pmr_quiet(heap));
  } else {
    OK(pmr_recv(world, in, sizeof in, 0, 0, NULL));
  }
  pmr_set_profiling(0);
  OK(pmr_heap_barrier(heap));
}

/* The last message can be taken only once all those before it have filled the pool. */
static void flood(void) {
  enum { MESSAGES = 512, BYTES = 8192 };
  pmr_request *requests[MESSAGES + 1];
  if (rank == 0) {
    for (int i = 0; i <= MESSAGES; i++) OK(pmr_isend(world, out, BYTES, 1, i == MESSAGES, &requests[i]));
    for (int i = 0; i <= MESSAGES; i++) OK(pmr_request_wait(requests[i], NULL));
  } else {
    for (int i = 0; i <= MESSAGES; i++) OK(pmr_recv(world, in, BYTES, 0, i == 0, NULL));
  }
  uint64_t suffered, imposed;
  OK(pmr_barrier(world));
  OK(pmr_comm_pauses(world, &suffered, &imposed));
  printf("%d %llu %llu\n", rank, (unsigned long long)suffered, (unsigned long long)imposed);
}

static void *send_often(void *unused) {
  pmr_connection *link;
  pmr_window *window;
  OK(pmr_connect(world, PMR_NULL_RANK, 0, 0, &link));
  for (int made = 0; made < 20; made++) {
    OK(pmr_send_window(link, out, 8, &window)); /* site: thread's window */
    for (int round = 0; round < 100; round++) {
      OK(pmr_window_post(window)); /* site: thread's post */
      OK(pmr_window_wait(window));
    }
    OK(pmr_window_free(window));
  }
  return unused;
}

static void threads(void) {
  pthread_t all[4];
  for (int wave = 0; wave < 3; wave++) {
    for (int i = 0; i < 4; i++) OK(pthread_create(&all[i], NULL, send_often, NULL));
    for (int i = 0; i < 4; i++) OK(pthread_join(all[i], NULL));
  }
}

static void *call_once(void *unused) {
  OK(pmr_send(world, out, 0, PMR_NULL_RANK, 0));
  return unused;
}

/* Windows are freed by themselves and with their communicator, and threads come and go. */
static void make_and_free(int rounds) {
  for (int round = 0; round < rounds; round++) {
    pmr_comm *alone;
    pmr_connection *link;
    pmr_window *windows[2];
    pmr_exchange *exchange;
    pthread_t thread;
    OK(pmr_comm_subset(world, rank, 1, 1, &alone));
    OK(pmr_connect(alone, PMR_NULL_RANK, 0, 0, &link));
    for (int i = 0; i < 2; i++) OK(pmr_send_window(link, out, (size_t)round + 1, &windows[i]));
    OK(pmr_exchange_create(windows, 2, &exchange));
    OK(pmr_exchange_run(exchange));
    OK(pmr_exchange_free(exchange));
    OK(pmr_window_free(windows[0]));
    OK(pmr_comm_free(alone));
    if (round % 10 == 0) OK(pthread_create(&thread, NULL, call_once, NULL) || pthread_join(thread, NULL));
  }
}

/* Prints the bytes of malloc's that are in use, and how far the record is filled. */
static void print_memory(void) {
  char line[512];
  const uint64_t *header = NULL;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (!header && fgets(line, sizeof line, maps))
    if (strstr(line, "pmr-records")) header = (const uint64_t *)strtoull(line, NULL, 16);
  fclose(maps);
  struct mallinfo2 heap = mallinfo2();
  if (rank == 0) printf("%zu %llu\n", heap.uordblks + heap.hblkhd, (unsigned long long)header[2]);
}

static void churn(void) {
  for (int half = 0; half < 2; half++) {
    make_and_free(half ? 1000 : 100);
    print_memory();
  }
}

/* Rank 0 waits for ever, and rank 1 computes for ever. */
static void stuck(void) {
  for (int round = 0; round < 7; round++) OK(pmr_barrier(world)); /* site: before */
  printf("%d %d\n", rank, (int)getpid());
  if (rank == 0) pmr_recv(world, in, 1, 1, 0, NULL); /* site: stuck */
  for (;;) pause();
}

static void deaf(void) {
  signal(SIGTERM, SIG_IGN);
  stuck();
}

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {{"windows", windows}, {"bytes", bytes}, {"traffic", traffic}, {"flood", flood},
               {"threads", threads}, {"churn", churn}, {"stuck", stuck},     {"deaf", deaf}};
  OK(pmr_init(&world));
  rank = pmr_rank(world);
  other = 1 - rank;
  for (int word = 1; word < count; word++)
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
      if (strcmp(words[word], cases[i].name) == 0) cases[i].run();
  return 0;
}
