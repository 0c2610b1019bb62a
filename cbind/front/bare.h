/* The public name of a call in pmr_calls.h belongs to chain.c. In a file that includes this, the
 * name stands for the library's own function at the end of the chain, whose symbol is bare_NAME. */
#ifndef PMR_BARE_H
#define PMR_BARE_H

#include "front.h"
#include "pmr_calls.h"
#include "pmr_pairs.h"

#define RENAME(name, parameters, arguments) extern __typeof__(pmr_##name) pmr_##name __asm__("bare_" #name);
PMR_CALLS(RENAME)
#undef RENAME

#endif
