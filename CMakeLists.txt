cmake_minimum_required(VERSION 3.22)
project(spotwise VERSION 0.2.0 LANGUAGES C CXX)

option(SPOTWISE_MPI "Build for clusters, with MPI and PETSc" ON)
option(SPOTWISE_TESTS "Build the tests, which need GoogleTest" ON)
option(SPOTWISE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${SPOTWISE_WERROR}>:-Werror>)

add_subdirectory(src)
add_subdirectory(drivers)
include(cmake/Install.cmake)
if(SPOTWISE_TESTS AND SPOTWISE_MPI)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
