# Each source is one program, and may use the library's internals.
function(add_test_program source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bellmix_static bellmix_internal ${ARGN})
  target_compile_definitions(${name} PRIVATE PROJECT_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_test_program(check_kernels.c)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB programs CONFIGURE_DEPENDS test_*.c)
  foreach(source ${programs})
    add_test_program(${source} PkgConfig::cmocka)
  endforeach()
endif()
