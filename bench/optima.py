"""The held-out likelihood of default fits, beside plain EM's at tol 1e-5: python bench/optima.py

Figures are means over the seeds. Plain EM takes hundreds of passes, so give it a GPU if you can;
the default fit then runs there too. Besides the workloads, there are synthetic rows of other kinds.
"""

import argparse
import warnings
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

import workloads
from bellmix import GaussianMixture
from measure import Record, print_table, processor, seconds


def clusters(rows: int, d: int, k: int, df: float, spread: float) -> np.ndarray:
    """Student-t clusters of very unequal sizes and widths, whose means have that deviation."""
    rng = np.random.default_rng(0)
    labels = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 0.5)))
    means, widths = rng.normal(0, spread, (k, d)), rng.uniform(0.5, 2, (k, d))
    return means[labels] + widths[labels] * rng.standard_t(df, (rows, d))


def shells(rows: int, d: int, k: int) -> np.ndarray:
    """Clusters of multivariate t, in which a far row is far in every column."""
    rng = np.random.default_rng(0)
    labels = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 0.5)))
    means, widths = rng.normal(0, 2, (k, d)), rng.uniform(0.5, 2, (k, d))
    radii = np.sqrt(4 / rng.chisquare(4, (rows, 1)))
    return means[labels] + widths[labels] * radii * rng.normal(size=(rows, d))


def sheet(rows: int, d: int) -> np.ndarray:
    """A bent sheet of three dimensions, with no clusters."""
    rng = np.random.default_rng(0)
    bent = np.sin(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, d)))
    return bent + rng.normal(0, 0.1, (rows, d))


SYNTHETIC = {
    "heavy16": (partial(clusters, d=16, k=24, df=4, spread=1), workloads.Shape(24, "full")),
    "heavy32": (partial(clusters, d=32, k=100, df=4, spread=1), workloads.Shape(100, "diag")),
    "shells16": (partial(shells, d=16, k=24), workloads.Shape(24, "full")),
    "shells24": (partial(shells, d=24, k=64), workloads.Shape(64, "diag")),
    "unequal8": (partial(clusters, d=8, k=10, df=1e6, spread=1), workloads.Shape(10, "full")),
    "unequal24": (partial(clusters, d=24, k=64, df=1e6, spread=2), workloads.Shape(64, "tied")),
    "sheet10": (partial(sheet, d=10), workloads.Shape(50, "full")),
    "sheet39": (partial(sheet, d=39), workloads.Shape(256, "diag")),
}


def load(name: str, rows: int) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Rows to fit, held-out rows, and the fit's arguments."""
    if name not in SYNTHETIC:
        return *workloads.with_held_out(name, rows), workloads.arguments(name, rows)
    draw, shape = SYNTHETIC[name]
    X = draw(rows + workloads.HELD_OUT).astype(np.float32)
    return X[:rows], X[rows:], shape._asdict()


def compare(name: str, rows: int, seeds: int, device: str) -> Record:
    X, held_out, given = load(name, rows)

    def fit(**arguments: object) -> tuple[float, float]:
        make = partial(GaussianMixture, **given, **arguments)
        models = [make(random_state=seed) for seed in range(seeds)]
        times = [seconds(partial(model.fit, X)) for model in models]
        return fmean(times), fmean(model.score(held_out) for model in models)

    _, reference = fit(algorithm="em", tol=1e-5, max_iter=10_000, device=device)
    record: Record = {"workload": name, "plain EM's likelihood": reference}
    for where in dict.fromkeys(["cpu", device]):
        time, likelihood = fit(device=where)
        record |= {f"{where}: likelihood gain": likelihood - reference, f"{where}, s": time}
    return record | {f"{device}: plain EM to 1e-3, s": fit(algorithm="em", device=device)[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*workloads.WORKLOADS, *SYNTHETIC]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    print_table([compare(name, given.rows, given.seeds, given.device) for name in given.workloads])


if __name__ == "__main__":
    main()
