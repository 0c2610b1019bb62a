/* A tool that wraps every call and only passes it on. */
#include <pmr_tool.h>

#define PASS_ON(name, parameters, arguments)                      \
  static int on_##name(pmr_tool *tool PMR_SPREAD parameters) {    \
    return pmr_next_##name(tool PMR_SPREAD arguments);            \
  }
PMR_CALLS(PASS_ON)

static int start(pmr_tool *tool) {
#define WRAP(name, parameters, arguments) pmr_wrap_##name(tool, on_##name);
  PMR_CALLS(WRAP)
  return PMR_SUCCESS;
}

PMR_TOOL(start, NULL);
