"""Building with pip, in a new environment that sees a C compiler and little else."""

import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[2]
COMPILER = ("cc", "as", "ld", "ar", "ranlib", "strip", "uname")
QUICKLY = "--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-Og"
HAS_OPENCL = (ROOT / "build/libbellmix-opencl.so").exists()


def test_a_compiler_alone_gives_the_package_without_the_command(environment):
    """A git checkout gives its latest commit, as it would to `pip install git+...`."""
    environment.add_tools(*COMPILER, "git", "git-upload-pack")
    environment.variables |= {"PKG_CONFIG_LIBDIR": str(environment.folder), "PKG_CONFIG_PATH": ""}
    source = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else ROOT
    environment.run("pip", "wheel", "--no-deps", QUICKLY, source)
    (wheel,) = environment.folder.glob("bellmix-*-py3-none-linux_*.whl")
    environment.run("pip", "install", "--no-compile", wheel)
    environment.check_package()
    assert not (environment.prefix / "bin/bellmix").exists()
    assert ("bellmix/libbellmix-opencl.so" in ZipFile(wheel).namelist()) == HAS_OPENCL


def test_a_source_archive_gives_the_command_too_and_no_cuda_without_a_card(environment):
    """NumPy is not installed, so this also shows that the command does not import the package."""
    environment.add_tools(*COMPILER, "pkg-config")
    nvcc = environment.prefix / "bin/nvcc"
    nvcc.write_text('#!/bin/sh\n: >"$0.ran"\n')
    nvcc.chmod(0o755)
    environment.run("pip", "install", "--no-compile", "build")
    environment.run("python", "-m", "build", "--sdist", "--outdir", ".", ROOT)
    (archive,) = environment.folder.glob("bellmix-*.tar.gz")
    environment.run("pip", "install", "--no-deps", QUICKLY, archive)

    environment.check_command()
    assert not nvcc.with_suffix(".ran").exists()
    _, cpu, cuda, *opencl = environment.run("bellmix", "devices").splitlines()
    assert "its module was not built" in cuda
    built = subprocess.check_output([ROOT / "build/bellmix", "devices"], text=True).splitlines()
    assert [cpu, *opencl] == [line for line in built if line.startswith(("cpu", "opencl"))]
