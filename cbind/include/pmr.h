/* pmr: pico message passing. Set a transfer up once, then repeat it.
 *
 * Calls return 0 or a PMR_ERR_* code, and pmr_error_message() gives the cause. Only pmr_abort
 * prints or exits. Threads may use different connections at once; the caller serializes the calls
 * on one connection, and the collectives of one communicator. */
#ifndef PMR_H
#define PMR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header. */
#define PMR_VERSION "0.1.0"

/* A peer with which every transfer completes at once and moves nothing. */
#define PMR_NULL_RANK (-2)
/* For receives and probes. */
#define PMR_ANY_SOURCE (-1)
#define PMR_ANY_TAG (-1)
/* The color of a rank that wants no part of a split. */
#define PMR_NO_COLOR (-1)
/* The most axes that a grid has. */
#define PMR_MAX_AXES 6
/* The greatest alignment of a block in a symmetric heap. */
#define PMR_MAX_ALIGNMENT (2 << 20)

/* A group of ranks. */
typedef struct pmr_comm pmr_comm;
/* A link between two ranks, both ways. */
typedef struct pmr_connection pmr_connection;
/* Memory that is tied to a connection, and sent or received over and over. */
typedef struct pmr_window pmr_window;
/* Transfers that start and end together: a list of windows, a halo or a persistent allreduce. */
typedef struct pmr_exchange pmr_exchange;
/* A tagged send or receive that is under way. */
typedef struct pmr_request pmr_request;
/* Memory that other ranks reach, in which each block lies at the same offset on all ranks. */
typedef struct pmr_heap pmr_heap;
/* A region is a heap that allocates nothing, so every other call takes either. */
typedef pmr_heap pmr_region;

/* What a call returns. */
enum {
  PMR_SUCCESS = 0,
  PMR_ERR_ARGUMENT = 1,    /* a wrong value; nothing was sent */
  PMR_ERR_TYPE = 2,        /* an element type that lacks the operation; nothing was sent */
  PMR_ERR_HANDLE = 3,      /* a null or freed handle */
  PMR_ERR_STATE = 4,       /* calls out of order */
  PMR_ERR_TRUNCATED = 5,   /* a message longer than its receive window */
  PMR_ERR_MISMATCH = 6,    /* ranks disagree on an element type or on a collective */
  PMR_ERR_TIMEOUT = 7,     /* the communicator's timeout passed */
  PMR_ERR_INTERRUPTED = 8, /* a wait hook ended the wait */
  PMR_ERR_PEER_FAILED = 9, /* the awaited rank died, ended, or closed its connection */
  PMR_ERR_REVOKED = 10,    /* the communicator is revoked */
  PMR_ERR_SETTING = 11,    /* a wrong value of a setting, or a misspelt name */
  PMR_ERR_LAUNCH = 12,     /* the job cannot be joined */
  PMR_ERR_FORKED = 13,     /* called in a child forked after init */
  PMR_ERR_SYSTEM = 14,     /* out of memory, descriptors or the like */
  PMR_ERR_CALLBACK = 15    /* a function of the caller's failed */
};

/* The type of an array's elements. */
typedef enum pmr_type {
  PMR_BYTES = 0, /* matches any type; as elements of several bytes, any of the same size and id */
  PMR_BOOL = 1,  /* one byte; any non-zero value is true */
  PMR_INT8 = 2,
  PMR_INT16 = 3,
  PMR_INT32 = 4,
  PMR_INT64 = 5,
  PMR_UINT8 = 6,
  PMR_UINT16 = 7,
  PMR_UINT32 = 8,
  PMR_UINT64 = 9,
  PMR_FLOAT16 = 10,
  PMR_FLOAT32 = 11,
  PMR_FLOAT64 = 12,
  PMR_COMPLEX64 = 13,
  PMR_COMPLEX128 = 14
} pmr_type;

/* How a reduction combines elements. Integers have every operation, and wrap around. Floats have the
 * first four, complex numbers the first two, and bool all but the first two. Logical ones give 0 or 1. */
typedef enum pmr_op {
  PMR_SUM = 0,
  PMR_PROD = 1,
  PMR_MIN = 2,
  PMR_MAX = 3,
  PMR_LAND = 4,
  PMR_LOR = 5,
  PMR_LXOR = 6,
  PMR_BAND = 7,
  PMR_BOR = 8,
  PMR_BXOR = 9
} pmr_op;

/* The order of the bytes in an array's elements. They travel in the host's. */
typedef enum pmr_byte_order {
  PMR_NATIVE_ENDIAN = 0,
  PMR_LITTLE_ENDIAN = 1,
  PMR_BIG_ENDIAN = 2
} pmr_byte_order;

/* An array's elements travel in index order, the last index fastest. The descriptor, its shape
 * and its strides are read during the call and not kept. */
typedef struct pmr_array {
  size_t size;            /* sizeof(pmr_array) */
  void *data;             /* the element whose indices are all 0 */
  int32_t type;           /* a pmr_type */
  int32_t byte_order;     /* a pmr_byte_order */
  size_t element_bytes;   /* for PMR_BYTES, the size of an element; 0 takes the type's own */
  size_t dimensions;      /* 0 for a scalar; at most 64 */
  const int64_t *shape;   /* elements along each dimension */
  const int64_t *strides; /* in bytes, of any sign; NULL for a contiguous array */
  uint32_t element_id;    /* for PMR_BYTES, tells types of one size apart; 0 matches any */
} pmr_array;

/* The job */

/* Joins the job and waits for its other ranks. A second call returns the same world. */
int pmr_init(pmr_comm **world);
/* Delivers what was posted and frees every handle. It is not collective; a later pmr_init works.
 * An exit with status 0 does the same, but too late for a posted buffer on the stack of main. */
int pmr_finalize(void);
/* Ends every rank of the job, with this status and message. Returns only on a bad handle. */
int pmr_abort(pmr_comm *comm, int status, const char *message);
/* The version of the library that was loaded. */
const char *pmr_version(void);

/* This thread's last failure: cause and remedy. Valid until the thread's next failure. */
const char *pmr_error_message(void);
/* After PMR_ERR_PEER_FAILED the ranks that failed, and after a timeout or an interrupt those that
 * were awaited. Stores up to capacity of them, in rising order, and returns their number, up to 256. */
size_t pmr_error_ranks(int *ranks, size_t capacity);
/* 1 if the last failure was a wait's or a test's, and left its window, exchange or requests pending.
 * Their buffers are then the library's until a later wait ends them, or they are freed. Also 1 if
 * it was a pmr_quiet's, a pmr_unlock's or a pmr_heap_barrier's, and left accesses under way. */
int pmr_error_pending(void);

/* Communicators */

/* This rank's number, from 0, and the number of ranks. Both are -1 for a bad handle. */
int pmr_rank(const pmr_comm *comm);
int pmr_size(const pmr_comm *comm);
/* Limits each wait on this communicator. INFINITY, the default, is no limit. */
int pmr_comm_set_timeout(pmr_comm *comm, double seconds);
/* Gives that limit. */
int pmr_comm_get_timeout(const pmr_comm *comm, double *seconds);
/* Frees a communicator with its connections, halos, persistent allreduces, requests, heaps and
 * regions. Communicators that were made from it live on. It is not collective. */
int pmr_comm_free(pmr_comm *comm);

/* Collective. Makes a communicator of the ranks of one color, 0 or more, ordered by key and then by
 * rank. PMR_NO_COLOR gives NULL. A new communicator starts with its parent's timeout, and its
 * messages never meet another's. */
int pmr_split(pmr_comm *comm, int color, int key, pmr_comm **part);
/* The same for the ranks on this host, in their order. */
int pmr_split_host(pmr_comm *comm, pmr_comm **host);

/* Grids: communicators whose ranks have coordinates, in row-major order. Axes count from 0. */

/* Makes a grid, collectively. Ranks keep their numbers. An entry of 0 in dims lets the library choose, as
 * evenly as it can and with the larger ones first. periodic may be NULL, for a grid that is open all round. */
int pmr_cart(pmr_comm *comm, int axes, const int *dims, const int *periodic, pmr_comm **grid);
/* The number of axes; 0 for a communicator that is no grid. */
int pmr_cart_axes(const pmr_comm *grid, int *axes);
/* The number of ranks along each axis. */
int pmr_cart_dims(const pmr_comm *grid, int *dims);
/* Non-zero for each axis that wraps around. */
int pmr_cart_periodic(const pmr_comm *grid, int *periodic);
/* A rank's coordinate on each axis. */
int pmr_cart_coords(const pmr_comm *grid, int rank, int *coords);
/* The rank at coords. It wraps around a periodic axis, and is PMR_NULL_RANK past an open edge. */
int pmr_cart_rank(const pmr_comm *grid, const int *coords, int *rank);
/* The rank that lies shift steps from this one along an axis, by the same rules. */
int pmr_cart_neighbor(const pmr_comm *grid, int axis, int shift, int *rank);

/* Connections */

/* Pairs with the peer's (this rank, recv_id, send_id), and never waits for it. Any int is an id. */
int pmr_connect(pmr_comm *comm, int peer, int send_id, int recv_id, pmr_connection **connection);
/* The name of the provider that carries the connection, valid for the life of the process. */
int pmr_connection_provider(const pmr_connection *connection, const char **name);
/* Frees it, and delivers what was posted. The connection's windows can then only be freed. */
int pmr_connection_free(pmr_connection *connection);

/* Windows */

/* Ties memory to a connection until the window is freed, and never waits for the peer. */
int pmr_send_window(pmr_connection *connection, const void *buffer, size_t bytes, pmr_window **window);
int pmr_recv_window(pmr_connection *connection, void *buffer, size_t bytes, pmr_window **window);
/* The same for an array with a type, strides or a byte order. */
int pmr_send_window_array(pmr_connection *connection, const pmr_array *array, pmr_window **window);
int pmr_recv_window_array(pmr_connection *connection, const pmr_array *array, pmr_window **window);
/* These two make a window on a zeroed buffer of its own, which is freed with the window. */
int pmr_send_window_alloc(pmr_connection *connection, size_t count, pmr_type type, pmr_window **window);
int pmr_recv_window_alloc(pmr_connection *connection, size_t count, pmr_type type, pmr_window **window);
/* The window's first element, and the size of all its elements. */
int pmr_window_buffer(const pmr_window *window, void **buffer, size_t *bytes);

/* Gives a receive buffer to the library, or prepares a send. Receives match in this order. */
int pmr_window_init(pmr_window *window);
/* Starts the transfer, and implies init. Sends match in this order. */
int pmr_window_post(pmr_window *window);
/* Posts a send of the first bytes, a whole number of elements. */
int pmr_window_post_bytes(pmr_window *window, size_t bytes);
/* A wait that does not block. Once it reports done, a wait is allowed but not needed. */
int pmr_window_test(pmr_window *window, int *done);
/* Gives the buffer back. After a timeout or an interrupt the window stays pending. */
int pmr_window_wait(pmr_window *window);
/* The length of the last message that a receive window took. */
int pmr_window_received(const pmr_window *window, size_t *bytes);
/* Returns once nobody can touch the buffer. A posted send is still delivered, and needs no
 * matching receive for that; on a revoked communicator it is dropped. A pending receive is withdrawn,
 * and takes along a message that has begun to arrive. */
int pmr_window_free(pmr_window *window);

/* Exchanges: a list of windows, driven in that order */

/* Makes an exchange of these windows. */
int pmr_exchange_create(pmr_window *const *windows, size_t count, pmr_exchange **exchange);
/* Posts all its windows or, on an error, none. */
int pmr_exchange_start(pmr_exchange *exchange);
/* A wait that does not block. */
int pmr_exchange_test(pmr_exchange *exchange, int *done);
/* Waits for all its transfers, but fails as soon as one peer has. If others are then pending, as
 * pmr_error_pending tells, a further wait goes on with those, and ends with the same failure. */
int pmr_exchange_wait(pmr_exchange *exchange);
/* Starts and waits. */
int pmr_exchange_run(pmr_exchange *exchange);
/* Frees the exchange, and leaves its windows. */
int pmr_exchange_free(pmr_exchange *exchange);

/* Halos: exchanges that fill the outermost layers of arrays from the neighbours in a grid */

/* The shape of a halo. Each pointer is to one value for each axis of the grid. */
typedef struct pmr_halo_options {
  size_t size;          /* sizeof(pmr_halo_options) */
  int64_t width;        /* the ghost layers on each side that lower or upper leaves out */
  const int64_t *lower; /* the ghost layers before the block, or NULL */
  const int64_t *upper; /* those after it, or NULL */
  const int *axes;      /* the arrays' dimensions that are distributed; NULL for their first ones */
  int faces_only;       /* non-zero leaves the ghost cells of edges and corners untouched */
} pmr_halo_options;

/* Makes a halo, which runs as any exchange does.
 * Collective. The arrays include their ghost layers, and may differ in type and shape. NULL options
 * are a width of 1. Ghost cells past an open edge stay untouched. A block that is too thin, or does
 * not fit its neighbour's, gives PMR_ERR_ARGUMENT on every rank. From start to wait the program
 * leaves the ghost cells alone, and does not write the cells that its neighbours get. */
int pmr_halo(pmr_comm *grid, const pmr_array *arrays, size_t count, const pmr_halo_options *options,
             pmr_exchange **halo);
/* As pmr_exchange_start and pmr_exchange_run, but this once on other arrays of the same layouts. */
int pmr_halo_start(pmr_exchange *halo, const pmr_array *arrays, size_t count);
int pmr_halo_run(pmr_exchange *halo, const pmr_array *arrays, size_t count);

/* Collectives. A timeout, an interrupt or a disagreement between ranks revokes the communicator. */

/* Combines the ranks' elements one by one. Every rank gets the same bits. in == out works in place. */
int pmr_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op);
/* The same on two arrays, which have the same type and number of elements. */
int pmr_allreduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op);

/* Sets inout[i] = in[i] op inout[i], where `in` stands for lower ranks than `inout`, and returns 0.
 * The operation must be associative. It is called on the calling thread, on contiguous pieces
 * in native byte order. Another return value fails the allreduce and revokes the communicator. */
typedef int pmr_reduce_function(const void *in, void *inout, size_t count, void *context);
/* An allreduce with such a function. Elements may be PMR_BYTES of up to 16 KiB each, such as structs. */
int pmr_allreduce_function(pmr_comm *comm, const pmr_array *in, const pmr_array *out,
                           pmr_reduce_function *function, void *context);

/* Collective. Each run of the exchange is this allreduce of what `in` then holds. All ranks start
 * it equally often. Others may be under way, and any call may come between start and wait.
 * Those two count among the communicator's collectives, which the caller serializes. */
int pmr_persistent_allreduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op,
                             pmr_exchange **exchange);
int pmr_persistent_allreduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op,
                                   pmr_exchange **exchange);

/* Returns once every rank has called it. */
int pmr_barrier(pmr_comm *comm);

/* The correctly rounded sum of all ranks' PMR_FLOAT32 or PMR_FLOAT64 elements, however many each has. */
int pmr_exact_sum(pmr_comm *comm, const void *in, size_t count, pmr_type type, double *sum);
int pmr_exact_sum_array(pmr_comm *comm, const pmr_array *in, double *sum);

/* In the calls below, in and out may overlap, and what only the root uses may be NULL elsewhere.
 * An array counts by its type and its number of elements, not by its shape; PMR_BYTES matches no
 * other type. A rank that only sends may learn of a failure in a later collective. */

/* Gives every rank the root's elements, in place. */
int pmr_broadcast(pmr_comm *comm, void *buffer, size_t count, pmr_type type, int root);
int pmr_broadcast_array(pmr_comm *comm, const pmr_array *array, int root);

/* As pmr_allreduce, but only the root gets the result. */
int pmr_reduce(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op, int root);
int pmr_reduce_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op, int root);
/* This and the other _with forms take an operation as pmr_allreduce_function does. */
int pmr_reduce_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function,
                    void *context, int root);
/* Combines the ranks up to this one. */
int pmr_scan(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op);
int pmr_scan_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op);
int pmr_scan_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context);
/* Combines the ranks before this one. Rank 0 gets the identity; pmr_exscan_with leaves its out alone. */
int pmr_exscan(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, pmr_op op);
int pmr_exscan_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_op op);
int pmr_exscan_with(pmr_comm *comm, const pmr_array *in, const pmr_array *out, pmr_reduce_function *function, void *context);

/* In place, element by element: the least or greatest of the ranks' values, and the location that
 * came with it, such as a rank or a global index. A NaN wins, and then the lowest location. */
int pmr_minloc(pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type);
int pmr_maxloc(pmr_comm *comm, void *values, int64_t *locations, size_t count, pmr_type type);
int pmr_minloc_array(pmr_comm *comm, const pmr_array *values, const pmr_array *locations);
int pmr_maxloc_array(pmr_comm *comm, const pmr_array *values, const pmr_array *locations);

/* A gather joins the ranks' parts on the root, and an allgather on every rank. A scatter hands out the
 * root's parts, and an alltoall every rank's. count is that of one part, and the parts lie in rank order. */
int pmr_gather(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root);
int pmr_allgather(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type);
int pmr_scatter(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type, int root);
int pmr_alltoall(pmr_comm *comm, const void *in, void *out, size_t count, pmr_type type);
int pmr_gather_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root);
int pmr_allgather_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out);
int pmr_scatter_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, int root);
int pmr_alltoall_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out);

/* The same with unequal parts. counts has the elements of each rank's, which may be 0. */
int pmr_gatherv(pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type, int root);
int pmr_allgatherv(pmr_comm *comm, const void *in, size_t count, void *out, const size_t *counts, pmr_type type);
int pmr_scatterv(pmr_comm *comm, const void *in, const size_t *counts, void *out, size_t count, pmr_type type, int root);
int pmr_alltoallv(pmr_comm *comm, const void *in, const size_t *in_counts, void *out, const size_t *out_counts,
                  pmr_type type);
int pmr_gatherv_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts, int root);
int pmr_allgatherv_array(pmr_comm *comm, const pmr_array *in, const pmr_array *out, const size_t *counts);
int pmr_scatterv_array(pmr_comm *comm, const pmr_array *in, const size_t *counts, const pmr_array *out, int root);
int pmr_alltoallv_array(pmr_comm *comm, const pmr_array *in, const size_t *in_counts, const pmr_array *out,
                        const size_t *out_counts);

/* Tagged messages. A tag is 0 or more. Of two messages from one rank that a receive could match, it
 * gets the earlier. Lengths and types are checked as for windows. Threads may make these calls at once. */

/* Describes a message that was received, found or sent. */
typedef struct pmr_status {
  size_t size;  /* sizeof(pmr_status), set by the caller */
  size_t bytes; /* as sent */
  int32_t source;
  int32_t tag;
  int32_t type;        /* a pmr_type */
  uint32_t element_id; /* as in the sender's pmr_array */
} pmr_status;

/* A send returns once its buffer is free, which may need the matching receive. A status may be NULL.
 * After a timeout or an interrupt a blocking send has copied its message, which is still delivered,
 * and a blocking receive has taken none. */
int pmr_send(pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag);
int pmr_recv(pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_status *status);
int pmr_send_array(pmr_comm *comm, const pmr_array *array, int dest, int tag);
int pmr_recv_array(pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_status *status);
/* These never block. The buffer is the library's until the request ends or is freed. */
int pmr_isend(pmr_comm *comm, const void *buffer, size_t bytes, int dest, int tag, pmr_request **request);
int pmr_irecv(pmr_comm *comm, void *buffer, size_t bytes, int source, int tag, pmr_request **request);
int pmr_isend_array(pmr_comm *comm, const pmr_array *array, int dest, int tag, pmr_request **request);
int pmr_irecv_array(pmr_comm *comm, const pmr_array *array, int source, int tag, pmr_request **request);

/* Describes the message that such a receive would get, and leaves it. pmr_iprobe does not wait; it
 * fails for a rank that has died, but not for one that has ended. */
int pmr_probe(pmr_comm *comm, int source, int tag, pmr_status *status);
int pmr_iprobe(pmr_comm *comm, int source, int tag, int *found, pmr_status *status);

/* Waits for a request, or looks once.
 * A request that ends, well or not, is freed, and a test then reports it done. After a timeout or
 * an interrupt it stays pending. A send's status has its destination as the source. */
int pmr_request_wait(pmr_request *request, pmr_status *status);
int pmr_request_test(pmr_request *request, int *done, pmr_status *status);
/* Waits until one ends, stores its index and sets it to NULL. NULL entries are passed over, but one
 * must be left. If none has ended, as after a timeout, the index is count. No request starves. */
int pmr_wait_any(pmr_request **requests, size_t count, size_t *index, pmr_status *status);
/* Returns once nobody can touch the buffer. A send is still delivered. A receive is withdrawn, and
 * leaves its message to a later one unless it has all of it already. */
int pmr_request_free(pmr_request *request);

/* How often a full pool has paused this rank's sends, and how often this rank has paused a sender. */
int pmr_comm_pauses(const pmr_comm *comm, uint64_t *suffered, uint64_t *imposed);

/* Memory: zeroed, aligned to 64 bytes at least, and mappable by the ranks on this host.
 * It needs no init and outlives finalize. */

/* A buffer from which a rank on this host takes a long message in one copy. pmr_free frees it. */
int pmr_alloc(size_t bytes, void **buffer);
/* Collective over ranks of one host, which all ask for the same size and get the same memory. Writes
 * show after a barrier. Each rank frees its own view with pmr_free, when it likes. */
int pmr_shared_alloc(pmr_comm *host, size_t bytes, void **buffer);
/* Frees either kind. It fails while a pending transfer lies in the buffer. NULL is allowed. */
int pmr_free(void *buffer);

/* Heaps and regions: memory that other ranks reach while its owner takes no part. The calls up to
 * pmr_heap_barrier are collectives of the communicator, and complete this rank's accesses first.
 * If one rank's argument is wrong, the ranks' arguments differ or memory runs out, they fail on
 * every rank, and change nothing. */

/* Makes a symmetric heap. All ranks give the same size. */
int pmr_heap_create(pmr_comm *comm, size_t bytes, pmr_heap **heap);
/* Exposes writable memory, which stays the program's. Its size may differ between ranks, or be 0. */
int pmr_region_create(pmr_comm *comm, void *memory, size_t bytes, pmr_region **region);
/* Returns once nobody can touch the memory. A heap's blocks go with it. Even if the wait for the
 * other ranks fails, the handle is freed. */
int pmr_heap_close(pmr_heap *heap);

/* A block lies at the same offset on every rank. alignment is a power of two, or 0 for 64, which is
 * also the least. A heap without room gives PMR_ERR_SYSTEM. Both return once all ranks have the
 * block, and pmr_heap_zeros once all have zeroed it. */
int pmr_heap_alloc(pmr_heap *heap, size_t bytes, size_t alignment, void **block);
int pmr_heap_zeros(pmr_heap *heap, size_t bytes, size_t alignment, void **block);
/* Keeps the block's alignment and its leading bytes, and may move it. *block may be NULL. */
int pmr_heap_realloc(pmr_heap *heap, size_t bytes, void **block);
/* Frees a block. NULL is allowed, if all ranks give it. */
int pmr_heap_free(pmr_heap *heap, void *block);
/* pmr_quiet, and then pmr_barrier. */
int pmr_heap_barrier(pmr_heap *heap);

/* The bytes that a rank exposes. */
int pmr_heap_size(const pmr_heap *heap, int rank, size_t *bytes);
/* The bytes in blocks, as the allocator rounds them, and the largest block that would still fit.
 * Either pointer may be NULL. */
int pmr_heap_used(const pmr_heap *heap, size_t *used, size_t *largest);
/* The names of a heap's allocator, and of the provider that reaches a rank. Both are valid for the
 * life of the process. */
int pmr_heap_allocator(const pmr_heap *heap, const char **name);
int pmr_heap_provider(const pmr_heap *heap, int rank, const char **name);

/* A place is an address in this rank's heap or region, and names the same offset on any rank. This
 * call gives the place of an offset, which in a region may lie past this rank's own part. */
int pmr_heap_place(const pmr_heap *heap, size_t offset, void **place);
/* Where this rank can load and store a rank's place, until the heap is closed; or NULL. */
int pmr_heap_pointer(const pmr_heap *heap, const void *place, int rank, void **pointer);

/* One-sided calls. Threads may make them at once. An access that leaves the target's heap or region
 * gives PMR_ERR_ARGUMENT and moves nothing. One to PMR_NULL_RANK does nothing. A failure that shows
 * after its call has returned is reported by the next pmr_quiet. An access to a rank that is known
 * to be dead gives PMR_ERR_PEER_FAILED, and those between the others go on. */

/* A put writes a rank's place, and a get reads it.
 * A put returns once data is free, and a get once buffer is filled. After a timeout or an interrupt,
 * both have let go of this rank's memory, and may have moved any part. */
int pmr_put(pmr_heap *heap, void *place, const void *data, size_t bytes, int rank);
int pmr_get(pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank);
/* These two do not wait for the transfer. They may keep data and buffer until the heap is closed, or
 * a pmr_quiet succeeds, or one fails and pmr_error_pending gives 0. */
int pmr_iput(pmr_heap *heap, void *place, const void *data, size_t bytes, int rank);
int pmr_iget(pmr_heap *heap, void *buffer, const void *place, size_t bytes, int rank);
/* The same on arrays of any strides, which have the same type and number of elements. */
int pmr_put_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank);
int pmr_get_array(pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank);
int pmr_iput_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, int rank);
int pmr_iget_array(pmr_heap *heap, const pmr_array *buffer, const pmr_array *place, int rank);

/* A put, and then an atomic update of the place `signal`. Who sees that update also sees the data. */
typedef enum pmr_signal_op { PMR_SIGNAL_SET = 0, PMR_SIGNAL_ADD = 1 } pmr_signal_op;
int pmr_put_signal(pmr_heap *heap, void *place, const void *data, size_t bytes, uint64_t *signal, uint64_t value,
                   pmr_signal_op op, int rank);
int pmr_put_signal_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, uint64_t *signal,
                         uint64_t value, pmr_signal_op op, int rank);

/* Sets place[i] = place[i] op data[i], and returns as a put does. Each element is aligned to its size
 * and updated atomically; PMR_COMPLEX128 has only PMR_SUM, and counts as two PMR_FLOAT64. */
int pmr_accumulate(pmr_heap *heap, void *place, const void *data, size_t count, pmr_type type, pmr_op op, int rank);
int pmr_accumulate_array(pmr_heap *heap, const pmr_array *place, const pmr_array *data, pmr_op op, int rank);

/* Atomics on an aligned integer or float of 32 or 64 bits; the bitwise ones take integers alone.
 * They are atomic against each other and against accumulates, from whichever rank. `old` gets the
 * value from before. If it is NULL, the call returns as a put does. */
int pmr_fetch(pmr_heap *heap, const void *place, void *old, pmr_type type, int rank);
int pmr_set(pmr_heap *heap, void *place, const void *value, pmr_type type, int rank);
int pmr_add(pmr_heap *heap, void *place, const void *value, pmr_type type, int rank);
int pmr_swap(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank);
int pmr_fetch_add(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank);
int pmr_fetch_and(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank);
int pmr_fetch_or(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank);
int pmr_fetch_xor(pmr_heap *heap, void *place, const void *value, void *old, pmr_type type, int rank);
/* Stores value if the place has the bits of expected. */
int pmr_compare_swap(pmr_heap *heap, void *place, const void *expected, const void *value, void *old, pmr_type type,
                     int rank);

/* These two cover every heap and region of the communicator, and all this rank's threads. A fence
 * has each rank see the puts, accumulates and atomics from before it ahead of those after it. A quiet
 * waits until all earlier accesses are complete; after a timeout or an interrupt it can be repeated. */
int pmr_fence(pmr_heap *heap);
int pmr_quiet(pmr_heap *heap);

/* How a wait compares a word with its value: ==, !=, >, >=, < or <=. */
typedef enum pmr_comparison { PMR_EQ = 0, PMR_NE = 1, PMR_GT = 2, PMR_GE = 3, PMR_LT = 4, PMR_LE = 5 } pmr_comparison;

/* Waits until this rank's own place, an aligned integer, PMR_FLOAT32 or PMR_FLOAT64, compares so
 * with value. `seen` gets what it then held, and may be NULL. pmr_test_until looks only once. */
int pmr_wait_until(pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, void *seen,
                   pmr_type type);
int pmr_test_until(pmr_heap *heap, const void *place, pmr_comparison comparison, const void *value, int *done,
                   pmr_type type);
/* The same for any of count adjoining places. There is one value for all, or one for each. skip, unless
 * NULL, is non-zero for the places to leave out. The index is count if none is left or, in a test, holds. */
int pmr_wait_until_any(pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison,
                       const void *values, size_t value_count, size_t *index, pmr_type type);
int pmr_test_until_any(pmr_heap *heap, const void *places, size_t count, const int *skip, pmr_comparison comparison,
                       const void *values, size_t value_count, size_t *index, pmr_type type);

/* A lock is an aligned word on one rank, which starts as 0 and is changed by these calls alone. Ranks,
 * and a rank's threads, get it in the order of asking. pmr_unlock does a pmr_quiet first. A call that
 * fails has not taken the lock. If the turn is with a rank that has died or ended, those who ask get
 * PMR_ERR_PEER_FAILED, and the first of them to ask again takes the lock over. */
int pmr_lock(pmr_heap *heap, uint64_t *place, int rank);
int pmr_try_lock(pmr_heap *heap, uint64_t *place, int *locked, int rank);
int pmr_unlock(pmr_heap *heap, uint64_t *place, int rank);

/* Failures. A call that depends on a dead rank gives PMR_ERR_PEER_FAILED, and `pmr run --survive`
 * lets the others go on. These calls work on a revoked communicator too. */

/* Ends the pending and later calls on the communicator, on every rank, with PMR_ERR_REVOKED. It is
 * not collective, and does not wait. */
int pmr_revoke(pmr_comm *comm);
/* Whether this rank knows of a revocation. */
int pmr_revoked(const pmr_comm *comm, int *revoked);

/* These two are collective over the ranks that are left, and give them all the same result even if
 * more die meanwhile. A dead rank is no error. After a timeout or an interrupt, the same call goes on. */

/* Sets flags to the bitwise and of the ranks' flags. A rank that has died may count or not. Every
 * dead rank that does not count is then in pmr_failed. */
int pmr_agree(pmr_comm *comm, int *flags);
/* A new communicator of the ranks that are left, in their old order. It is no grid. One that dies
 * during the call may be in it, and a further shrink leaves that out. */
int pmr_shrink(pmr_comm *comm, pmr_comm **survivors);

/* Stores up to capacity of the ranks that this one knows to be dead, in rising order, and their number. */
int pmr_failed(const pmr_comm *comm, int *ranks, size_t capacity, size_t *count);
/* A wait that any rank could end, such as a receive from any source or pmr_wait_until, fails while a
 * death is not acknowledged; a request then stays pending. This acknowledges the ranks that are known
 * to be dead, and lists them as pmr_failed does. count may be NULL. */
int pmr_acknowledge(pmr_comm *comm, int *ranks, size_t capacity, size_t *count);

/* Tools */

/* Turns profiles and traces off or on for this rank; they start on. Other tools may heed it too.
 * Without a tool it does nothing. It needs no init. */
int pmr_set_profiling(int on);

/* For language bindings */

/* Sets this thread's last failure, and returns the code. */
int pmr_set_error(int code, const char *message);

/* The file in which a rank's heap lies, for mappings that must outlive the heap. The descriptor is
 * closed with the heap. It is -1 for a region, or a rank that shares no memory with this one. */
int pmr_heap_file(const pmr_heap *heap, int rank, int *descriptor, size_t *offset);

/* As pmr_abort, but the job ends with status 0 and without a message. */
int pmr_end_job(pmr_comm *comm);

/* Until the communicator is freed, the death of one of its ranks aborts the job, whatever this rank is
 * doing then. The message names the dead rank, and ends with reason. No stream is flushed. */
int pmr_abort_on_death(pmr_comm *comm, const char *reason);

/* A communicator of count ranks, from first on and stride apart. Only they make the call, equally
 * often, and it waits for nobody. */
int pmr_comm_subset(pmr_comm *comm, int first, int stride, int count, pmr_comm **part);

/* Hooks around every call that leaves the fast path, on the calling thread. */
typedef struct pmr_wait_hooks {
  size_t size;                     /* sizeof(pmr_wait_hooks) */
  void *(*begin)(void);            /* the call may block; returns a token for the other two */
  int (*interrupted)(void *token); /* asked at least every 50 ms; non-zero ends the wait */
  void (*end)(void *token);
} pmr_wait_hooks;

/* Copies the hooks, for the whole process; NULL removes them. Call it before other threads use pmr. */
int pmr_set_wait_hooks(const pmr_wait_hooks *hooks);

/* Another library's communicator, as pmr_mpi.h describes MPI's. Its messages must not meet the
 * program's own. The functions that return int return 0 on success. The mpi provider carries its
 * data through them: at thread level 3 from any thread, pmr's own too, and below that one at a
 * time, inside the program's calls. */
typedef struct pmr_host_callbacks {
  size_t size; /* sizeof(pmr_host_callbacks) */
  void *context;
  int32_t rank;
  int32_t ranks;
  int32_t thread_level; /* 0 single, 1 funneled, 2 serialized, 3 multiple */
  int32_t reserved;     /* 0, or PMR_CALLBACKS_LINGER */
  /* A message has under 2^31 bytes, and a tag from 0 to 32767. */
  int (*isend)(void *context, const void *buffer, size_t bytes, int peer, int tag, void **request);
  int (*irecv)(void *context, void *buffer, size_t bytes, int peer, int tag, void **request);
  /* When the request is done: frees it, and for a receive stores the length. */
  int (*test)(void *context, void *request, int *done, size_t *bytes);
  /* Withdraws a receive and frees its request. */
  int (*cancel)(void *context, void *request);
  void (*abort)(void *context, int status);
  /* The last call, made once: when the communicator is freed, or could not be made. With
   * PMR_CALLBACKS_LINGER it may come later, once none of pmr's messages is left in the host. */
  void (*release)(void *context);
} pmr_host_callbacks;

/* Collective over the host's communicator, and needs no pmr_init. Copies the callbacks. */
int pmr_comm_from_callbacks(const pmr_host_callbacks *callbacks, pmr_comm **comm);

/* A promise that every rank calls pmr_finalize_callbacks before its host ends. */
#define PMR_CALLBACKS_LINGER 1

/* Frees the communicators whose data goes through callbacks, and waits until their other ranks
 * have freed them too. Their callbacks are then released. It also frees all that pmr_pairs.h made. */
int pmr_finalize_callbacks(void);

#ifdef __cplusplus
}
#endif

#ifdef PMR_COMPAT
#include "pmr_compat.h"
#endif

#endif
