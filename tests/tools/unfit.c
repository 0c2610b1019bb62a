/* A tool that cannot be used, in the way that the macros say. */
#include <pmr_tool.h>

static int start(pmr_tool *tool) {
  (void)tool;
  return pmr_set_error(PMR_ERR_SYSTEM, "100%s of the licences are in use");
}

const pmr_tool_description NAME = {sizeof(pmr_tool_description), PMR_TOOL_VERSION + LATER_VERSION, PMR_CALL_COUNT + MORE_CALLS, start, NULL};
