# Libraries from a cluster's modules must still be found once the program has left its build folder.
set_target_properties(spotwise_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS spotwise_program COMPONENT program)
install(FILES README.md LICENSE CITATION.cff CHANGELOG.md TYPE DOC COMPONENT program)
install(DIRECTORY docs jobs TYPE DOC COMPONENT program)

include(CMakePackageConfigHelpers)
configure_file(cmake/spotwiseConfig.cmake.in spotwiseConfig.cmake @ONLY)
write_basic_package_version_file(spotwiseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS spotwise spotwise_headers spotwise_kokkos EXPORT spotwiseTargets COMPONENT library)
install(EXPORT spotwiseTargets NAMESPACE spotwise:: DESTINATION ${SPOTWISE_CMAKE_DIR} COMPONENT library)
install(DIRECTORY src/ TYPE INCLUDE COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/spotwiseConfig.cmake ${PROJECT_BINARY_DIR}/spotwiseConfigVersion.cmake
  cmake/Dependencies.cmake cmake/hide-kokkos.map DESTINATION ${SPOTWISE_CMAKE_DIR} COMPONENT library)

# The package has the program alone, as the library needs a Kokkos that Debian does not have.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The spotwise authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Cell types and their expression in spatial transcriptomics")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME spotwise)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
