/* The public calls. Each enters the first tool that wraps it, or else the library. */
#include "chain.h"

pmr_tool_link chain_heads[PMR_CALL_COUNT];
__thread const chain_caller *chain_current;

#define WITHOUT_COMMA(nothing, ...) __VA_ARGS__

/* These may be a program's first. */
#define LOADS_TOOLS(call) \
  (call == PMR_CALL_init || call == PMR_CALL_comm_from_callbacks || call == PMR_CALL_pair_connect || call == PMR_CALL_set_profiling)

/* The library may call the program back, as for a reduction, and tools see the calls made there. */
#define DEFINE_END(name, parameters, arguments)                          \
  __attribute__((visibility("hidden"))) __typeof__(pmr_##name) bare_##name; \
  static int end_##name(pmr_tool *no_tool PMR_SPREAD parameters) {       \
    (void)no_tool;                                                       \
    const chain_caller *caller = chain_current;                          \
    chain_current = NULL;                                                \
    int code = bare_##name(WITHOUT_COMMA arguments);                     \
    chain_current = caller;                                              \
    return code;                                                         \
  }
PMR_CALLS(DEFINE_END)

#define LINK_END(name, parameters, arguments) {(pmr_any_wrapper *)end_##name, NULL},
const pmr_tool_link chain_ends[PMR_CALL_COUNT] = {PMR_CALLS(LINK_END)};

/* An exit empties the heads, perhaps between another thread's two looks at one. */
#define DEFINE_CALL(name, parameters, arguments)                                                    \
  __attribute__((noinline)) static int chained_##name(WITHOUT_COMMA parameters) {                   \
    pmr_tool_link *head = &chain_heads[PMR_CALL_##name];                                            \
    pmr_##name##_wrapper *wrapper = (pmr_##name##_wrapper *)__atomic_load_n(&head->wrapper, __ATOMIC_ACQUIRE); \
    if (chain_current || !wrapper) return bare_##name(WITHOUT_COMMA arguments);                     \
    chain_caller caller = {(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()}; \
    chain_current = &caller;                                                                        \
    int code = wrapper(head->tool PMR_SPREAD arguments);                                            \
    chain_current = NULL;                                                                           \
    return code;                                                                                    \
  }                                                                                                 \
  int pmr_##name(WITHOUT_COMMA parameters) {                                                        \
    if (LOADS_TOOLS(PMR_CALL_##name)) chain_load();                                                 \
    if (__builtin_expect(chain_heads[PMR_CALL_##name].wrapper != NULL, 0))                          \
      return chained_##name(WITHOUT_COMMA arguments);                                               \
    return bare_##name(WITHOUT_COMMA arguments);                                                    \
  }
PMR_CALLS(DEFINE_CALL)

const char *pmr_call_name(pmr_call call) {
#define SPELL(name, parameters, arguments) "pmr_" #name,
  static const char *const names[] = {PMR_CALLS(SPELL)};
  return (unsigned)call < PMR_CALL_COUNT ? names[call] : NULL;
}
