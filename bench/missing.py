"""Missing values, imputation and regression.

An iteration is the median of those within one fit, on all cores. "complete" is the same fit to the
same rows with their holes filled, and scikit-learn, which takes no holes, gets those rows too.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import gmr
import numpy as np
import pandas as pd

from bellmix import GaussianMixture
from contenders import sklearn_step
from measure import Record, best_seconds, iteration_ms, print_table, processor

WEATHER = Path(__file__).resolve().parents[2] / "shared/data/tables/nyc-weather.csv"
COMPONENTS = 8


def clusters(rows: int, columns: int) -> np.ndarray:
    """Correlated clusters that overlap a little."""
    rng = np.random.default_rng(0)
    labels = rng.integers(COMPONENTS, size=rows)
    X = rng.standard_normal((rows, columns))
    for j in range(COMPONENTS):
        mixing = np.eye(columns) + rng.standard_normal((columns, columns)) * 0.5 / columns**0.5
        X[labels == j] = X[labels == j] @ mixing + rng.standard_normal(columns) * 4 / columns**0.5
    return X


def tables(rows: int) -> Iterator[tuple[str, np.ndarray]]:
    yield "nyc-weather", pd.read_csv(WEATHER).loc[:, "month":"visib"].to_numpy(float)
    X = clusters(rows, 30)
    yield (
        "30 columns, 10% missing",
        np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X),
    )


def time_fit(name: str, X: np.ndarray, covariance_type: str) -> Record:
    model = GaussianMixture(
        COMPONENTS,
        covariance_type=covariance_type,
        algorithm="em",
        max_iter=5,
        tol=0,
        random_state=0,
        missing="marginalize",
    ).fit(X)
    filled = model.impute(X)
    holed, complete = (iteration_ms(model, rows, "cpu", count=9) for rows in (X, filled))
    theirs = best_seconds(sklearn_step(model, filled), 0, 2) * 1e3
    return {
        "table": name,
        "rows": len(X),
        "patterns": len(np.unique(np.packbits(np.isnan(X), axis=1), axis=0)),
        "covariance": covariance_type,
        "iteration ms": holed,
        "complete ms": complete,
        "scikit-learn, complete ms": theirs,
        "impute ms": best_seconds(lambda: model.impute(X), 0) * 1e3,
    }


def time_regression(rows: int, columns: int, targets: int) -> Record:
    X = clusters(rows, columns)
    model = GaussianMixture(COMPONENTS, algorithm="em", max_iter=5, random_state=0).fit(X)
    given = np.arange(targets, columns)
    inputs = np.ascontiguousarray(X[:, given])
    theirs = gmr.GMM(COMPONENTS, model.weights_, model.means_, model.covariances_)
    found = []
    their_time = best_seconds(lambda: found.append(theirs.predict(given, inputs)), 0, 2)
    time = best_seconds(lambda: model.regress(inputs, range(targets)), 0)
    return {
        "rows": rows,
        "given": len(given),
        "targets": targets,
        "regress ms": time * 1e3,
        "gmr ms": their_time * 1e3,
        "ratio": their_time / time,
        "gap": float(np.abs(found[0] - model.regress(inputs, range(targets))).max()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="in the generated tables")
    rows = parser.parse_args().rows
    warnings.simplefilter("ignore")  # fits are cut short on purpose
    print(f"{processor()}; {COMPONENTS} components; float64\n")
    types = ("full", "tied", "diag")
    print_table([time_fit(name, X, each) for name, X in tables(rows) for each in types])
    print_table([time_regression(rows, *shape) for shape in ((2, 1), (10, 2), (30, 15))])


if __name__ == "__main__":
    main()
