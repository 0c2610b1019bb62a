/* A job for the tracer, which runs the case that its first argument names. */
#include <pmr.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) == PMR_SUCCESS ? (void)0 : (fprintf(stderr, "%s\n", pmr_error_message()), exit(1)))

static pmr_comm *world;
static int rank;
static char buffer[4096];

static void *talk_to_self(void *tag) {
  char byte = 0;
  MUST(pmr_send(world, &byte, 1, rank, *(int *)tag));
  MUST(pmr_recv(world, &byte, 1, rank, *(int *)tag, NULL));
  return NULL;
}

static void windows(void) {
  pmr_connection *link;
  pmr_window *window;
  MUST(pmr_connect(world, 1 - rank, 0, 0, &link));
  MUST(rank == 0 ? pmr_send_window(link, buffer, 4096, &window) : pmr_recv_window(link, buffer, 4096, &window));
  MUST(rank == 0 ? pmr_window_post_bytes(window, 1000) : pmr_window_post(window));
  MUST(pmr_window_wait(window)); /* the window's wait */
}

/* Its numbers are the reverse of the world's. */
static void reversed(void) {
  pmr_comm *part;
  pmr_heap *heap;
  pmr_request *request;
  void *block;
  MUST(pmr_split(world, 0, -rank, &part));
  if (rank == 0) MUST(pmr_send(part, buffer, 300, 0, 0));
  if (rank == 1) MUST(pmr_irecv(part, buffer, 4096, PMR_ANY_SOURCE, 0, &request));
  if (rank == 1) MUST(pmr_request_wait(request, NULL));
  MUST(pmr_heap_create(part, 1 << 20, &heap));
  MUST(pmr_heap_zeros(heap, 64, 0, &block));
  MUST(pmr_put(heap, block, buffer, 64, rank));
  MUST(pmr_heap_close(heap));
}

static void calls(void) {
  MUST(pmr_barrier(world)); /* the first barrier */
  windows();
  reversed();
  for (int tag = 1; tag <= 3; tag++) {
    pthread_t thread;
    pthread_create(&thread, NULL, talk_to_self, &tag);
    pthread_join(thread, NULL);
  }
  for (int i = 0, found; i < 1000; i++) MUST(pmr_iprobe(world, 1 - rank, 9, &found, NULL));
  if (pmr_send(world, buffer, 1, 7, 0) != PMR_ERR_ARGUMENT) exit(1);
  if (fork() == 0) exit(pmr_barrier(world) != PMR_ERR_FORKED);
  wait(NULL);
  MUST(pmr_set_profiling(0));
  MUST(pmr_set_profiling(0));
  MUST(pmr_broadcast(world, buffer, 1, PMR_BYTES, 0));
  MUST(pmr_set_profiling(1));
  MUST(pmr_barrier(world));
}

static void steps(int count) {
  for (double sum = 0; count > 0; count--) MUST(pmr_allreduce(world, &sum, &sum, 1, PMR_FLOAT64, PMR_SUM));
}

/* The reduction runs inside its call, so "stuck" is printed only once that has begun. */
static int never_return(const void *in, void *inout, size_t count, void *context) {
  (void)in, (void)inout, (void)count, (void)context;
  printf("stuck %d\n", (int)getpid());
  fflush(stdout);
  for (;;) pause();
  return 0;
}

static void stick(void) {
  pmr_array one = {.size = sizeof one, .data = buffer, .type = PMR_INT8};
  MUST(pmr_allreduce_function(world, &one, &one, never_return, NULL)); /* stuck here */
}

int main(int count, char **words) {
  MUST(pmr_init(&world));
  rank = pmr_rank(world);
  if (strcmp(words[1], "calls") == 0) calls();
  if (count > 2) steps(atoi(words[2]));
  if (strcmp(words[1], "stick") == 0) stick();
  MUST(pmr_finalize());
  return 0;
}
