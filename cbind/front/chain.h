/* The chain of tools, between the public calls and the library. */
#ifndef PMR_CHAIN_H
#define PMR_CHAIN_H

#include "pmr_tool.h"

#pragma GCC visibility push(hidden)

/* By call: the first tool that wraps it, if any; and the link that leads into the library. */
extern pmr_tool_link chain_heads[PMR_CALL_COUNT];
extern const pmr_tool_link chain_ends[PMR_CALL_COUNT];

/* Where a call entered the chain. */
typedef struct chain_caller {
  uintptr_t return_address;
  uintptr_t stack; /* the caller's stack pointer at the call */
} chain_caller;

/* Set while this thread runs a tool's code, whose own calls go straight to the library. */
extern __thread const chain_caller *chain_current __attribute__((tls_model("initial-exec")));

/* Starts the tools of PMR_TOOLS, unless that has happened. chain_status then tells the same thread how it went. */
void chain_load(void);
int chain_status(void);

#pragma GCC visibility pop

#endif
