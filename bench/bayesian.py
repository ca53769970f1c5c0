"""One iteration of variational Bayes beside one of EM, here and in scikit-learn, on all cores.

Both libraries start from the same model. bellmix gets the median of the iterations within a fit,
and scikit-learn the body of its loop, once.
"""

import argparse
import warnings
from statistics import geometric_mean

import numpy as np

import workloads
from bellmix import BayesianGaussianMixture
from contenders import sklearn_step
from measure import DTYPES, Record, fit_iteration_ms, iteration_ms, print_table, processor, seconds


def their_iteration_ms(model: BayesianGaussianMixture, X: np.ndarray) -> float:
    theirs = model.to_sklearn()
    for name, value in vars(theirs).items():
        if isinstance(value, np.ndarray):
            setattr(theirs, name, value.astype(X.dtype))

    def step() -> None:
        log_density, log_responsibilities = theirs._e_step(X)
        theirs._m_step(X, log_responsibilities)
        theirs._compute_lower_bound(log_responsibilities, log_density)

    return seconds(step) * 1e3


def time_workload(name: str, rows: int) -> list[Record]:
    plain, values = workloads.fit_model(name, rows), workloads.load(name, rows)
    shared = BayesianGaussianMixture().get_params().keys() & plain.get_params().keys()
    bayesian = BayesianGaussianMixture(**{key: getattr(plain, key) for key in shared})
    bayesian.fit(values[:50_000]).set_params(warm_start=True, max_iter=4)
    records = []
    for dtype in DTYPES:
        X = values.astype(dtype)
        ours, theirs = fit_iteration_ms(bayesian, X), their_iteration_ms(bayesian, X)
        plain_ratio = seconds(sklearn_step(plain, X)) * 1e3 / iteration_ms(plain, X, "cpu", count=3)
        records.append(
            {
                "workload": name,
                "dtype": dtype,
                "bellmix ms": ours,
                "scikit-learn ms": theirs,
                "ratio": theirs / ours,
                "plain class's ratio": plain_ratio,
            }
        )
    return records


def main() -> None:
    names = list(workloads.WORKLOADS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, help="to run")
    parser.add_argument("--rows", type=int, default=50_000, help="in each workload")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # fits are cut short on purpose
    print(f"{processor()}; {arguments.rows} rows\n")
    records = [r for name in arguments.workloads for r in time_workload(name, arguments.rows)]
    print_table(records)
    for key in ("ratio", "plain class's ratio"):
        print(f"Geometric mean of the {key}: {geometric_mean(r[key] for r in records):.1f}x")


if __name__ == "__main__":
    main()
