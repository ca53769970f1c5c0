"""Runs R's mclust for the benchmarks that stand beside it, and reads their tables."""

import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TABLES = Path(__file__).resolve().parents[2] / "shared/data/tables"
CLASSES = {"iris": "Species", "wine": "Class", "penguins": "species", "olive": "class"}
LEFT_OUT = {"penguins": ["island", "sex", "year"], "quakes": ["rownames"]}

# cpu() gives the least CPU time of three calls, or of as many as begin in three seconds.
PRELUDE = """
suppressMessages(library(mclust))
options(digits = 17)
given <- function(name) as.matrix(read.csv(paste0(name, ".csv"), header = FALSE))
cpu <- function(call) {
    times <- c()
    while (length(times) < 3 && sum(times) < 3) {
        set.seed(1)
        times <- c(times, sum(system.time(call())[1:2]))
    }
    min(times)
}
"""


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The complete rows' measurements, and their classes as numbers, if those are known."""
    frame = pd.read_csv(path).drop(columns=LEFT_OUT.get(path.stem, [])).dropna()
    classes = pd.factorize(frame.pop(CLASSES[path.stem]))[0] if path.stem in CLASSES else None
    return frame.to_numpy(float), classes


def run(script: str, **arrays: Any) -> list[list[str]]:
    """The words of each line that the script prints. It reads an array by given("name")."""
    if not shutil.which("Rscript"):
        sys.exit("This benchmark needs R and mclust: apt-get install r-cran-mclust")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.R").write_text(PRELUDE + script)
        for name, array in arrays.items():
            np.savetxt(Path(folder, f"{name}.csv"), array, delimiter=",")
        printed = subprocess.check_output(["Rscript", "script.R"], text=True, cwd=folder)
    return [line.split() for line in io.StringIO(printed)]


def cpu_seconds(call: Callable[[], object]) -> float:
    """The least CPU time of three calls."""
    times = []
    for _ in range(3):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)
