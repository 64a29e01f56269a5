# Another project that uses the installed library.
cmake_minimum_required(VERSION 3.22)
project(uses_spotwise LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(spotwise 0.2 REQUIRED)
add_executable(uses_spotwise main.cpp)
target_link_libraries(uses_spotwise PRIVATE spotwise::spotwise)
add_executable(from_manual ${FROM_MANUAL})
target_link_libraries(from_manual PRIVATE spotwise::spotwise)
