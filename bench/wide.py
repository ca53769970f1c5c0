"""Scoring wide float32 rows with full covariance, on one thread, beside scikit-learn.

Both libraries get the same fitted model, and scikit-learn gets it in float32. Times are the least
CPU time of calls that alternate between the two.
"""

import time
import warnings
from collections.abc import Callable

import cv2
import numpy as np
import sklearn.mixture
from threadpoolctl import threadpool_limits

import workloads
from bellmix import GaussianMixture
from measure import Record, print_table, processor

COMPONENTS, FITTED_ROWS, SCORED_ROWS, ROUNDS = 8, 14_000, 4_000, 5


def patches(d: int) -> np.ndarray:
    """Colour patches 16 pixels wide, whose columns are strongly correlated."""
    rng, parts = np.random.default_rng(0), []
    for image in workloads.photos(cv2.IMREAD_COLOR):
        y, x = workloads.places(image, FITTED_ROWS, 16, rng).T
        windows = np.lib.stride_tricks.sliding_window_view(image, (d // 48, 16, 3))
        parts.append(windows[y, x].reshape(-1, d))
    X = workloads.shuffled(parts, FITTED_ROWS, rng)
    return (X + rng.random(X.shape, dtype=np.float32)) / 256


def embeddings(d: int) -> np.ndarray:
    """Overlapping clusters whose variances fall as a power law, along random axes."""
    rng = np.random.default_rng(0)
    centres = 0.3 * rng.normal(size=(COMPONENTS, d))
    X = centres[rng.integers(COMPONENTS, size=FITTED_ROWS)] + rng.normal(size=(FITTED_ROWS, d))
    axes = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return (X * np.arange(1.0, d + 1) ** -0.7 @ axes).astype(np.float32)


def cpu_seconds(call: Callable[[np.ndarray], object], X: np.ndarray) -> float:
    began = time.process_time()
    call(X)
    return time.process_time() - began


def measure(make: Callable[[int], np.ndarray], d: int) -> Record:
    X = make(d)
    ours = GaussianMixture(
        COMPONENTS, algorithm="em", reg_covar=1e-6, max_iter=2, random_state=0
    ).fit(X)
    theirs = sklearn.mixture.GaussianMixture(COMPONENTS)
    for name in ("weights_", "means_", "precisions_cholesky_"):
        setattr(theirs, name, getattr(ours, name).astype(np.float32))
    record: Record = {"rows": make.__name__, "d": d}
    for name in ("score_samples", "predict_proba"):
        times = [
            [cpu_seconds(getattr(model, name), X[:SCORED_ROWS]) for model in (ours, theirs)]
            for _ in range(ROUNDS)
        ]
        our_time, their_time = np.min(times, axis=0).tolist()
        record |= {f"{name} ms": 1e3 * our_time, f"{name} lead": their_time / our_time}
    return record


def main() -> None:
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print(processor(), end="\n\n")
        print_table([measure(make, d) for make in (embeddings, patches) for d in (384, 768)])


if __name__ == "__main__":
    main()
