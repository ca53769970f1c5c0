find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(cli_libraries IMPORTED_TARGET jansson>=2.14 libzip zlib)
endif()
if(NOT cli_libraries_FOUND)
  set(needs "The command needs pkg-config, Jansson 2.14 or later, libzip and zlib.")
  if(SKBUILD)
    message(STATUS "${needs} It is left out.")
    return()
  endif()
  message(FATAL_ERROR "${needs} On Debian or Ubuntu, 'scripts/setup.sh build' installs them. "
    "-DBELLMIX_CLI=OFF builds the library alone.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(bellmix_command ${sources})
set_target_properties(bellmix_command PROPERTIES OUTPUT_NAME bellmix)
target_include_directories(bellmix_command PRIVATE .)
target_link_libraries(bellmix_command PRIVATE bellmix_static PkgConfig::cli_libraries
  OpenMP::OpenMP_C Threads::Threads m)

if(NOT CMAKE_CROSSCOMPILING)
  set(man_page ${PROJECT_BINARY_DIR}/bellmix.1)
  add_custom_command(OUTPUT ${man_page}
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:bellmix_command> -DOUTPUT=${man_page}
            -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_SOURCE_DIR}/man_page.cmake
    DEPENDS bellmix_command bellmix.1.in man_page.cmake VERBATIM)
  add_custom_target(bellmix_man_page ALL DEPENDS ${man_page})
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
