file(GLOB tensor_sources CONFIGURE_DEPENDS tensor/*.c)
target_sources(bellmix_objects PRIVATE ${tensor_sources})

# The kernels for missing values have one precision, and no scalar twin.
macro(add_missing_kernels isa)
  add_library(bmx_kernels_${isa}_missing OBJECT missing/kernels.c)
  target_link_libraries(bmx_kernels_${isa}_missing PRIVATE bellmix_internal)
  target_compile_options(bmx_kernels_${isa}_missing PRIVATE ${ARGN})
  target_compile_definitions(bmx_kernels_${isa}_missing PRIVATE
    BMX_SIMD="backend/cpu/simd/${isa}.h" BMX_BITS=64 BMX_KERNELS=bmx_kernels_${isa}_missing)
  list(APPEND objects $<TARGET_OBJECTS:bmx_kernels_${isa}_missing>)
endmacro()
add_missing_kernels(one_lane)

# Compiles the kernel sources for an instruction set, in both precisions.
function(add_kernels isa)
  foreach(bits 32 64)
    set(name bmx_kernels_${isa}_${bits})
    add_library(${name} OBJECT vector/kernels.c tensor/vector/kernels.c)
    target_link_libraries(${name} PRIVATE bellmix_internal)
    target_compile_options(${name} PRIVATE ${ARGN})
    target_compile_definitions(${name} PRIVATE
      BMX_SIMD="backend/cpu/simd/${isa}.h" BMX_BITS=${bits} BMX_KERNELS=${name}
      BMX_TENSOR_KERNELS=${name}_tensors)
    list(APPEND objects $<TARGET_OBJECTS:${name}>)
  endforeach()
  target_sources(bmx_kernels_${isa}_32 PRIVATE vector/fixed.c)
  target_compile_definitions(bmx_kernels_${isa}_32 PRIVATE BMX_FIXED_KERNELS=bmx_kernels_${isa}_fixed)
  add_missing_kernels(${isa} ${ARGN})
  set(objects ${objects} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_kernels(avx2 -mavx2 -mf16c -mfma -mpopcnt)
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mpopcnt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon)
endif()
set(objects ${objects} PARENT_SCOPE)
