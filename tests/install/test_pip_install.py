"""Installing into a new environment that sees a C compiler and little else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ("cc", "as", "ld", "ar", "ranlib", "strip", "git", "git-upload-pack", "uname")
FIT = """
import importlib.resources, sys
import bellmix
assert bellmix.__file__.startswith(sys.prefix)
assert (importlib.resources.files("bellmix") / "py.typed").is_file()
print(*sorted(bellmix.GaussianMixture(2).fit([[-1], [1], [99], [101]]).means_.round().ravel() + 1))
"""


@pytest.fixture
def python(tmp_path):
    """Runs the new environment's Python, outside the checkout, and returns what it prints."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in TOOLS:
        (tools / tool).symlink_to(shutil.which(tool))
    hidden = ("PYTHON", "BELLMIX", "CUDA", "CMAKE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    environment |= {"PATH": str(tools), "CC": "cc"}

    def run(*arguments):
        command = [tmp_path / "venv/bin/python", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_wheel_builds_installs_and_fits(python, tmp_path):
    """A git checkout gives its latest commit, as it would to `pip install git+...`."""
    source = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else ROOT
    quickly = "--config-settings=cmake.define.CMAKE_C_FLAGS_RELEASE=-Og"
    python("-m", "pip", "wheel", "--no-deps", quickly, source)
    (wheel,) = tmp_path.glob("bellmix-*-py3-none-linux_*.whl")
    python("-m", "pip", "install", "--no-compile", wheel)
    assert python("-c", FIT).split() == ["1.0", "101.0"]
    if (ROOT / "build/libbellmix-opencl.so").exists():
        assert "bellmix/libbellmix-opencl.so" in ZipFile(wheel).namelist()
