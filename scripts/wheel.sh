#!/bin/sh
# Builds the manylinux wheel into dist/, with conda-forge's compilers and libraries.
set -eu
cd "$(dirname "$0")/.."

work=$PWD/build-wheel
tools=$work/tools

if [ "$(uname -sm)" != "Linux x86_64" ]; then
    echo "The wheel is built on Linux, for x86-64. Elsewhere, use 'pip install .'" >&2
    exit 1
fi
if ! cmp -s scripts/wheel-tools.yml "$tools/wheel-tools.yml"; then
    if ! command -v micromamba >/dev/null; then
        echo "The wheel's compilers come from conda-forge: put micromamba on PATH to fetch them." >&2
        echo "It is one file, from the mamba project. 'pip install .' does not need it." >&2
        exit 1
    fi
    echo "Installing the wheel's compilers and libraries in $tools"
    rm -rf "$work"
    micromamba create --yes --quiet --override-channels --channel conda-forge \
        --prefix "$tools" --file scripts/wheel-tools.yml
    cp scripts/wheel-tools.yml "$tools"
fi

# The environment is not activated, since that would add conda's own compiler flags.
unset CFLAGS CMAKE_ARGS CUDAARCHS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH
export PATH="$tools/bin:$PATH" CMAKE_PREFIX_PATH="$tools" CUDACXX="$tools/bin/nvcc"
export CC="$tools/bin/x86_64-conda-linux-gnu-gcc" CUDAHOSTCXX="$tools/bin/x86_64-conda-linux-gnu-g++"
export CUDAFLAGS=-Xfatbin=-compress-all

rm -rf "$work/plain" "$work/repaired"
python -m pip wheel --verbose --no-build-isolation --no-deps --wheel-dir "$work/plain" \
    -C build-dir="$work/cmake" -C cmake.define.BELLMIX_CUDA_COMMON=ON \
    -C cmake.define.CMAKE_MODULE_LINKER_FLAGS="-static-libgcc -static-libstdc++" .
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$work/repaired" \
    "$work"/plain/*.whl
python scripts/finish_wheel.py "$tools" "$work"/repaired/*.whl dist
