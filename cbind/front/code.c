/* Whose code lies at an address. */
#define _GNU_SOURCE
#include "code.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool begins(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* C++'s containers and smart pointers make and free pMR's objects. One with a lambda in its name may hold the program's code. */
static bool handles_our_objects(const char *name) {
  bool standard = begins(name, "_ZSt") || begins(name, "_ZNSt") || begins(name, "_ZNKSt") || begins(name, "_ZN9__gnu_cxx");
  bool ours = strstr(name, "3pMR") || strstr(name, "pmr_connection") || strstr(name, "_Sp_counted_base") || strstr(name, "__shared_count");
  return standard && ours && !strstr(name, "Ul");
}

static bool is_our_function(const char *name, bool is_static) {
  return begins(name, "__pmr_MOD_") || begins(name, "__pmr_mpi_MOD_") || begins(name, "_ZN3pMR") || begins(name, "_ZNK3pMR") ||
         handles_our_objects(name) ||
         (is_static && (begins(name, "pmr_") || begins(name, "pMR_")));
}

static bool fits(uint64_t offset, uint64_t bytes, size_t file_bytes) { return offset <= file_bytes && bytes <= file_bytes - offset; }

/* dladdr knows only exported functions, so this reads the full symbol table. */
static bool in_our_function(const char *file, size_t bytes, uintptr_t address) {
  const Elf64_Ehdr *header = (const void *)file;
  if (bytes < sizeof *header || !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), bytes)) return false;
  const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum) continue;
    const Elf64_Shdr *names = &sections[table->sh_link];
    if (!fits(table->sh_offset, table->sh_size, bytes) || !fits(names->sh_offset, names->sh_size, bytes)) continue;
    const Elf64_Sym *symbol = (const void *)(file + table->sh_offset), *end = symbol + table->sh_size / sizeof *symbol;
    for (; symbol < end; symbol++)
      if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && address - symbol->st_value < symbol->st_size && symbol->st_name < names->sh_size)
        return is_our_function(file + names->sh_offset + symbol->st_name, ELF64_ST_BIND(symbol->st_info) == STB_LOCAL);
  }
  return false;
}

static bool compiled_from_ours(const char *path, uintptr_t address) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct stat status;
  size_t bytes = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
  char *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (file == MAP_FAILED) return false;
  bool ours = in_our_function(file, bytes, address);
  munmap(file, bytes);
  return ours;
}

bool code_find(uintptr_t address, code_origin *origin) {
  Dl_info unused;
  struct link_map *object;
  if (!dladdr1((void *)address, &unused, (void **)&object, RTLD_DL_LINKMAP)) return false;
  const char *path = object->l_name[0] ? object->l_name : "/proc/self/exe";
  if (!realpath(path, origin->object)) snprintf(origin->object, sizeof origin->object, "%s", path);
  origin->bias = object->l_addr;
  const char *name = basename(path);
  origin->is_pmrs = begins(name, "libpmr.so") || begins(name, "libpmr_shmem.so") || compiled_from_ours(path, address - origin->bias);
  return true;
}
