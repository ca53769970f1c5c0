# One loadable module for each kind of GPU whose toolkit is found. They share this folder's sources.
option(BELLMIX_CUDA "Build the CUDA back end, if nvcc is found" ON)
option(BELLMIX_OPENCL "Build the OpenCL back end, if its headers and loader are found" ON)
option(BELLMIX_CUDA_COMMON "Build machine code for all the common NVIDIA cards, as a release does" OFF)

file(GLOB shared_sources CONFIGURE_DEPENDS *.c)

function(add_back_end name)
  add_library(bellmix-${name} MODULE ${ARGN} ${shared_sources}
    ../../core/cores.c ../../core/memory.c ../../core/system.c ../../core/threads.c)
  target_link_libraries(bellmix-${name} PRIVATE bellmix_internal)
  target_compile_definitions(bellmix-${name} PRIVATE
    BMX_VERSION="${PROJECT_VERSION}" BMX_MODULE_NAME="${name}")
  target_link_options(bellmix-${name} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
  install(TARGETS bellmix-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  if(SKBUILD)
    install(TARGETS bellmix-${name} DESTINATION bellmix COMPONENT python)
  endif()
endfunction()

# Joins the source of one OpenCL program into opencl_NAME.c.
function(embed_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" KERNELS)
  list(TRANSFORM program_KERNELS REPLACE ".+" "kernels/\\0.cl")
  set(parts ../opencl/dialect.cl ../sweep.h kernels/task.h
    ${program_UNPARSED_ARGUMENTS} ${program_KERNELS})
  list(TRANSFORM parts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  add_custom_command(OUTPUT opencl_${name}.c
    COMMAND ${CMAKE_COMMAND} "-DPARTS=${parts}" -DNAME=opencl_${name}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/../opencl/embed.cmake
    DEPENDS ${parts} ../opencl/embed.cmake VERBATIM)
endfunction()

if(BELLMIX_OPENCL)
  find_package(OpenCL 1.2)
endif()
if(BELLMIX_OPENCL AND OpenCL_FOUND)
  set(tensor_prelude kernels/tensor_task.h ../opencl/tensor_dialect.cl)
  embed_program(mixture
    KERNELS common rows panel rescore finish score emit sum factors totals step seed gradient)
  embed_program(softmax ${tensor_prelude} KERNELS grid items exponentials team softmax packed)
  embed_program(elementwise ${tensor_prelude} KERNELS grid difference pwl)
  add_back_end(opencl ../opencl/device.c ../opencl/platform.c ../opencl/programs.c
    ../opencl/tensor_device.c opencl_mixture.c opencl_softmax.c opencl_elementwise.c)
  target_link_libraries(bellmix-opencl PRIVATE OpenCL::OpenCL)
endif()

# Sets `cards` to the compute capabilities to build for. With no card here, pip wants none.
function(choose_cards)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE present ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" wanted "${present}")
  string(REPLACE "." "" wanted "${wanted}")
  if(BELLMIX_CUDA_COMMON)
    set(wanted 75 80 86 90 100 120) # 86 serves 89 too
  elseif(NOT wanted AND NOT SKBUILD)
    set(wanted 90)
  endif()
  set(cards ${wanted} PARENT_SCOPE)
endfunction()

# Machine code for the cards given. Others get PTX, which the driver compiles at first use.
function(choose_architectures)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(chosen 75-virtual)
  foreach(card ${ARGN})
    if(card GREATER_EQUAL 75 AND known MATCHES "sm_${card}\n")
      if(card EQUAL 90 AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.1)
        set(card 90a) # with Hopper's own matrix instructions; older CMakes may refuse the name
      endif()
      list(APPEND chosen ${card}-real)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  set(CMAKE_CUDA_ARCHITECTURES ${chosen} PARENT_SCOPE)
endfunction()

if(BELLMIX_CUDA AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  choose_cards()
  if(NOT cards)
    message(STATUS "The CUDA back end is left out: there is no card, and CUDAARCHS names none.")
    return()
  endif()
endif()
if(BELLMIX_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(BELLMIX_CUDA AND CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
  if(NOT nvcc_version MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
    message(WARNING "The CUDA back end is left out: it needs nvcc 12 or later.")
    return()
  endif()
  if(cards)
    choose_architectures(${cards})
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  # Sums must round the same way in every kernel, so only fma() fuses.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
  add_back_end(cuda ../cuda/device.c ../cuda/pinned.c ../cuda/platform.c ../cuda/probe.cu
    ../cuda/screen.cu ../cuda/wide_screen.cu ../cuda/matrix_screen.cu ../cuda/tensor_device.c
    ../cuda/tensor_kernels.cu)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_source_files_properties(../cuda/platform.c PROPERTIES
    COMPILE_DEFINITIONS "BMX_CUDA_ARCHITECTURES=\"${architectures}\"")
  target_include_directories(bellmix-cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  foreach(float64 0 1)
    add_library(bellmix_cuda_kernels_${float64} OBJECT ../cuda/kernels.cu)
    target_link_libraries(bellmix_cuda_kernels_${float64} PRIVATE bellmix_internal)
    target_compile_definitions(bellmix_cuda_kernels_${float64} PRIVATE IS_FLOAT64=${float64})
    target_link_libraries(bellmix-cuda PRIVATE bellmix_cuda_kernels_${float64})
  endforeach()
endif()
