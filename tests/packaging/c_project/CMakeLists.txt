cmake_minimum_required(VERSION 3.18)
project(ring C)

find_package(pmr 0.1 REQUIRED)
add_executable(ring ring.c)
target_link_libraries(ring PRIVATE pmr::pmr)

enable_testing()
add_test(NAME ring COMMAND pmr::command run -n 3 $<TARGET_FILE:ring>)
