/* A tool that prints each call, and its site. */
#include <pmr_tool.h>
#include <stdio.h>
#include <stdlib.h>

static void tell(const pmr_tool *tool, pmr_call call) {
  const pmr_site *site = pmr_tool_site();
  printf("%d\t%s\t%u\t", (int)tool->position, pmr_call_name(call), (unsigned)site->number);
  if (site->file)
    printf("%s\t%d\t%s\n", site->file, (int)site->line, site->function);
  else
    printf("%s\t%#lx\t\n", site->object ? site->object : "", (unsigned long)site->address);
  fflush(stdout);
}

#define TELL(name, parameters, arguments)                      \
  static int on_##name(pmr_tool *tool PMR_SPREAD parameters) { \
    tell(tool, PMR_CALL_##name);                               \
    return pmr_next_##name(tool PMR_SPREAD arguments);         \
  }
PMR_CALLS(TELL)

static int start(pmr_tool *tool) {
#define WRAP(name, parameters, arguments) pmr_wrap_##name(tool, on_##name);
  PMR_CALLS(WRAP)
  return PMR_SUCCESS;
}

PMR_TOOL(start, NULL);
