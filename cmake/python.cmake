# The extension pmr._native. It lies at the top of the prefix, which in a wheel is the package's folder.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB extension_sources CONFIGURE_DEPENDS python/ext/*.c)
Python_add_library(pmr_python MODULE WITH_SOABI ${extension_sources})
set_target_properties(pmr_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY "${prefix}$<0:>"
  C_VISIBILITY_PRESET hidden
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/lib")
target_compile_definitions(pmr_python PRIVATE NDEBUG)
target_compile_options(pmr_python PRIVATE -fno-plt)
target_link_libraries(pmr_python PRIVATE pmr Python::NumPy m)

install(TARGETS pmr_python LIBRARY DESTINATION .)
