"""Runs each page's sh, python and c blocks in order, in a folder that looks like a checkout.

Its r blocks then run as one script. Warnings are errors. The exceptions show in the block itself:

- One that starts with the comment "Needs an NVIDIA GPU" is only compiled without one, or
  without PyTorch.
- C with no main() is only compiled, after bellmix.h.
- Commands that would change the machine do not: `make` is a dry run, and `pip`, `R` and `sudo` do
  nothing. tests/install does those installations in folders of its own.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from manual import PAGES, ROOT, blocks

from r_package import run_r

NEEDS_GPU = "# Needs an NVIDIA GPU"
HARMLESS = f"""
make() {{ command make --dry-run -C '{ROOT}' "$@"; }}
pip() {{ :; }}
R() {{ :; }}
sudo() {{ :; }}
"""


def run(*command, script=None):
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, f"{script or command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of someone who has installed the build."""
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    (library,) = prefix.rglob("libbellmix.so")
    first = {
        "PATH": [prefix / "bin", Path(sys.executable).parent],
        "PKG_CONFIG_PATH": [library.parent / "pkgconfig"],
        "LD_LIBRARY_PATH": [library.parent],
    }
    return {
        name: ":".join([*map(str, folders), *filter(None, [os.environ.get(name)])])
        for name, folders in first.items()
    } | {"HYDRA_LAUNCHER": "fork", "HYDRA_IFACE": "lo", "MPLBACKEND": "agg"}


@pytest.fixture(scope="module")
def has_gpu():
    devices = run(ROOT / "build/bellmix", "devices").splitlines()
    return find_spec("torch") and any(re.match(r"cuda[:\d]*,yes,", line) for line in devices)


@pytest.fixture
def checkout(installed, tmp_path, monkeypatch):
    for name, value in installed.items():
        monkeypatch.setenv(name, value)
    for name in "build", "examples", "python":
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


def try_sh(block, runnable):
    options = "-e", "-u", "-o", "pipefail", *["-n"] * (not runnable)
    return run("bash", *options, "-c", HARMLESS + block.code, script="")


def try_python(block, runnable, names):
    code = compile("\n" * block.line + block.code, block.page, "exec")  # keeps the line numbers
    if runnable:
        exec(code, names)


def try_c(block):
    whole = "int main(" in block.code
    flags = run("pkg-config", "--cflags", *["--libs"] * whole, "bellmix").split()
    flags += [] if whole else ["-fsyntax-only", "-include", "bellmix/bellmix.h"]
    strict = "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    source = f'#line {block.line + 1} "{block.page}"\n{block.code}'
    run("cc", *strict, "-xc", "-", *flags, script=source)
    if whole:
        assert run("./a.out")


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples(page, has_gpu):
    if page.name == "pytorch.md":
        pytest.importorskip("torch")
    names = {"__name__": "__main__"}
    for block in blocks(page):
        runnable = has_gpu or not block.code.startswith(NEEDS_GPU)
        match block.language:
            case "sh":
                try_sh(block, runnable)
            case "python":
                try_python(block, runnable, names)
            case "c":
                try_c(block)
            case other:
                assert other in ("r", "text", "diff"), f"line {block.line}: nothing tests {other!r}"
    if r_code := [block.code for block in blocks(page) if block.language == "r"]:
        run_r("".join(r_code))


@pytest.mark.usefixtures("checkout")
def test_the_tutorial_shows_what_the_command_prints_and_draws():
    printed = None
    for block in blocks(ROOT / "docs/tutorial.md"):
        if block.language == "sh":
            printed = try_sh(block, runnable=True)
        elif block.language == "text":
            assert block.code == printed

    def words(picture):  # coordinates may differ in the last digit between processors
        return re.findall(r">([^<]+)</text>", picture.read_text())

    for picture in (ROOT / "docs/tutorial").iterdir():
        assert words(picture) == words(Path(picture.name)), f"draw {picture.name} again"


def test_the_demo_finds_the_species_and_the_readmes_model(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "build").mkdir()
    for name in "examples", "build/bellmix":
        (tmp_path / name).symlink_to(ROOT / name)
    counts = re.findall(r"^ +(\d+) (\w+),(\d)$", run(tmp_path / "scripts/demo.sh"), re.MULTILINE)
    largest = sorted(counts, key=lambda count: int(count[0]))[-3:]
    sizes, species, components = zip(*largest, strict=True)
    assert len(set(species)) == len(set(components)) == 3
    assert sum(map(int, sizes)) > 0.97 * 344
    for picture in tmp_path / "build/penguins.svg", ROOT / "docs/penguins.svg":
        assert "3 components, tied covariance" in picture.read_text()
