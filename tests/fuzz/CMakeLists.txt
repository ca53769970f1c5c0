# A project of its own, since it needs clang. It compiles the parsers again, with instrumentation,
# and takes the rest from the static library of an ordinary build.
cmake_minimum_required(VERSION 3.18)
project(bellmix_fuzz LANGUAGES C)

get_filename_component(root ../.. ABSOLUTE)
set(BELLMIX_ARCHIVE ${root}/build/libbellmix.a CACHE FILEPATH "The static library")
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET jansson libzip zlib)

file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${root}/src/formats/*.c ${root}/src/fixed/table.c
  ${root}/cli/input/*.c ${root}/cli/rows/*.c ${root}/cli/support/options.c ${root}/cli/commands/pwl.c ${root}/cli/commands/select.c)
file(GLOB_RECURSE others CONFIGURE_DEPENDS *.c ${root}/cli/*.c)
list(REMOVE_ITEM others ${parsers})

add_executable(fuzz ${parsers} ${others})
target_include_directories(fuzz PRIVATE ${root}/include ${root}/src ${root}/cli)
target_compile_definitions(fuzz PRIVATE _GNU_SOURCE)
target_compile_options(fuzz PRIVATE -std=c11 -gline-tables-only -ffp-contract=off -Wall -Wextra -Werror)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzz PRIVATE ${BELLMIX_ARCHIVE} PkgConfig::libraries -l:libgomp.so.1 m)

# The depth of the stack varies with its random address, and would make a seeded run vary too.
set(instrumented -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all
  -fno-sanitize-coverage=stack-depth)
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS "${instrumented}")

# Stand-ins, which fuzz.h declares.
set_source_files_properties(${root}/cli/main.c PROPERTIES COMPILE_DEFINITIONS main=command_main)
set_source_files_properties(${root}/cli/support/options.c PROPERTIES COMPILE_DEFINITIONS exit=leave_command)
set_source_files_properties(${root}/src/formats/archive.c PROPERTIES COMPILE_DEFINITIONS fopen=open_in_folder)
set_source_files_properties(${root}/src/formats/checkpoint.c PROPERTIES
  COMPILE_DEFINITIONS bmx_replace_file=replace_quickly)
