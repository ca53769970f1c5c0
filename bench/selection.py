"""bellmix.select beside mclustBIC on the same four models: python bench/selection.py [CSV ...]

Needs R with mclust (Debian's r-cran-mclust). Tables of your own must hold only numbers, under a
header. Times leave out reading. Each is the best of three calls, or of as many as mclust begins in
three seconds.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bellmix
from measure import Record, best_seconds, print_table, processor, verdict

TABLES = Path(__file__).resolve().parents[2] / "shared/data/tables"
LEFT_OUT = {
    "faithful": [],
    "iris": ["Species"],
    "acidity": [],
    "wine": ["Class"],
    "penguins": ["species", "island", "sex", "year"],
    "quakes": ["rownames"],
    "gvhd-control": [],
    "gvhd-pos": [],
}
TYPES = {"VII": "spherical", "VVI": "diag", "EEE": "tied", "VVV": "full", "E": "tied", "V": "full"}

MCLUST = """
suppressMessages(library(mclust))
X <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
models <- if (ncol(X) == 1) c("E", "V") else c("VII", "VVI", "EEE", "VVV")
times <- c()
while (length(times) < 3 && sum(times) < 3) {
    set.seed(1)
    times <- c(times, system.time(bic <- mclustBIC(X, modelNames = models, verbose = FALSE))[3])
}
best <- which(bic == max(bic, na.rm = TRUE), arr.ind = TRUE)[1, ]
cat(min(times), sprintf("%.4f", -max(bic, na.rm = TRUE)), best[1], models[best[2]])
"""


def run_mclust(X: np.ndarray) -> tuple[float, float, str]:
    """Its seconds, its best BIC with our sign, and that model."""
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "select.R"), Path(folder, "rows.csv")
        script.write_text(MCLUST)
        np.savetxt(rows, X, delimiter=",")
        seconds, bic, k, name = subprocess.check_output(
            ["Rscript", script, rows], text=True
        ).split()
    return float(seconds), float(bic), f"{k} {TYPES[name]}"


def compare(name: str, X: np.ndarray) -> Record:
    their_seconds, their_bic, their_model = run_mclust(X)
    best = bellmix.select(X).table[0]
    seconds = best_seconds(partial(bellmix.select, X), budget=0)
    ratio = their_seconds / seconds
    return {
        "table": f"{name}, {len(X)} x {X.shape[1]}",
        "mclust's choice": their_model,
        "its BIC": f"{their_bic:.2f}",
        "our choice": f"{best['n_components']} {best['covariance_type']}",
        "our BIC": f"{best['bic']:.2f}" + " (WORSE)" * (best["bic"] > their_bic + 1e-3),
        "mclust s": their_seconds,
        "bellmix s": seconds,
        "ratio": verdict(ratio, 5) if name == "gvhd-pos" else f"{ratio:.1f}x",
    }


def main() -> None:
    if not shutil.which("Rscript"):
        sys.exit("This benchmark needs R and mclust: apt-get install r-cran-mclust")
    paths = [Path(path) for path in sys.argv[1:]] or [TABLES / f"{name}.csv" for name in LEFT_OUT]
    print(f"bellmix: {processor()}; mclust: one thread\n")
    records = []
    for path in paths:
        frame = pd.read_csv(path).drop(columns=LEFT_OUT.get(path.stem, []), errors="ignore")
        records.append(compare(path.stem, frame.dropna().to_numpy(float)))
    print_table(records)


if __name__ == "__main__":
    main()
