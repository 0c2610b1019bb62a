# The Go parts: lib/libpmr_core.so and bin/pmr.

file(STRINGS go.mod go_line REGEX "^go ")
string(REGEX MATCH "[0-9]+\\.[0-9]+" go_needed "${go_line}")
set(go_remedy "Install it (https://go.dev/doc/install) and put go on PATH. \
In a checkout on Debian or Ubuntu, `make go` installs it in build/go/bin.")

find_program(GO_EXECUTABLE go DOC "The go command")
if(NOT GO_EXECUTABLE)
  message(FATAL_ERROR "pmr needs Go ${go_needed} or newer, and found no go command. ${go_remedy}")
endif()

# Asked inside the module, where go switches to a newer toolchain if it is allowed to.
execute_process(COMMAND "${GO_EXECUTABLE}" version WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                OUTPUT_VARIABLE go_answer ERROR_VARIABLE go_answer OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT go_answer MATCHES "go version [^0-9]*([0-9]+\\.[0-9]+)" OR CMAKE_MATCH_1 VERSION_LESS go_needed)
  set(go_found "${GO_EXECUTABLE}")
  unset(GO_EXECUTABLE CACHE)
  message(FATAL_ERROR "pmr needs Go ${go_needed} or newer, but ${go_found} says: ${go_answer}\n${go_remedy}")
endif()

# Go's cache sees neither these headers nor the version script, but it does see a main package's tags.
file(GLOB unseen_inputs CONFIGURE_DEPENDS cbind/include/*.h cbind/gocore/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unseen_inputs} go.mod)
set(inputs_hash "")
foreach(input IN LISTS unseen_inputs)
  file(READ "${input}" text)
  string(MD5 inputs_hash "${inputs_hash}${text}")
endforeach()

# These targets always run, since go knows best what is out of date.
# A position-independent program shares its compiled packages with a library, which halves a first build.
set(go_build "${GO_EXECUTABLE}" build -trimpath -buildvcs=false -buildmode=pie
             -tags "netgo,osusergo,inputs_${inputs_hash}${provider_tags}")
set(with_cgo "${CMAKE_COMMAND}" -E env CGO_ENABLED=1 "CC=\"${CMAKE_C_COMPILER}\" ${CMAKE_C_COMPILER_ARG1}"
             "CGO_CFLAGS=-O2${provider_flags}")
file(MAKE_DIRECTORY "${prefix}/bin" "${prefix}/lib")

# -w drops the debug information but keeps the symbols, which the direct entry's check reads.
# The linker finds the version script by its search path, as -ldflags cannot quote every name.
# go writes a header beside its output, so the library is built outside lib/.
set(core "${PROJECT_BINARY_DIR}/gocore/libpmr_core.so")
set(script_search "LIBRARY_PATH=${PROJECT_SOURCE_DIR}/cbind/gocore:$ENV{LIBRARY_PATH}")
if(CMAKE_CROSSCOMPILING) # a cross compiler ignores LIBRARY_PATH; elsewhere, new flags would defeat Go's cache
  set(script_search "CGO_LDFLAGS=\"-L${PROJECT_SOURCE_DIR}/cbind/gocore\" $ENV{CGO_LDFLAGS}")
endif()
add_custom_target(pmr_core ALL
  COMMAND ${with_cgo} "${script_search}"
          ${go_build} -buildmode=c-shared -o "${core}"
          "-ldflags=-w -extldflags=-Wl,--version-script=exports.map" ./cbind/gocore
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${core}" "${prefix}/lib"
  BYPRODUCTS "${core}" "${prefix}/lib/libpmr_core.so"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building the Go library libpmr_core.so"
  VERBATIM)

# The command needs cgo because `pmr info` loads the providers' libraries.
# It keeps its debug information, from which parallel debuggers learn the types of MPIR's variables.
add_custom_target(pmr_command ALL
  COMMAND ${with_cgo}
          ${go_build} -o "${prefix}/bin/pmr" "-ldflags=-X main.version=${PROJECT_VERSION}" ./core/cmd/pmr
  BYPRODUCTS "${prefix}/bin/pmr"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building the Go command pmr"
  VERBATIM)
