"""The wheel that `make wheel` has left in dist. Building it takes too long for a test."""

import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).resolve().parents[2]
VENDORED = {
    "libbz2": "bzip2",
    "libcrypto": "openssl",
    "libgomp": "libgomp",
    "libjansson": "jansson",
    "libOpenCL": "ocl-icd",
    "libzip": "libzip",
}


@pytest.fixture
def wheel():
    wheels = list(ROOT.glob("dist/bellmix-*-py3-none-manylinux_2_28_x86_64.whl"))
    if not wheels:
        pytest.skip("`make wheel` has not been run")
    return max(wheels, key=lambda path: path.stat().st_mtime)


def test_without_micromamba_the_build_says_what_it_needs(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for tool in "cmp", "dirname":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    (tmp_path / "uname").write_text("#!/bin/sh\necho Linux x86_64\n")
    (tmp_path / "uname").chmod(0o755)
    script = tmp_path / "scripts/wheel.sh"
    done = subprocess.run([script], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "put micromamba on PATH" in done.stderr


def test_each_library_in_it_has_its_licence(wheel):
    paths = [Path(name) for name in ZipFile(wheel).namelist() if not name.endswith("/")]
    libraries = {path.name.split("-")[0] for path in paths if path.parent.name == "bellmix.libs"}
    licensed = {p.parent.name.rsplit("-", 1)[0] for p in paths if p.match("licenses/*/*")}
    assert libraries == set(VENDORED)
    assert {*VENDORED.values(), "cuda-cudart-static_linux-64"} <= licensed


def test_no_library_in_it_looks_for_files_where_it_was_built(wheel):
    with ZipFile(wheel) as archive:
        libraries = [name for name in archive.namelist() if name.startswith("bellmix.libs/lib")]
        assert libraries
        assert [name for name in libraries if b"build-wheel" in archive.read(name)] == []


@pytest.mark.install
def test_it_installs_without_a_compiler_and_loads_both_gpu_modules(wheel, environment):
    environment.run("pip", "install", "--no-compile", wheel)
    environment.check_package()
    environment.check_command()

    devices = environment.run("bellmix", "devices")
    assert "does not load" not in devices
    has_driver = any(Path("/etc/OpenCL/vendors").glob("*.icd"))
    assert ("opencl:0,yes," in devices) == has_driver
