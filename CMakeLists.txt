cmake_minimum_required(VERSION 3.22)
project(spotwise VERSION 0.1.0 LANGUAGES C CXX)

option(SPOTWISE_TESTS "Build the tests, which need GoogleTest" ON)
option(SPOTWISE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Dependencies.cmake)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${SPOTWISE_WERROR}>:-Werror>)
# Debian's PETSc loads Trilinos' own Kokkos, which must not find our symbols.
add_link_options(LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hide-kokkos.map)

add_subdirectory(src)
add_subdirectory(drivers)
if(SPOTWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
