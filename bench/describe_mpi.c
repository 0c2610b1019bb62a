/* Prints the path of the MPI library that it is linked with, then that library's version. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  Dl_info library;
  MPI_Get_library_version(version, &length);
  if (!dladdr(dlsym(RTLD_DEFAULT, "MPI_Init"), &library)) return 1;
  printf("%s\n%s\n", library.dli_fname, version);
  return 0;
}
