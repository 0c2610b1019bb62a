/* A tool that runs a helper process as it starts. The helper's exit must stop no tool. */
#define _POSIX_C_SOURCE 200809L
#include <pmr_tool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int start(pmr_tool *tool) {
  void *block;
  int status = -1;
  pid_t helper = fork();
  (void)tool;
  if (helper == 0) exit(pmr_alloc(1, &block));
  waitpid(helper, &status, 0);
  return status == 0 ? PMR_SUCCESS : pmr_set_error(PMR_ERR_SYSTEM, "the helper failed");
}

PMR_TOOL(start, NULL);
