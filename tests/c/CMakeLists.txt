find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each test_*.c is one program, and may use the library's internals.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bellmix_static bellmix_internal PkgConfig::cmocka)
  target_compile_definitions(${name} PRIVATE PROJECT_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name})
endforeach()
