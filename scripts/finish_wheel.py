"""Finishes a wheel that auditwheel has repaired: finish_wheel.py CONDA_PREFIX WHEEL OUTPUT_FOLDER

It adds the licences of other people's code in it, and takes conda's prefix out of that code.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Package = dict[str, Any]  # a record in conda-meta

LINKED_STATICALLY = ("cuda-cudart-static_linux-64", "cuda-cccl_linux-64")


def owner(library: Path, packages: Iterable[Package]) -> Package:
    """The package that a library came from, before auditwheel put a hash in its name."""
    original = "lib/" + re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
    for package in packages:
        if original in package["files"]:
            return package
    sys.exit(f"{library.name} is not from conda-forge, so its licence is not known")


def licences(package: Package) -> list[Path]:
    unpacked = Path(package["link"]["source"])
    found = [path for path in unpacked.glob("*/licenses/**/*") if path.is_file()]
    if not found:
        sys.exit(f"there is no licence in {unpacked}")
    return found


def add_licences(root: Path, prefix: Path) -> None:
    records = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    used = [owner(library, packages.values()) for library in root.glob("bellmix.libs/*")]
    used += [packages[name] for name in LINKED_STATICALLY]
    texts = {package["name"]: licences(package) for package in used}
    # GCC's runtime libraries come with their exception to the GPL, but without the GPL itself.
    texts["libgomp"] += [p for p in licences(packages["ld_impl_linux-64"]) if p.name == "COPYING3"]

    (dist_info,) = root.glob("*.dist-info")
    for name, paths in texts.items():
        folder = dist_info / "licenses" / f"{name}-{packages[name]['version']}"
        folder.mkdir()
        for path in paths:
            shutil.copy(path, folder)


def remove_prefix(library: Path, prefix: Path) -> None:
    """Takes conda's prefix out of a library's C strings, which keep their places.

    The OpenCL loader then looks for drivers in /etc/OpenCL/vendors, as a system's own does.
    """

    def shorten(string: re.Match[bytes]) -> bytes:
        return string[0].replace(bytes(prefix), b"").ljust(len(string[0]), b"\0")

    pattern = re.escape(bytes(prefix)) + rb"[^\0]*"
    library.write_bytes(re.sub(pattern, shorten, library.read_bytes()))


def main() -> None:
    prefix, wheel, output = map(Path, sys.argv[1:])
    output.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        subprocess.run(["wheel", "unpack", "--dest", folder, wheel], check=True)
        (root,) = Path(folder).iterdir()
        add_licences(root, prefix)
        for library in root.glob("bellmix.libs/*"):
            remove_prefix(library, prefix)
        subprocess.run(["wheel", "pack", "--dest-dir", output, root], check=True)


if __name__ == "__main__":
    main()
