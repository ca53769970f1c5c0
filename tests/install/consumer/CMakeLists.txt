# A user's project, which knows bellmix only as it is installed.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES ${LANGUAGE})
find_package(bellmix 0.1 REQUIRED)

set_source_files_properties(consumer.c PROPERTIES LANGUAGE ${LANGUAGE})
foreach(library bellmix bellmix_static)
  add_executable(with_${library} consumer.c)
  target_link_libraries(with_${library} PRIVATE bellmix::${library})
endforeach()
