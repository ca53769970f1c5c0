# What `cmake --install` and `cpack` lay down. It can be moved: nothing in it names the prefix.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bellmix)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS bellmix bellmix_static EXPORT bellmix)
install(DIRECTORY include/bellmix TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(BELLMIX_CLI)
  install(TARGETS bellmix_command)
endif()

write_basic_package_version_file(${generated}/bellmix-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT bellmix NAMESPACE bellmix:: FILE bellmix-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/bellmix-config.cmake ${generated}/bellmix-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/bellmix.pc.in ${generated}/bellmix.pc @ONLY)
install(FILES ${generated}/bellmix.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The bellmix developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The bellmix command, and its C library with headers, CMake and pkg-config files.")
include(CPack)
