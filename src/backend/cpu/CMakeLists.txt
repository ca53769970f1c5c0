file(GLOB tensor_sources CONFIGURE_DEPENDS tensor/*.c)
target_sources(bellmix_objects PRIVATE ${tensor_sources})

# These kernels have one precision, and no scalar twin.
macro(add_float64_table isa table source)
  set(name bmx_kernels_${isa}_${table})
  add_library(${name} OBJECT ${source})
  target_link_libraries(${name} PRIVATE bellmix_internal)
  target_compile_options(${name} PRIVATE ${ARGN})
  target_compile_definitions(${name} PRIVATE
    BMX_SIMD="backend/cpu/simd/${isa}.h" BMX_BITS=64 BMX_KERNELS=${name})
  list(APPEND objects $<TARGET_OBJECTS:${name}>)
endmacro()
macro(add_float64_kernels isa)
  add_float64_table(${isa} missing missing/kernels.c ${ARGN})
  add_float64_table(${isa} errors latent/errors.c ${ARGN})
endmacro()
add_float64_kernels(one_lane)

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
  add_float64_kernels(${isa} ${ARGN})
  set(objects ${objects} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_kernels(avx2 -mavx2 -mf16c -mfma -mpopcnt)
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mpopcnt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon)
endif()
set(objects ${objects} PARENT_SCOPE)
