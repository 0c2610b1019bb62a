# The providers that need headers. Their libraries are loaded at run time, and never linked.
# Sets provider_tags for go build, and provider_flags for its C compiler.

include(CheckCSourceCompiles)

option(PMR_VERBS "Build the verbs provider, if the headers of libibverbs are found" ON)
option(PMR_OFI "Build the ofi provider, if the headers of libfabric are found" ON)
option(PMR_ALL_PROVIDERS "Fail rather than leave a provider out" OFF)

set(provider_tags "")
set(provider_flags "")

function(leave_out level tag)
  if(PMR_ALL_PROVIDERS)
    message(FATAL_ERROR "PMR_ALL_PROVIDERS is on, but provider ${tag} would be left out, since " ${ARGN})
  endif()
  message(${level} "Provider ${tag}: left out, since " ${ARGN})
endfunction()

# new_enough is a constant expression in C.
function(find_provider tag header new_enough packages)
  string(TOUPPER "PMR_${tag}" switch)
  if(NOT ${switch})
    leave_out(STATUS ${tag} "${switch} is off")
    return()
  endif()

  find_path(${switch}_INCLUDE_DIR "${header}" HINTS ENV CPATH ENV C_INCLUDE_PATH DOC "The folder that holds ${header}")
  set(folder "${${switch}_INCLUDE_DIR}")
  if(NOT folder)
    leave_out(NOTICE ${tag} "${header} was not found. "
              "Install ${packages} or set ${switch}_INCLUDE_DIR, and run cmake again.")
    return()
  endif()

  # The answer is not kept, as headers come and go between runs.
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES "${folder}")
  check_c_source_compiles("#include <${header}>
    _Static_assert(${new_enough}, \"too old\");
    int main(void) { return 0; }" header_compiles)
  set(usable "${header_compiles}")
  unset(header_compiles CACHE)
  if(NOT usable)
    unset(${switch}_INCLUDE_DIR CACHE)
    leave_out(NOTICE ${tag} "${header} in ${folder} is too old or does not compile. "
              "Install ${packages} or set ${switch}_INCLUDE_DIR, and run cmake again.")
    return()
  endif()

  message(STATUS "Provider ${tag}: built with ${folder}/${header}")
  set(provider_tags "${provider_tags},${tag}" PARENT_SCOPE)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    set(provider_flags "${provider_flags} \"-I${folder}\"" PARENT_SCOPE)
  endif()
endfunction()

find_provider(verbs infiniband/verbs.h "sizeof(&ibv_is_fork_initialized) > 0"
              "libibverbs-dev (Debian) or rdma-core-devel (Red Hat), 35 or newer,")
find_provider(ofi rdma/fabric.h "FI_MAJOR_VERSION > 1 || FI_MINOR_VERSION >= 9"
              "libfabric-dev (Debian) or libfabric-devel (Red Hat), 1.9 or newer,")
