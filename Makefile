# Short cuts over CMake. `make demo`, `test`, `wheel`, `bench` and `lint` first install what they lack.

JOBS ?= $(shell nproc)
RELEASE ?= OFF
VENV := .venv/bin
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all deb wheel r demo check test test-c test-sanitized test-neon test-python test-r test-torch \
        test-oldest test-fuzz bench lint clean checked-build cross-build test-tools test-venv

# $(call build,FOLDER,CMAKE OPTIONS) and $(call install-python,EXTRAS,PIP OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING $(2) && MAKEFLAGS=-s cmake --build $(1) -j $(JOBS)
install-python = $(VENV)/python -m pip install --quiet --disable-pip-version-check --no-compile '.[$(1)]' $(2)
CHECKED := -DBELLMIX_TESTS=ON -DBELLMIX_WERROR=ON
NO_GPU := -DBELLMIX_CUDA=OFF -DBELLMIX_OPENCL=OFF
CTEST := ctest --output-on-failure --no-tests=error -j $(JOBS)
# Test processes share the cores, so their idle threads must not spin.
PYTEST = OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(VENV)/python -m pytest -q -n $(JOBS) --dist worksteal
QUICK_TESTS := tests/python/engine tests/python/test_search.py
TORCH_TESTS := $(patsubst %,tests/python/engine/test_%.py,torch_rows small_tensors gradients tensor_arrays) \
               tests/python/test_to_torch.py 'tests/docs/test_examples.py::test_examples[pytorch.md]'

all:
	$(call build,build,-DBELLMIX_TESTS=OFF -DBELLMIX_WERROR=OFF -DBELLMIX_CUDA_COMMON=$(RELEASE))

deb:
	scripts/setup.sh build package
	$(MAKE) all RELEASE=ON
	cd build && cpack

wheel:
	scripts/wheel.sh

r:
	$(MAKE) -C r tarball

demo:
	scripts/setup.sh build
	$(MAKE) all
	@scripts/demo.sh

# The tests that matter most, for use between edits.
check: test-venv
	$(VENV)/python scripts/check_layers.py build
	cd build && $(CTEST) -R '^test_'
	$(PYTEST) -k 'not opencl and not cuda and not narrower' $(QUICK_TESTS)

test: test-c test-sanitized test-neon test-fuzz test-r test-python

test-c: checked-build
	cd build && $(CTEST)

test-sanitized: test-venv
	$(call build,build-sanitize,$(CHECKED) $(NO_GPU) -DBELLMIX_SANITIZE=ON)
	cd build-sanitize && $(CTEST)
	BELLMIX_COMMAND=build-sanitize/bellmix $(PYTEST) tests/cli

test-neon: cross-build
	cd build-aarch64 && $(CTEST)

# The command's other tests run under the sanitisers.
test-python: checked-build test-venv
	$(PYTEST) tests/install tests/docs tests/python tests/cli/test_large_data.py

test-r: test-tools
	$(MAKE) -C r check

# PyTorch comes from conda-forge, whose build for CPUs is a fifth the size of PyPI's. Its Python borrows
# the other packages.
build-torch: | test-venv
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $$PWD/$@ \
	    python=$$($(VENV)/python -c 'import sysconfig; print(sysconfig.get_python_version())') 'pytorch=*=cpu_generic*'

test-torch: private VENV := build-torch/bin
test-torch: build-torch
	PYTHONPATH=$$(echo $$PWD/.venv/lib/python*/site-packages) $(PYTEST) -k 'not opencl' $(TORCH_TESTS)

# The oldest declared version of each dependency. They have wheels for Python 3.10 and 3.11.
OLDEST_PYTHON ?= python3
test-oldest: VENV := build-oldest/bin
test-oldest: checked-build
	$(OLDEST_PYTHON) -m venv build-oldest
	$(VENV)/python -m pip install --quiet $$($(VENV)/python scripts/oldest_requirements.py) \
	    hypothesis ml-dtypes opencv-python-headless polars pytest pytest-xdist scikit-image zarr
	PYTHONPATH=$$PWD/python BELLMIX_LIBRARY=$$PWD/build/libbellmix.so $(PYTEST) tests/python

test-fuzz: checked-build test-venv
	cmake -S tests/fuzz -B build-fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang
	MAKEFLAGS=-s cmake --build build-fuzz -j $(JOBS)
	$(VENV)/python tests/fuzz/run.py $(FUZZ_OPTIONS)

bench:
	scripts/setup.sh build python
	$(call install-python,bench)
	$(VENV)/python bench/run.py $(BENCH_OPTIONS)

lint: checked-build cross-build test-venv
	scripts/setup.sh lint
	$(VENV)/python scripts/lint_c.py build build-aarch64
	$(VENV)/python scripts/check_layers.py build
	$(VENV)/ruff check .
	$(VENV)/ruff format --check .
	$(VENV)/mypy python
	$(MAKE) -C r lint

clean:
	rm -rf build build-sanitize build-aarch64 build-fuzz build-oldest build-torch build-wheel

test-tools:
	scripts/setup.sh build python test package

# The package takes the libraries that are already built. One test has pip build its own.
test-venv: checked-build
	$(call install-python,test,--config-settings=wheel.cmake=false)
	cp build/libbellmix.so build/libbellmix-*.so .venv/lib/python*/site-packages/bellmix

checked-build: test-tools
	$(call build,build,$(CHECKED))

cross-build: test-tools
	$(call build,build-aarch64,$(CHECKED) $(NO_GPU) -DBELLMIX_CLI=OFF -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake)
