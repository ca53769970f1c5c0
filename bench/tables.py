"""Default fits of ten public tables, beside scikit-learn's and mclust's: python bench/tables.py

Each fit has the k full components of best-known.csv, and its shortfall is the nats by which it
ends below the likelihood there. Shortfalls, adjusted Rand indices against the known classes, and
times are means over the seeds. A seed's time is the best of three fits, and scikit-learn gets the
better of one thread and all. mclust needs R (Debian's r-cran-mclust), and is left out without it.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn.mixture
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from bellmix import GaussianMixture
from measure import Record, best_seconds, print_table, processor, seconds, verdict

TABLES = Path(__file__).resolve().parents[2] / "shared/data/tables"
CLASSES = {"iris": "Species", "wine": "Class", "penguins": "species", "olive": "class"}
NO_MEASUREMENTS = [*CLASSES.values(), "island", "sex", "year", "rownames"]

MCLUST = """
suppressMessages(library(mclust))
a <- commandArgs(TRUE)
X <- as.matrix(read.csv(a[1], header = FALSE))
for (seed in seq_len(as.integer(a[3]))) {
    times <- sapply(1:3, function(i) {
        set.seed(seed)
        began <- Sys.time()
        fit <<- Mclust(X, as.integer(a[2]), if (ncol(X) == 1) "V" else "VVV", verbose = FALSE)
        as.numeric(Sys.time() - began, units = "secs")
    })
    if (!is.null(fit)) cat(min(times), sprintf("%.4f", fit$loglik), fit$classification, "\\n")
}
"""


class Fit(NamedTuple):
    seconds: float
    log_likelihood: float
    labels: np.ndarray


def read_table(name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The complete rows' measurements, and their classes if those are known."""
    frame = pd.read_csv(TABLES / f"{name}.csv")
    rows = frame.drop(columns=NO_MEASUREMENTS, errors="ignore").dropna()
    classes = frame[CLASSES[name]][rows.index].to_numpy() if name in CLASSES else None
    return np.ascontiguousarray(rows, float), classes


def best_of_threads(call: Callable[[], object]) -> float:
    with threadpool_limits(1):
        alone = best_seconds(call, budget=0)
    return min(alone, best_seconds(call, budget=0))


def fit_in_python(estimator: Any, timer: Any, X: np.ndarray, k: int, seeds: int) -> list[Fit]:
    models = [estimator(k, random_state=seed) for seed in range(seeds)]
    return [Fit(timer(partial(m.fit, X)), m.score(X) * len(X), m.predict(X)) for m in models]


def fit_in_r(X: np.ndarray, k: int, seeds: int) -> list[Fit]:
    """mclust gives no fit where its one start ends in a singular covariance."""
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "fit.R"), Path(folder, "rows.csv")
        script.write_text(MCLUST)
        np.savetxt(rows, X, delimiter=",")
        output = subprocess.check_output(["Rscript", script, rows, str(k), str(seeds)], text=True)
    lines = (np.array(line.split(), float) for line in output.splitlines())
    return [Fit(line[0], line[1], line[2:].astype(int)) for line in lines]


OUR_TIME = partial(best_seconds, budget=0)
SIDES = {
    "bellmix": partial(fit_in_python, GaussianMixture, OUR_TIME),
    'algorithm="em"': partial(fit_in_python, partial(GaussianMixture, algorithm="em"), OUR_TIME),
    "scikit-learn": partial(fit_in_python, sklearn.mixture.GaussianMixture, best_of_threads),
    **({"mclust": fit_in_r} if shutil.which("Rscript") else {}),
}


def compare(name: str, k: int, best: float, seeds: int) -> list[Record]:
    X, classes = read_table(name)
    return [
        {
            "table": name,
            "library": side,
            "shortfall": fmean(round(max(best - fit.log_likelihood, 0), 2) for fit in fits),
            "ARI": None
            if classes is None
            else fmean(adjusted_rand_score(classes, fit.labels) for fit in fits),
            "ms": 1e3 * fmean(fit.seconds for fit in fits),
        }
        for side, fit_all in SIDES.items()
        if (fits := fit_all(X, k, seeds))
    ]


def summarise(side: str, records: list[Record]) -> Record:
    theirs = {r["table"]: r["ms"] for r in records if r["library"] == "scikit-learn"}
    own = [r for r in records if r["library"] == side]
    ratios = [theirs[r["table"]] / r["ms"] for r in own]
    return {
        "library": side,
        "tables": len(own),
        "mean shortfall": fmean(r["shortfall"] for r in own),
        "tables over 10": sum(r["shortfall"] > 10 for r in own),
        "mean ARI": fmean(r["ARI"] for r in own if r["ARI"] is not None),
        "times scikit-learn's speed": geometric_mean(ratios),
        "at least": min(ratios),
    }


def bic_loop(estimator: Any, X: np.ndarray) -> int:
    return min(range(1, 50), key=lambda k: estimator(k, random_state=0).fit(X).bic(X))


def time_bic_loops() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 10)) + 4 * rng.normal(size=(8, 10))[rng.integers(8, size=2000)]
    ours = seconds(partial(bic_loop, GaussianMixture, X))
    their_loop = partial(bic_loop, sklearn.mixture.GaussianMixture, X)
    with threadpool_limits(1):
        alone = seconds(their_loop)
    ratio = min(alone, seconds(their_loop)) / ours
    print(f"A BIC loop over k = 1..49 on 2,000 x 10 rows: {ours:.2f} s, {verdict(ratio, 5)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    records = [
        record
        for known in pd.read_csv(TABLES / "best-known.csv").itertuples()
        for record in compare(known.table, known.k, known.best_log_likelihood, seeds)
    ]
    print_table(records)
    print_table([summarise(side, records) for side in SIDES])
    time_bic_loops()


if __name__ == "__main__":
    main()
