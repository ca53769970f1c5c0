# What `cmake --install` lays down. The result can be moved: nothing in it names the prefix.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bellmix)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS bellmix bellmix_static EXPORT bellmix)
install(DIRECTORY include/bellmix TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(BELLMIX_CLI)
  install(TARGETS bellmix_command)
endif()

write_basic_package_version_file(${generated}/bellmix-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT bellmix NAMESPACE bellmix:: FILE bellmix-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/bellmix-config.cmake ${generated}/bellmix-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/bellmix.pc.in ${generated}/bellmix.pc @ONLY)
install(FILES ${generated}/bellmix.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
