find_package(GTest CONFIG REQUIRED)

add_executable(unit_tests
  support.cpp
  calibrate/likelihood_test.cpp
  core/numerics_test.cpp
  dsection/sampler_test.cpp
  genes/gene_scores_test.cpp
  graph/operator_test.cpp
  graph/spatial_test.cpp
  linalg/products_test.cpp
  nn/encoder_test.cpp
  nn/gcn_test.cpp
  parallel/collectives_test.cpp
  pseudo/pseudo_spots_test.cpp
  stats/statistics_test.cpp)
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE spotwise spotwise_kokkos GTest::gmock)
target_compile_options(unit_tests PRIVATE -O1)  # the tests take longer to compile than to run

add_executable(print_q_values stats/print_q_values.cpp)
target_link_libraries(print_q_values PRIVATE spotwise)

add_executable(lone_failure parallel/lone_failure.cpp)
target_link_libraries(lone_failure PRIVATE spotwise)

# Open MPI's way to allow root, and more ranks than cores; other libraries ignore these.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
add_test(NAME unit_on_3_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:unit_tests> --gtest_brief=1)
set_tests_properties(unit unit_on_3_ranks PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)

find_package(Python COMPONENTS Interpreter QUIET)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import anndata, pytest" RESULT_VARIABLE python_lacks ERROR_QUIET)
if(python_lacks EQUAL 0)
  add_test(NAME cli COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli PROPERTIES TIMEOUT 1500
    ENVIRONMENT "${environment};SPOTWISE_BUILD=${PROJECT_BINARY_DIR};MPIEXEC=${MPIEXEC_EXECUTABLE}")
else()
  message(STATUS "The command-line tests are left out: they need a Python with tests/requirements.txt")
endif()
