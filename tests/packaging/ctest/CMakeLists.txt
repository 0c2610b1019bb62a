# Checks of a fresh build that need only the build's own tools.

add_executable(ring ../c_project/ring.c)
target_link_libraries(ring PRIVATE pmr::pmr)
set(command "${prefix}/bin/pmr")

add_test(NAME ring_without_launcher COMMAND ring)
foreach(ranks 2 3 8)
  foreach(direct 0 1)
    set(name ring_${ranks}_ranks_direct_${direct})
    add_test(NAME ${name} COMMAND "${command}" run -n ${ranks} $<TARGET_FILE:ring>)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT PMR_DIRECT=${direct})
  endforeach()
endforeach()

add_test(NAME command_version COMMAND "${command}" info)
set_tests_properties(command_version PROPERTIES PASS_REGULAR_EXPRESSION "${PROJECT_VERSION}")

add_test(NAME find_package_in_build_folder COMMAND "${CMAKE_CTEST_COMMAND}"
  --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/../c_project" "${CMAKE_CURRENT_BINARY_DIR}/c_project"
  --build-generator "${CMAKE_GENERATOR}" --build-makeprogram "${CMAKE_MAKE_PROGRAM}"
  --build-options "-DCMAKE_PREFIX_PATH=${prefix}" "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}"
  --test-command "${CMAKE_CTEST_COMMAND}" --output-on-failure --no-tests=error)

get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 60)
