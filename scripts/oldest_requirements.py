"""Prints the oldest version that pyproject.toml allows of each package that users need."""

import re
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"

for line in PYPROJECT.read_text().splitlines():
    if line.startswith(("dependencies = ", "dask = ", "plot = ")):
        for name, version in re.findall(r'"([^">]+)>=([0-9.]+)"', line):
            print(f"{name}=={version}")
