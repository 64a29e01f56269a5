add_executable(spotwise_program main.cpp atlas.cpp check.cpp deconvolve.cpp dsection.cpp evaluate.cpp job_options.cpp simulate.cpp)
target_link_libraries(spotwise_program PRIVATE spotwise CLI11::CLI11)
set_target_properties(spotwise_program PROPERTIES OUTPUT_NAME spotwise RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
