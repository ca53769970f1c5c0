"""What `cmake --install` and `cpack` lay down, used as another project would use it."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
CONSUMER = Path(__file__).with_name("consumer")
MEAN_AND_VARIANCE = "5.000 14.000\n"


def run(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def is_dynamic_user(program):
    return "libbellmix.so" in run("readelf", "--dynamic", program)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since it was made."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.rglob("libbellmix.so")
    return path


def test_the_command_runs(prefix):
    assert run(prefix / "bin/bellmix", "--version").startswith("bellmix 0.")


def test_the_man_page_has_every_command_and_option(prefix):
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/bellmix.1")
    overview = run(prefix / "bin/bellmix", "--help").split("Commands:")[1].split("Examples:")[0]
    commands = re.findall(r"^  (\w+)", overview, re.MULTILINE)
    assert {"fit", "pwl", "devices"} < set(commands)
    for command in commands:
        for line in run(prefix / "bin/bellmix", command, "--help").splitlines():
            assert line.rstrip() in page


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="this system has no dpkg")
def test_the_debian_package_names_its_needs_and_runs(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("bellmix_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert {"libc6", "libgomp1", "libjansson4"} < set(re.findall(r"lib\w+", depends))
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert run(usr / "bin/bellmix", "devices") == run(BUILD / "bellmix", "devices")
    assert (usr / "share/man/man1/bellmix.1").is_file()
    assert (usr / "include/bellmix/bellmix.h").is_file()


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package_gives_both_libraries(prefix, tmp_path, language):
    options = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLANGUAGE={language}"
    run("cmake", "-S", CONSUMER, "-B", tmp_path, *options)
    run("cmake", "--build", tmp_path)
    for name, dynamic in ("with_bellmix", True), ("with_bellmix_static", False):
        assert run(tmp_path / name) == MEAN_AND_VARIANCE
        assert is_dynamic_user(tmp_path / name) == dynamic


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_gives_the_flags(library, tmp_path, static):
    query = "pkg-config", "--cflags", "--libs", *["--static"] * static, "bellmix"
    flags = run(*query, PKG_CONFIG_PATH=str(library.parent / "pkgconfig"))
    if static:
        flags = flags.replace("-lbellmix", "-l:libbellmix.a")
    program = tmp_path / "consumer"
    run("cc", CONSUMER / "consumer.c", "-o", program, *shlex.split(flags))
    assert run(program, LD_LIBRARY_PATH=str(library.parent)) == MEAN_AND_VARIANCE
    assert is_dynamic_user(program) != static


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(prefix, compiler):
    headers = sorted((prefix / "include/bellmix").glob("*.h"))
    assert prefix / "include/bellmix/bellmix.h" in headers
    strict = "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"
    assert run(*compiler.split(), *strict, f"-I{prefix}/include", *headers) == ""


def symbols(*options):
    lines = run("nm", "--defined-only", "--extern-only", *options).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def test_the_shared_library_exports_just_what_the_headers_declare(prefix, library):
    """A name may join symbols.txt, but programs that are already built need every one in it."""
    headers = "".join(path.read_text() for path in (prefix / "include/bellmix").glob("*.h"))
    declared = set(re.findall(r"^BMX_API [^(;]*\b(bmx_\w+)\(", headers, re.MULTILINE))
    promised = set(Path(__file__).with_name("symbols.txt").read_text().split())
    assert symbols("--dynamic", library) == declared == promised


def test_the_static_library_keeps_to_its_prefix(library):
    names = symbols(library.with_suffix(".a"))
    assert "bmx_fit" in names
    assert {name for name in names if not name.startswith("bmx_")} == set()
