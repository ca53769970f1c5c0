"""Factor covariance beside our own full and diagonal ones, on colour patches of 768 values.

First, default fits to so few rows that a component has fewer than it has columns, scored on others.
Then a fit of one iteration to 200,000 rows on all cores, from one model, stored in either way.
RIDGE keeps full covariances sound, and so in float32.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np

import workloads
from bellmix import GaussianMixture
from measure import print_table, processor, seconds, verdict

ROWS, K, Q = 200_000, 64, 8
FEW_ROWS, FEW_COMPONENTS = 3200, 8
RIDGE = 1e-3

KINDS: dict[str, dict[str, Any]] = {
    "factor": {"covariance_type": "factor", "n_factors": Q},
    "factor, q = 64": {"covariance_type": "factor", "n_factors": 64},
    "diag": {"covariance_type": "diag"},
    "full": {},
    f"full, reg_covar={RIDGE}": {"reg_covar": RIDGE},
}


def compare_fits(seen: np.ndarray, unseen: np.ndarray) -> None:
    records = []
    for name, arguments in KINDS.items():
        fit = GaussianMixture(FEW_COMPONENTS, random_state=0, **arguments).fit(seen)
        scores = {"own likelihood": fit.score(seen), "held-out likelihood": fit.score(unseen)}
        records.append({"covariance": name, **scores})
    print_table(records)


def compare_iterations(X: np.ndarray) -> None:
    steps: dict[str, Any] = {"algorithm": "em", "tol": 0, "reg_covar": RIDGE, "random_state": 0}
    factor = GaussianMixture(K, max_iter=5, **KINDS["factor"], **steps).fit(X[: ROWS // 10])
    matrices = factor.loadings_.transpose(0, 2, 1) @ factor.loadings_
    matrices += factor.covariances_[:, :, None] * np.eye(X.shape[1])
    full = GaussianMixture.from_parameters(factor.weights_, factor.means_, matrices)
    ours, theirs = (
        seconds(partial(model.set_params(warm_start=True, max_iter=1, **steps).fit, X))
        for model in (factor, full)
    )
    print(f"An iteration: factor {ours:.2f} s, full {theirs:.1f} s")
    print("Ahead by", verdict(theirs / ours, 10))


def main() -> None:
    warnings.simplefilter("ignore")
    print(processor())
    X = workloads.load("patch768", ROWS)
    compare_iterations(X)
    compare_fits(X[:FEW_ROWS], X[-FEW_ROWS:])


if __name__ == "__main__":
    main()
