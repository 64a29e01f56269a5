add_library(spotwise_commands OBJECT
  main.cpp atlas.cpp check.cpp deconvolve.cpp dsection.cpp evaluate.cpp job_options.cpp simulate.cpp)
target_link_libraries(spotwise_commands PRIVATE spotwise_sources CLI11::CLI11 HDF5::HDF5 $<$<BOOL:${SPOTWISE_MPI}>:MPI::MPI_CXX>)
spotwise_host_code(spotwise_commands)
target_compile_options(spotwise_commands PRIVATE -O1)  # CLI11 is slow to compile, and nothing here is hot

add_executable(spotwise_program $<TARGET_OBJECTS:spotwise_commands>)
target_link_libraries(spotwise_program PRIVATE spotwise_static)
set_target_properties(spotwise_program PROPERTIES OUTPUT_NAME spotwise RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
