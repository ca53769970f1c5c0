"""One EM iteration of Student's t on 200,000 rows, beside our Gaussian one and PyPI's packages.

Both of ours start from ten steps of their own on the same rows, and estimate everything. A peer's
time is that of its E-step and M-step, from our model. Times are on all cores.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import smm
import studenttmixture

import workloads
from bellmix import GaussianMixture, StudentMixture
from measure import (
    DTYPES,
    Record,
    best_seconds,
    fit_iteration_ms,
    print_table,
    processor,
    verdict,
)

ROWS = 200_000


def clusters(d: int, k: int, spread: float) -> np.ndarray:
    """Clusters of t(4), whose centres vary by `spread` of their scales in each column."""
    rng = np.random.default_rng(0)
    tails = np.sqrt(4 / rng.chisquare(4, (ROWS, 1)))
    centres = spread * rng.standard_normal((k, d))
    return centres[rng.integers(k, size=ROWS)] + tails * rng.standard_normal((ROWS, d))


CASES: dict[str, tuple[int, Callable[[], np.ndarray]]] = {
    "overlapping": (16, partial(clusters, 5, 16, 2)),
    "apart": (16, partial(clusters, 5, 16, 10)),
    "rgb3": (16, partial(workloads.load, "rgb3", ROWS)),
    "wide": (8, partial(clusters, 32, 8, 1)),
}


def step_of_studenttmixture(model: StudentMixture, X: np.ndarray) -> None:
    peer = studenttmixture.EMStudentMixture(model.n_components, fixed_df=False)
    scales = np.moveaxis(model.covariances_, 0, 2).copy()
    roots = np.moveaxis(np.linalg.cholesky(model.covariances_), 0, 2).copy()
    room = np.empty((len(X), model.n_components))
    resp, u, _ = peer.Estep(X, model.df_, model.means_, roots, model.weights_, room)
    peer.Mstep(X, resp, u, scales, roots, model.df_.copy())


def step_of_smm(model: StudentMixture, X: np.ndarray) -> None:
    peer = smm.SMM(model.n_components)
    peer.weights_, peer.means_ = model.weights_.copy(), model.means_.copy()
    peer.covars_, peer.degrees_ = model.covariances_.copy(), model.df_.copy()
    _, resp, u = peer._expectation_step(X)
    peer._maximisation_step(X, resp, u)


def time_ours(cls: type[GaussianMixture], k: int, X: np.ndarray) -> tuple[GaussianMixture, float]:
    model = cls(k, algorithm="em", tol=0, max_iter=10, random_state=0).fit(X)
    model.set_params(warm_start=True)
    return model, min(fit_iteration_ms(model, X) for _ in range(3))


def main() -> None:
    warnings.simplefilter("ignore")
    print(processor())
    records: list[Record] = []
    for name, (k, make) in CASES.items():
        X, peers = make().astype(np.float64), {}
        for dtype in DTYPES:
            model, ours = time_ours(StudentMixture, k, X.astype(dtype))
            _, gaussian = time_ours(GaussianMixture, k, X.astype(dtype))
            peers = peers or {
                f"{step.__name__[8:]} ms": best_seconds(partial(step, model, X), 0, 2) * 1e3
                for step in (step_of_studenttmixture, step_of_smm)
            }
            record = {"rows": f"{name}, d = {X.shape[1]}, k = {k}", "dtype": dtype, "t ms": ours}
            record |= {"Gaussian ms": gaussian, "t / Gaussian": ours / gaussian}
            records.append(record | peers | {"lead": min(peers.values()) / ours})
    print_table(records)
    print(f"At most {max(each['t / Gaussian'] for each in records):.2f}x a Gaussian (target 2x)")
    print("Ahead of the faster peer by at least", verdict(min(r["lead"] for r in records), 20))


if __name__ == "__main__":
    main()
