add_executable(kernel_benchmarks kernels.cpp)
target_link_libraries(kernel_benchmarks PRIVATE spotwise_static spotwise_kokkos)
add_test(NAME kernel_benchmarks_run COMMAND kernel_benchmarks 0)
set_tests_properties(kernel_benchmarks_run PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU can be used")

add_executable(print_signs print_signs.cpp)
target_link_libraries(print_signs PRIVATE spotwise_static)
