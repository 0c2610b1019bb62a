# The extension pmr._bridge, which gopy generates from the Go package python/bridge. It keeps to
# Python's stable ABI, so it counts among the Go parts that PMR_GO_FROM copies.

set(bridge "${prefix}/_bridge.abi3.so")
install(FILES "${bridge}" DESTINATION .)

if(PMR_GO_FROM)
  add_custom_target(pmr_bridge ALL
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${PMR_GO_FROM}/_bridge.abi3.so" "${bridge}"
    BYPRODUCTS "${bridge}"
    VERBATIM)
  return()
endif()

execute_process(COMMAND "${Python_EXECUTABLE}" -c "import pybindgen" RESULT_VARIABLE lacks_pybindgen ERROR_QUIET)
if(lacks_pybindgen)
  message(FATAL_ERROR "pmr.run and pmr.load_report are built with pybindgen. "
                      "Run `${Python_EXECUTABLE} -m pip install pybindgen`, or leave them out with -DPMR_GOPY=OFF.")
endif()

# gopy runs go too. With the flags of the other builds, both find their packages compiled.
list(SUBLIST go_build 2 -1 go_flags)
list(JOIN go_flags " " go_flags)
string(REPLACE "-tags " "-tags=" go_flags "${go_flags}")
get_filename_component(go_folder "${GO_EXECUTABLE}" DIRECTORY)

set(gopy "${PROJECT_BINARY_DIR}/tools/gopy")
set(generated "${PROJECT_BINARY_DIR}/gopy")
file(GLOB bridge_sources CONFIGURE_DEPENDS python/bridge/*.go)
add_custom_command(OUTPUT "${generated}/go.work"
  COMMAND ${with_cgo} ${go_build} "-ldflags=-s -w" -o "${gopy}" github.com/go-python/gopy
  COMMAND ${with_cgo} "PATH=${go_folder}:$ENV{PATH}" "GOFLAGS=$ENV{GOFLAGS} ${go_flags}"
          "${Python_EXECUTABLE}" python/bridge/generate.py "${gopy}" "${generated}"
  DEPENDS ${bridge_sources} python/bridge/generate.py go.mod
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Generating pmr._bridge with gopy"
  VERBATIM)

list(JOIN Python_INCLUDE_DIRS ":" python_headers)
add_custom_target(pmr_bridge ALL
  COMMAND ${with_cgo} "CPATH=${python_headers}:$ENV{CPATH}" "LIBRARY_PATH=${generated}:$ENV{LIBRARY_PATH}"
          "GOWORK=${generated}/go.work" ${go_build} -buildmode=c-shared -o "${generated}/out/_bridge.so"
          "-ldflags=-s -w -extldflags=-Wl,--version-script=exports.map" pmr/python/extension
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${generated}/out/_bridge.so" "${bridge}"
  DEPENDS "${generated}/go.work"
  BYPRODUCTS "${bridge}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building the Go extension pmr._bridge"
  VERBATIM)

# Side by side, they would each compile the packages that they share.
add_dependencies(pmr_bridge pmr_core pmr_command)
