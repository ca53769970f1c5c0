"""Runs R code against the package, as installed from its tarball."""

import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "build/r/library"


@cache
def install():
    subprocess.run(["make", "-C", ROOT / "r", "install"], check=True)


def run_r(code):
    """Returns what it prints. Warnings are errors."""
    install()
    done = subprocess.run(
        ["R", "--vanilla", "--no-echo"],
        input=f"options(warn = 2)\n{code}",
        env=os.environ | {"R_LIBS": str(LIBRARY)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
    return done.stdout
