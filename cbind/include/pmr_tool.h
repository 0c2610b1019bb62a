/* Tools: shared objects that PMR_TOOLS chains between a program and the library, the first outermost.
 *
 * For each NAME in pmr_calls.h this header declares:
 *   PMR_CALL_NAME                     the call's number
 *   pmr_NAME_wrapper                  the type int (pmr_tool *tool, pmr_NAME's parameters...)
 *   pmr_wrap_NAME(tool, wrapper)      registers a wrapper, during start
 *   pmr_next_NAME(tool, arguments...) makes the call through the tools after this one
 *
 * A wrapper runs on the calling thread, and threads may be in it at once. It sees the arguments
 * before the library has checked them. If it calls pmr_NAME itself, no tool sees that. */
#ifndef PMR_TOOL_H
#define PMR_TOOL_H

#include "pmr.h"
#include "pmr_calls.h"
#include "pmr_pairs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It changes only if older tools can no longer work. */
#define PMR_TOOL_VERSION 1
/* The most entries in PMR_TOOLS. */
#define PMR_MAX_TOOLS 64
/* The most call sites that a process tells apart. */
#define PMR_MAX_SITES 16384

/* The calls' numbers: a PMR_CALL_NAME for each, and then how many there are. */
typedef enum pmr_call {
#define PMR_NUMBER_CALL(name, parameters, arguments) PMR_CALL_##name,
  PMR_CALLS(PMR_NUMBER_CALL)
#undef PMR_NUMBER_CALL
  PMR_CALL_COUNT
} pmr_call;

typedef struct pmr_tool pmr_tool;
/* A wrapper of any call, to be cast back to its own type. */
typedef void pmr_any_wrapper(void);

/* Where a call goes next. */
typedef struct pmr_tool_link {
  pmr_any_wrapper *wrapper;
  pmr_tool *tool;
} pmr_tool_link;

/* One entry of PMR_TOOLS. A file that is listed twice gives two, which share its static variables. */
struct pmr_tool {
  size_t size;               /* sizeof(pmr_tool) */
  void *context;             /* the tool's own; NULL until it sets it */
  const pmr_tool_link *next; /* by pmr_call, for pmr_next_NAME; filled once all tools have started */
  const char *name;          /* as listed */
  int32_t position;          /* 0 is the outermost */
};

/* What a tool exports, as pmr_this_tool. */
typedef struct pmr_tool_description {
  size_t size;     /* sizeof(pmr_tool_description) */
  int32_t version; /* PMR_TOOL_VERSION */
  int32_t calls;   /* PMR_CALL_COUNT; a library that has fewer refuses the tool */
  /* Called once for each entry, before the process first joins a job. A code other than 0, such as
   * pmr_set_error gives, fails that init. */
  int (*start)(pmr_tool *tool);
  /* Called at exit, after the implied finalize, or when a later tool fails to start. It may be NULL.
   * Other threads may still be in a wrapper. A rank that aborts or is killed does not call it. */
  void (*stop)(pmr_tool *tool);
} pmr_tool_description;

/* Makes a shared object a tool: PMR_TOOL(start, stop); */
#define PMR_TOOL(start, stop) \
  const pmr_tool_description pmr_this_tool = {sizeof(pmr_tool_description), PMR_TOOL_VERSION, PMR_CALL_COUNT, start, stop}
extern __attribute__((visibility("default"))) const pmr_tool_description pmr_this_tool;

/* Use pmr_wrap_NAME, which checks the wrapper's type. After start it gives PMR_ERR_STATE. */
int pmr_tool_wrap(pmr_tool *tool, pmr_call call, pmr_any_wrapper *wrapper);

/* Such as "pmr_barrier", or NULL for a number that is no call. */
const char *pmr_call_name(pmr_call call);

/* A place in the program from which pmr is called. It is valid for the life of the process. */
typedef struct pmr_site {
  size_t size;          /* sizeof(pmr_site) */
  uint32_t number;      /* counts up from 1, below PMR_MAX_SITES; site 0 stands for all unknown ones */
  int32_t line;         /* these three are known for Python, and are otherwise 0 and NULL */
  const char *file;
  const char *function;
  const char *object;   /* the executable or shared object that holds a compiled call, or NULL */
  uintptr_t address;    /* within the call instruction, as `addr2line -e object` takes it */
} pmr_site;

/* In a wrapper, where the program made the call: pmr's own modules and layers are passed over. */
const pmr_site *pmr_tool_site(void);

/* For the binding of an interpreted language. For calls from the shared object that holds it, the
 * finder gives the site, or NULL if it knows none. pmr_site_named gives one site for equal arguments. */
void pmr_set_site_finder(const pmr_site *(*finder)(void));
const pmr_site *pmr_site_named(const char *file, int line, const char *function);

/* This process's rank among all that were started with it, or -1 before it has begun to join a job. */
int pmr_tool_world_rank(void);
/* The number of those, or 0 before then and under a launcher that does not tell it. */
int pmr_tool_world_size(void);

/* The world rank of a communicator's or a heap's rank, or -1 if there is no such handle or rank. */
int pmr_tool_rank_in_world(const void *handle, int rank);

/* What this process has sent to one rank by one provider, in all communicators, freed ones too. */
typedef struct pmr_traffic {
  int peer;                 /* its world rank */
  const char *provider;     /* valid for the life of the process */
  uint64_t messages, bytes; /* a one-sided access is a message, and so is each piece that a collective sends */
  uint64_t fetched_bytes;   /* that gets have brought from the peer */
  uint64_t pauses_suffered; /* how often the peer's full pool has paused this rank's sends */
  uint64_t pauses_imposed;  /* and this rank's the peer's */
} pmr_traffic;

/* Sets count to the number of entries, and fills up to capacity of them, sorted by peer. The counts only grow.
 * In a process with no tool, accesses to mapped memory count from the first such call on.
 * Any thread may call it, also before init and after finalize, but no signal handler. It takes microseconds.
 * entry_size is sizeof(pmr_traffic), so that the struct can grow; a field that the library lacks becomes 0. */
int pmr_tool_traffic(pmr_traffic *entries, size_t entry_size, size_t capacity, size_t *count);

/* A window. What the two pointers lead to can be read, without a call, until the window is freed. */
typedef struct pmr_window_view {
  const pmr_comm *comm;
  int peer; /* its world rank, or PMR_NULL_RANK */
  size_t bytes;
  const size_t *received;     /* as pmr_window_received gives it; NULL for a send */
  const uint64_t *copy_ticks; /* the time of its copies so far: by the cycle counter on x86-64, else in nanoseconds */
} pmr_window_view;

/* Has the copies of a window, or of an exchange's or a halo's windows, timed from now on. Fills up to capacity
 * views, and returns how many there are: 0 for any other handle. What a halo copies within its rank has a view too.
 * view_size is sizeof(pmr_window_view), as for pmr_tool_traffic. */
size_t pmr_tool_watch(const void *handle, pmr_window_view *views, size_t view_size, size_t capacity);

#define PMR_DECLARE_CALL(name, parameters, arguments)                                   \
  typedef int pmr_##name##_wrapper(pmr_tool *tool PMR_SPREAD parameters);               \
  static inline int pmr_wrap_##name(pmr_tool *tool, pmr_##name##_wrapper *wrapper) {    \
    return pmr_tool_wrap(tool, PMR_CALL_##name, (pmr_any_wrapper *)wrapper);            \
  }                                                                                     \
  static inline int pmr_next_##name(pmr_tool *tool PMR_SPREAD parameters) {             \
    const pmr_tool_link *pmr_link = &tool->next[PMR_CALL_##name];                       \
    return ((pmr_##name##_wrapper *)pmr_link->wrapper)(pmr_link->tool PMR_SPREAD arguments); \
  }
PMR_CALLS(PMR_DECLARE_CALL)
#undef PMR_DECLARE_CALL

#ifdef __cplusplus
}
#endif

#endif
