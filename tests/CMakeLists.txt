find_package(GTest CONFIG REQUIRED)

add_library(unit_test_objects OBJECT
  support.cpp
  methods/calibrate/calibrate_test.cpp
  methods/calibrate/cell_width_test.cpp
  methods/calibrate/mixed_model_test.cpp
  methods/calibrate/slice_factors_test.cpp
  methods/calibrate/spillover_test.cpp
  methods/calibrate/spot_solver_test.cpp
  base/numerics_test.cpp
  methods/details/cell_reader_test.cpp
  methods/dsection/sampler_test.cpp
  methods/genes/gene_scores_test.cpp
  methods/graph/operator_test.cpp
  methods/graph/pyramid_test.cpp
  methods/graph/spatial_test.cpp
  base/products_test.cpp
  methods/nn/corrector_test.cpp
  methods/stats/final_form_test.cpp
  methods/nn/encoder_test.cpp
  methods/nn/first_guess_test.cpp
  methods/nn/gcn_test.cpp
  methods/nn/type_network_test.cpp
  base/collectives_test.cpp
  base/transport_test.cpp
  methods/pseudo/twin_tissue_test.cpp
  methods/pseudo/pseudo_spots_test.cpp)
target_link_libraries(unit_test_objects PRIVATE spotwise_kokkos)

# These include no Kokkos, and so need no device compiler.
add_library(host_test_objects OBJECT app/bin_tiles_test.cpp app/lattices_test.cpp app/wording_test.cpp
  data/spot_list_test.cpp formats/chunk_packer_test.cpp formats/parsers_test.cpp methods/details/spot_sharer_test.cpp
  methods/stats/statistics_test.cpp methods/study/design_test.cpp pipeline/seams_test.cpp pipeline/tiles_test.cpp)
target_link_libraries(host_test_objects PRIVATE spotwise_sources Eigen3::Eigen HDF5::HDF5 MPI::MPI_CXX ZLIB::ZLIB)
spotwise_host_code(host_test_objects)

foreach(objects unit_test_objects host_test_objects)
  target_include_directories(${objects} PRIVATE .)
  target_link_libraries(${objects} PRIVATE GTest::gmock)
  target_compile_options(${objects} PRIVATE -O1)  # the tests take longer to compile than to run
endforeach()

add_executable(unit_tests $<TARGET_OBJECTS:unit_test_objects> $<TARGET_OBJECTS:host_test_objects>)
target_link_libraries(unit_tests PRIVATE spotwise_static GTest::gmock)

add_executable(print_q_values methods/stats/print_q_values.cpp)
add_executable(lone_failure base/lone_failure.cpp)
target_link_libraries(print_q_values PRIVATE spotwise_static)
target_link_libraries(lone_failure PRIVATE spotwise_static)

# Open MPI's way to allow root, and more ranks than cores; other libraries ignore these.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

# Without a GPU, the CUDA build's tests say that they were skipped.
function(add_unit_test name ranks program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}>
    --gtest_brief=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "Skipped: no GPU can be used"
    ENVIRONMENT "${environment};OMPI_MCA_hwloc_base_binding_policy=none")
endfunction()

add_unit_test(unit 1 unit_tests)
add_unit_test(unit_on_3_ranks 3 unit_tests)

if(SPOTWISE_CUDA)
  add_test(NAME no_gpu_message COMMAND spotwise_program simulate --out nowhere)
  set_tests_properties(no_gpu_message PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1
    PASS_REGULAR_EXPRESSION "spotwise: no GPU can be used")
  if(SPOTWISE_EMULATOR)
    add_subdirectory(emulator)
  endif()
  return()
endif()

add_executable(library_tests library/library_test.cpp)
target_link_libraries(library_tests PRIVATE spotwise_shared GTest::gmock MPI::MPI_CXX)
target_compile_options(library_tests PRIVATE -O1)
add_unit_test(library 1 library_tests)
add_unit_test(library_on_3_ranks 3 library_tests --gtest_filter=*Communicator:*Cancels*)

find_package(Python COMPONENTS Interpreter QUIET)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import anndata, pytest" RESULT_VARIABLE python_lacks ERROR_QUIET)
if(python_lacks EQUAL 0)
  add_test(NAME cli COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider -n 2 --dist loadfile
    ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli PROPERTIES TIMEOUT 1500
    ENVIRONMENT "${environment};OMP_WAIT_POLICY=passive;SPOTWISE_BUILD=${PROJECT_BINARY_DIR};MPIEXEC=${MPIEXEC_EXECUTABLE}")
else()
  message(STATUS "The command-line tests are left out: they need a Python with tests/requirements.txt")
endif()
