# What every part of the library is compiled with.
add_library(bellmix_internal INTERFACE)
target_include_directories(bellmix_internal INTERFACE . ../include)
target_link_libraries(bellmix_internal INTERFACE OpenMP::OpenMP_C Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB_RECURSE mixture CONFIGURE_DEPENDS mixture/*.c)
file(GLOB sources CONFIGURE_DEPENDS core/*.c tensor/*.c fixed/*.c formats/*.c display/*.c
  backend/*.c backend/cpu/*.c)
add_library(bellmix_objects OBJECT ${sources} ${mixture})
target_link_libraries(bellmix_objects PRIVATE bellmix_internal)
target_compile_definitions(bellmix_objects PRIVATE BMX_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:bellmix_objects>)
add_subdirectory(backend/cpu)

add_library(bellmix SHARED ${objects})
add_library(bellmix_static STATIC ${objects})
set_target_properties(bellmix PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(bellmix PRIVATE LINKER:-z,nodelete) # its threads outlive dlclose()
set_target_properties(bellmix_static PROPERTIES OUTPUT_NAME bellmix)
foreach(library bellmix bellmix_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE OpenMP::OpenMP_C Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()

add_subdirectory(backend/gpu)
