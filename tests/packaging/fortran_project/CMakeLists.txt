cmake_minimum_required(VERSION 3.18)
project(total Fortran)

find_package(pmr 0.1 REQUIRED COMPONENTS fortran)
add_executable(total total.f90)
target_link_libraries(total PRIVATE pmr::fortran)

if(WITH_MPI)
  find_package(MPI REQUIRED)
  add_executable(total_mpi total_mpi.f90)
  target_link_libraries(total_mpi PRIVATE pmr::fortran_mpi)
endif()
