/* Loads the tools of PMR_TOOLS, and links them into a chain. */
#define _GNU_SOURCE
#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bare.h"
#include "chain.h"
#include "locks.h"

typedef struct instance {
  pmr_tool tool;
  const pmr_tool_description *description;
  pmr_any_wrapper *wrappers[PMR_CALL_COUNT];
  pmr_tool_link next[PMR_CALL_COUNT];
} instance;

/* Never freed once linked: other threads may be in a tool while the process exits. */
static struct chain {
  char *names;
  instance *instances;
  int count, started;
} chain;

static int loaded;
static __thread int load_status;
static __thread instance *starting;
static const chain_caller no_caller;

static void unlink_tools(void) {
  for (int call = 0; call < PMR_CALL_COUNT; call++) __atomic_store_n(&chain_heads[call].wrapper, NULL, __ATOMIC_RELAXED);
}

/* A child must not add to its parent's profile, nor end it. */
static void disown_in_child(void) {
  if (chain.started) unlink_tools();
  chain.started = 0;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, disown_in_child); }

static void stop_tools(void) {
  unlink_tools();
  while (chain.started > 0) {
    instance *last = &chain.instances[--chain.started];
    if (last->description->stop) last->description->stop(&last->tool);
  }
}

/* A word names one of our own. A file's bare name is sought here first, and then as the loader does. */
static void *open_file(const char *name) {
  char path[2 * PATH_MAX];
  if (!strpbrk(name, "./")) {
    snprintf(path, sizeof path, "%s/pmr/%s.so", front_folder(), name);
    name = path;
  } else if (!strchr(name, '/') && access(name, F_OK) == 0) {
    snprintf(path, sizeof path, "./%s", name);
    name = path;
  }
  return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

#define REFUSE(name, format, ...) front_fail(PMR_ERR_SETTING, "PMR_TOOLS lists \"%.400s\", which " format, name, __VA_ARGS__)

static int open_tool(instance *entry) {
  const char *name = entry->tool.name;
  void *file = open_file(name);
  if (!file) return REFUSE(name, "cannot be loaded: %s; list profile, trace or the paths of shared objects, with colons between them", dlerror());
  const pmr_tool_description *found = entry->description = dlsym(file, "pmr_this_tool");
  if (!found) return REFUSE(name, "is no tool: it lacks %s of pmr_tool.h", "PMR_TOOL(start, stop)");
  if (found->version != PMR_TOOL_VERSION)
    return REFUSE(name, "is built for version %d of pmr_tool.h, not %d; rebuild it", (int)found->version, PMR_TOOL_VERSION);
  if (found->calls > PMR_CALL_COUNT) return REFUSE(name, "is built for a newer pmr than %s; rebuild it", PMR_VERSION);
  if (found->size < sizeof *found || !found->start) return REFUSE(name, "has no start function; define it with %s", "PMR_TOOL(start, stop)");
  return PMR_SUCCESS;
}

static int start_tool(instance *entry) {
  pmr_set_error(PMR_SUCCESS, "it gave no cause");
  starting = entry;
  int code = entry->description->start(&entry->tool);
  starting = NULL;
  if (code == PMR_SUCCESS) return code;
  char cause[CORE_MESSAGE_BYTES];
  snprintf(cause, sizeof cause, "%s", pmr_error_message());
  return REFUSE(entry->tool.name, "failed to start: %s", cause);
}

static char *trim(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = '\0';
  return text;
}

/* As settings.Tools reads the list. Tools start before Go is loaded, so they cannot ask that. */
static int list_tools(const char *setting) {
  chain.names = strdup(setting);
  chain.instances = calloc(PMR_MAX_TOOLS, sizeof(instance));
  if (!chain.names || !chain.instances) return front_fail(PMR_ERR_SYSTEM, "out of memory for the tools of PMR_TOOLS");
  char *rest;
  for (char *name = strtok_r(chain.names, ":", &rest); name; name = strtok_r(NULL, ":", &rest)) {
    if (!*(name = trim(name)) || strcasecmp(name, "none") == 0) continue;
    if (chain.count == PMR_MAX_TOOLS) return front_fail(PMR_ERR_SETTING, "PMR_TOOLS lists more than %d tools", PMR_MAX_TOOLS);
    instance *entry = &chain.instances[chain.count];
    entry->tool = (pmr_tool){.size = sizeof(pmr_tool), .next = entry->next, .name = name, .position = chain.count++};
    memcpy(entry->next, chain_ends, sizeof entry->next);
  }
  return PMR_SUCCESS;
}

static void link_tools(void) {
  for (int call = 0; call < PMR_CALL_COUNT; call++) {
    pmr_tool_link link = chain_ends[call];
    for (int position = chain.count; position-- > 0;) {
      instance *entry = &chain.instances[position];
      entry->next[call] = link;
      if (entry->wrappers[call]) link = (pmr_tool_link){entry->wrappers[call], &entry->tool};
    }
    chain_heads[call].tool = link.tool;
    if (link.tool) __atomic_store_n(&chain_heads[call].wrapper, link.wrapper, __ATOMIC_RELEASE);
  }
}

/* Python loads this library privately, and a tool need not be linked with it. */
static void offer_symbols(void) { dlopen("libpmr.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL); }

static int load(const char *setting) {
  int code = list_tools(setting);
  if (chain.count > 0) offer_symbols();
  for (int position = 0; code == PMR_SUCCESS && position < chain.count; position++) code = open_tool(&chain.instances[position]);
  while (code == PMR_SUCCESS && chain.started < chain.count && (code = start_tool(&chain.instances[chain.started])) == PMR_SUCCESS)
    chain.started++;
  if (code == PMR_SUCCESS) {
    link_tools();
    atexit(stop_tools); /* before the handler that finalizes is registered, so it runs after that */
    return code;
  }
  stop_tools();
  free(chain.names);
  free(chain.instances);
  chain = (struct chain){0};
  return code;
}

void chain_load(void) {
  if (chain_current) return;
  chain_current = &no_caller;
  front_lock(TOOLS_LOCK);
  const char *setting = getenv("PMR_TOOLS");
  load_status = loaded || !setting ? PMR_SUCCESS : load(setting);
  loaded = load_status == PMR_SUCCESS;
  front_unlock(TOOLS_LOCK);
  chain_current = NULL;
}

int chain_status(void) { return load_status; }

int pmr_tool_wrap(pmr_tool *tool, pmr_call call, pmr_any_wrapper *wrapper) {
  if (!starting || tool != &starting->tool) return front_fail(PMR_ERR_STATE, "a tool registers its wrappers in its start function");
  if ((unsigned)call >= PMR_CALL_COUNT) return front_fail(PMR_ERR_ARGUMENT, "%d is not the number of a call", (int)call);
  starting->wrappers[call] = wrapper;
  return PMR_SUCCESS;
}

int pmr_set_profiling(int on) {
  (void)on;
  return load_status;
}
