/* Wrappers for every call, for a tool that only looks on. It defines the type `observation` and the two
 * functions below, includes this file once, and calls observe_all in its start function. */
#include "facts.h"

/* Of the facts, only call, role and handle are known yet. */
static void before_call(pmr_tool *tool, const call_facts *facts, observation *seen);
/* The other facts are known if the code is PMR_SUCCESS. */
static void after_call(pmr_tool *tool, const call_facts *facts, observation *seen, int code);

/* A receive's length and source come in a status, which the program need not ask for. */
#define OBSERVE_RECEIVE                         \
  pmr_status spare = {.size = sizeof spare};    \
  if (!status) status = &spare;
#define OBSERVE_OTHER

#define OBSERVE_WITH(name, parameters, arguments, prelude, its_role, its_handle, learn)                       \
  static int observe_##name(pmr_tool *tool PMR_SPREAD parameters) {                                           \
    OBSERVE_##prelude                                                                                         \
    call_facts facts = {.call = PMR_CALL_##name, .role = its_role, .handle = its_handle, .peer = PMR_NULL_RANK, .done = 1}; \
    observation observed;                                                                                     \
    before_call(tool, &facts, &observed);                                                                     \
    int code = pmr_next_##name(tool PMR_SPREAD arguments);                                                    \
    if (code == PMR_SUCCESS) (void)(learn);                                                                   \
    after_call(tool, &facts, &observed, code);                                                                \
    return code;                                                                                              \
  }
#define OBSERVE_SPREAD(macro, arguments) macro arguments
#define OBSERVE(name, parameters, arguments) OBSERVE_SPREAD(OBSERVE_WITH, (name, parameters, arguments, FACTS_##name))
PMR_CALLS(OBSERVE)

static void observe_all(pmr_tool *tool) {
#define OBSERVE_REGISTER(name, parameters, arguments) pmr_wrap_##name(tool, observe_##name);
  PMR_CALLS(OBSERVE_REGISTER)
}
