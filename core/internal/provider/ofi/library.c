//go:build ofi

/* Finds libfabric's few exported functions at run time. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "shim.h"

#if FI_MAJOR_VERSION == 1 && FI_MINOR_VERSION < 9
#error "pmr needs the headers of libfabric 1.9 or newer"
#endif

/* These symbol versions match the structures of release 1.9. Later headers only append fields,
 * which pmr leaves alone, so a build from any of them runs with any library since. */
#define API FI_VERSION(1, 9)
#define INFO_ABI "FABRIC_1.3"

static __typeof__(fi_getinfo) *getinfo;
static __typeof__(fi_dupinfo) *dupinfo;
static __typeof__(fi_freeinfo) *freeinfo;
static __typeof__(fi_fabric) *fabric;
static __typeof__(fi_strerror) *error_text;

/* Returns NULL, or why not. The library stays loaded: its providers leave exit handlers. */
const char *ofi_load(void) {
  void *library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library && (getinfo = dlvsym(library, "fi_getinfo", INFO_ABI)) &&
      (dupinfo = dlvsym(library, "fi_dupinfo", INFO_ABI)) && (freeinfo = dlvsym(library, "fi_freeinfo", INFO_ABI)) &&
      (fabric = dlvsym(library, "fi_fabric", "FABRIC_1.1")) &&
      (error_text = dlvsym(library, "fi_strerror", "FABRIC_1.0")))
    return NULL;
  return dlerror();
}

struct fi_info *ofi_new_info(void) { return dupinfo(NULL); }

int ofi_get_info(const struct fi_info *hints, struct fi_info **found) {
  return getinfo(API, NULL, NULL, 0, hints, found);
}

void ofi_free_info(struct fi_info *info) { freeinfo(info); }

const char *ofi_error_text(int code) { return error_text(code); }

int ofi_open_fabric(ofi_port *port, struct fi_info *info) { return fabric(info->fabric_attr, &port->fabric, NULL); }
