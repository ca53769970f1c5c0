find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(cli_libraries IMPORTED_TARGET jansson libzip zlib)
endif()
find_library(CSV_LIBRARY csv)
if(NOT cli_libraries_FOUND OR NOT CSV_LIBRARY)
  message(FATAL_ERROR "The command needs pkg-config, libcsv, Jansson, libzip and zlib. On Debian or "
    "Ubuntu, 'scripts/setup.sh build' installs them. -DBELLMIX_CLI=OFF builds the library alone.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(bellmix_command ${sources})
set_target_properties(bellmix_command PROPERTIES OUTPUT_NAME bellmix)
target_include_directories(bellmix_command PRIVATE .)
target_link_libraries(bellmix_command PRIVATE bellmix_static PkgConfig::cli_libraries ${CSV_LIBRARY}
  OpenMP::OpenMP_C Threads::Threads m)
