# find_package(bellmix) gives bellmix::bellmix, which is shared, and bellmix::bellmix_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

# The static library links OpenMP's C runtime, which a project in C++ alone finds under CXX.
if(CMAKE_C_COMPILER_LOADED)
  find_dependency(OpenMP COMPONENTS C)
else()
  find_dependency(OpenMP COMPONENTS CXX)
  if(NOT TARGET OpenMP::OpenMP_C)
    add_library(OpenMP::OpenMP_C INTERFACE IMPORTED)
    target_link_libraries(OpenMP::OpenMP_C INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/bellmix-targets.cmake)
