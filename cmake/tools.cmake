# lib/pmr/NAME.so, the tool that PMR_TOOLS=NAME loads, from each folder cbind/tools/NAME.
# Sources that lie in cbind/tools itself go into every tool.

file(GLOB tool_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/cbind/tools" cbind/tools/*/*.c)
file(GLOB common_tool_sources CONFIGURE_DEPENDS cbind/tools/*.c)
list(TRANSFORM tool_sources REPLACE "/.*" "" OUTPUT_VARIABLE tools)
list(REMOVE_DUPLICATES tools)

foreach(tool IN LISTS tools)
  file(GLOB sources CONFIGURE_DEPENDS "cbind/tools/${tool}/*.c")
  add_library(pmr_tool_${tool} MODULE ${sources} ${common_tool_sources})
  target_link_libraries(pmr_tool_${tool} PRIVATE pmr Threads::Threads)
  target_compile_options(pmr_tool_${tool} PRIVATE -fno-plt)
  set_target_properties(pmr_tool_${tool} PROPERTIES
    PREFIX "" OUTPUT_NAME ${tool} LIBRARY_OUTPUT_DIRECTORY "${prefix}/lib/pmr$<0:>" C_VISIBILITY_PRESET hidden
    INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS pmr_tool_${tool} LIBRARY DESTINATION lib/pmr)
endforeach()
