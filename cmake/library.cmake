# lib/libpmr.so.1, the C front that programs link. It loads libpmr_core.so from its own folder.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

file(GLOB front_sources CONFIGURE_DEPENDS cbind/front/*.c fortran/shim/*.c)
set(exports "${PROJECT_SOURCE_DIR}/cbind/front/exports.map")

add_library(pmr SHARED ${front_sources})
add_library(pmr::pmr ALIAS pmr)
add_dependencies(pmr pmr_core)
set_target_properties(pmr PROPERTIES SOVERSION 1 LINK_DEPENDS "${exports}")
target_include_directories(pmr PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cbind/include>")
target_include_directories(pmr PRIVATE cbind/front)
target_link_libraries(pmr PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

# Calls inside the library skip the PLT. Unaligned, a short call's time moves by 3% with the code before it.
target_compile_options(pmr PRIVATE -fno-semantic-interposition -falign-functions=64)
target_link_options(pmr PRIVATE -static-libgcc LINKER:-Bsymbolic-functions LINKER:--no-undefined
                    -Xlinker "--version-script=${exports}")

# Its exit handler and thread destructor outlive a dlclose.
target_link_options(pmr PRIVATE LINKER:-z,nodelete)

install(TARGETS pmr LIBRARY DESTINATION lib)

configure_file(cbind/gdb/backtraces.py "${prefix}/lib/pmr/backtraces.py" COPYONLY)
install(FILES cbind/gdb/backtraces.py DESTINATION lib/pmr)
