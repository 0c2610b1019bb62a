# The providers that need headers. Their libraries are loaded at run time, and never linked.
# Sets provider_tags for go build, and provider_flags for its C compiler.

include(CheckIncludeFile)

option(PMR_VERBS "Build the verbs provider, if the headers of libibverbs are found" ON)
option(PMR_OFI "Build the ofi provider, if the headers of libfabric are found" ON)

set(provider_tags "")
set(provider_flags "")

function(find_provider tag header packages)
  string(TOUPPER "PMR_${tag}" switch)
  if(NOT ${switch})
    message(STATUS "Provider ${tag}: left out, since ${switch} is off")
    return()
  endif()

  find_path(${switch}_INCLUDE_DIR "${header}" HINTS ENV CPATH ENV C_INCLUDE_PATH DOC "The folder that holds ${header}")
  set(folder "${${switch}_INCLUDE_DIR}")
  if(NOT folder)
    message(NOTICE "Provider ${tag}: left out, since ${header} was not found. "
                   "Install ${packages} or set ${switch}_INCLUDE_DIR, and run cmake again.")
    return()
  endif()

  # The answer is not kept, as headers come and go between runs.
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES "${folder}")
  check_include_file("${header}" header_compiles)
  set(usable "${header_compiles}")
  unset(header_compiles CACHE)
  if(NOT usable)
    message(NOTICE "Provider ${tag}: left out, since ${header} in ${folder} does not compile. "
                   "Install ${packages} or set ${switch}_INCLUDE_DIR, and run cmake again.")
    unset(${switch}_INCLUDE_DIR CACHE)
    return()
  endif()

  message(STATUS "Provider ${tag}: built with ${folder}/${header}")
  set(provider_tags "${provider_tags},${tag}" PARENT_SCOPE)
  if(NOT folder IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    set(provider_flags "${provider_flags} \"-I${folder}\"" PARENT_SCOPE)
  endif()
endfunction()

find_provider(verbs infiniband/verbs.h "libibverbs-dev (Debian) or rdma-core-devel (Red Hat)")
find_provider(ofi rdma/fabric.h "libfabric-dev (Debian) or libfabric-devel (Red Hat)")
