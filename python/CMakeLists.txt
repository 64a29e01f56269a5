find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
get_directory_property(our_warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")  # nanobind's own sources are built here too
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS core.cpp)
target_compile_options(_core PRIVATE ${our_warnings})
target_link_libraries(_core PRIVATE spotwise_static)
# Its own Kokkos and HDF5 must not meet those of h5py, torch or another module.
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core DESTINATION spotwise COMPONENT python)
install(TARGETS spotwise_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
