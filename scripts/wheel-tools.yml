# What builds the manylinux wheel. The sysroot sets the oldest glibc that it runs on, and CUDA's
# major version the oldest NVIDIA driver.
channels: [conda-forge]
dependencies:
  - sysroot_linux-64=2.28
  - gcc_linux-64=12
  - gxx_linux-64=12
  - cuda-nvcc=12.9
  - jansson
  - libzip
  - zlib
  - ocl-icd
  - opencl-headers
  - cmake
  - ninja
  - pkg-config
  - python=3.12
  - pip
  - scikit-build-core
  - auditwheel
  - patchelf
  - wheel
