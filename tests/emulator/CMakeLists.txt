if(CUDAToolkit_VERSION_MAJOR LESS 13 OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(WARNING "The emulated GPU is left out: it needs CUDA 13 on x86-64")
  return()
endif()
find_package(Python 3.11 COMPONENTS Interpreter REQUIRED)
spotwise_find(dnnl dnnl.h LIBRARY dnnl)

add_library(emulator OBJECT cublas.cpp devices.cpp launches.cpp memory.cpp nccl.cpp streams.cpp warps.cpp)
target_link_libraries(emulator PRIVATE spotwise_sources CUDA::toolkit external::nccl external::dnnl MPI::MPI_CXX)
spotwise_host_code(emulator)

# Adds to `library` the C for the kernels in `binary`, which nvcc has compiled.
function(translate library name binary)
  set(code ${CMAKE_CURRENT_BINARY_DIR}/${library}/${name}.c)
  add_custom_command(OUTPUT ${code} DEPENDS ${binary} translate.py instructions.py VERBATIM
    COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/translate.py ${binary} ${code})
  target_sources(${library} PRIVATE ${code})
endfunction()

# Makes the library `objects`_on_cpu, with the kernels of that object library.
function(translate_objects objects)
  add_library(${objects}_on_cpu OBJECT)
  target_include_directories(${objects}_on_cpu PRIVATE .)
  target_compile_options(${objects}_on_cpu PRIVATE -O1 -w -ffp-contract=off -fno-math-errno -fno-strict-aliasing -fwrapv)
  get_target_property(sources ${objects} SOURCES)
  foreach(source ${sources})
    translate(${objects}_on_cpu ${source} "$<FILTER:$<TARGET_OBJECTS:${objects}>,INCLUDE,dir[/.]+${source}.o$>")
  endforeach()
endfunction()

translate_objects(spotwise_kernels)
translate(spotwise_kernels_on_cpu kokkos $<TARGET_FILE:Kokkos::kokkoscore>)

# The linker takes the emulator's functions in place of those of NVIDIA's libraries.
function(add_emulated name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE emulator spotwise_kernels_on_cpu spotwise_static external::dnnl)
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    -DPROGRAM=$<TARGET_FILE:${name}> -P ${CMAKE_CURRENT_SOURCE_DIR}/require_stand_ins.cmake)
endfunction()

add_emulated(emulated_spotwise $<TARGET_OBJECTS:spotwise_commands>)
add_emulated(second_thread second_thread.cpp)

add_library(emulator_test_objects OBJECT emulator_test.cpp instructions_test.cpp)
target_include_directories(emulator_test_objects PRIVATE ..)
target_compile_options(emulator_test_objects PRIVATE -O1)
target_link_libraries(emulator_test_objects PRIVATE spotwise_kokkos GTest::gmock)
translate_objects(emulator_test_objects)
translate_objects(unit_test_objects)
add_emulated(emulated_unit_tests $<TARGET_OBJECTS:unit_test_objects> $<TARGET_OBJECTS:emulator_test_objects>)
target_link_libraries(emulated_unit_tests PRIVATE unit_test_objects_on_cpu emulator_test_objects_on_cpu GTest::gmock)

add_custom_target(emulated_tests DEPENDS emulated_spotwise emulated_unit_tests second_thread)

# The sampler's long chains would take the emulator many minutes.
set(too_long Sampler.Is*:Sampler.Slice*:Sampler.Draws*:Sampler.G*)
add_unit_test(emulated_unit 1 emulated_unit_tests --gtest_filter=-${too_long})
add_unit_test(emulated_unit_on_2_ranks 2 emulated_unit_tests --gtest_filter=-${too_long}:Planted*)
add_unit_test(emulated_transports_on_3_ranks 3 emulated_unit_tests --gtest_filter=*Transport*:*Nccl*)
add_unit_test(emulated_second_thread 2 second_thread)
add_test(NAME emulated_commands COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider -n 2
  ${PROJECT_SOURCE_DIR}/tests/cli/test_emulated_gpu.py)
get_directory_property(tests TESTS)
# The emulator always has a GPU, so none of these may be skipped.
set_tests_properties(${tests} PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "" FAIL_REGULAR_EXPRESSION "Skipped: |[0-9] skipped"
  ENVIRONMENT "${environment};OMPI_MCA_hwloc_base_binding_policy=none;OMP_NUM_THREADS=1;MPIEXEC=${MPIEXEC_EXECUTABLE};SPOTWISE_EMULATED=$<TARGET_FILE:emulated_spotwise>"
  ENVIRONMENT_MODIFICATION CUDA_VISIBLE_DEVICES=unset:)
