cmake_minimum_required(VERSION 3.18...4.0)

# pmr.h is the one source of the version.
file(STRINGS cbind/include/pmr.h version_line REGEX "^#define PMR_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(pmr VERSION ${version} DESCRIPTION "Pico message passing" LANGUAGES C)

option(PMR_WERROR "Treat the C compiler's warnings as errors" OFF)
option(PMR_PYTHON "Build the Python extension pmr._native" OFF)
option(PMR_GOPY "With PMR_PYTHON, also build pmr._bridge, which pmr.run and pmr.load_report need" ON)
option(PMR_ASAN "Build the C parts with AddressSanitizer" OFF)
set(PMR_GO_FROM "" CACHE PATH "A prefix built from these sources, whose Go parts are copied instead of built")
option(BUILD_TESTING "Build the tests that ctest runs" ON)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${PMR_WERROR}>:-Werror>
                    $<$<CONFIG:>:-O2> "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")

# An older glibc may not declare a function, and the compiler would then cut a returned pointer to an int.
add_compile_options(-Werror=implicit-function-declaration)

if(PMR_ASAN)
  add_compile_options(-fsanitize=address -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=address)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

# Inlining across files takes about a nanosecond off each call through the Fortran shim.
if(NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# The build folder is laid out like an install prefix, so that `pmr config` works in both.
# The empty expression keeps multi-configuration generators from adding a subfolder.
set(prefix "${PROJECT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${prefix}/lib$<0:>")

if(PMR_GO_FROM)
  include(cmake/go_copied.cmake)
else()
  include(cmake/providers.cmake)
  include(cmake/go.cmake)
endif()
install(PROGRAMS "${prefix}/bin/pmr" DESTINATION bin)
install(FILES "${prefix}/lib/libpmr_core.so" DESTINATION lib)
include(cmake/library.cmake)
include(cmake/shmem.cmake)
include(cmake/tools.cmake)
include(cmake/bench.cmake)
include(cmake/package.cmake)
if(PMR_PYTHON)
  include(cmake/python.cmake)
  if(PMR_GOPY)
    include(cmake/bridge.cmake)
  endif()
endif()
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests/packaging/ctest)
endif()
