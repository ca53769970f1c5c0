"""One iteration of extreme deconvolution on 200,000 rows, beside astroML's XDGMM.

Both have whole error covariances, in float64, and all cores. XDGMM holds n k d^3 numbers at once,
so it takes its step from our model on a twentieth of the rows at a time.
"""

import time
import warnings
from functools import partial

import numpy as np
from astroML.density_estimation import XDGMM

from bellmix import GaussianMixture
from measure import best_seconds, processor, verdict

ROWS, D, K, STEPS = 200_000, 5, 16, 10


def catalogue() -> tuple[np.ndarray, np.ndarray]:
    """Overlapping clusters, measured with errors of about their own size."""
    rng = np.random.default_rng(0)
    true = 2 * rng.standard_normal((K, D))[rng.integers(K, size=ROWS)]
    true += rng.standard_normal((ROWS, D))
    roots = rng.standard_normal((ROWS, D, D)) * rng.uniform(0.1, 0.7, (ROWS, 1, 1))
    noise = roots @ rng.standard_normal((ROWS, D, 1))
    return true + noise[:, :, 0], roots @ roots.transpose(0, 2, 1)


def seconds_of_xdgmm(model: GaussianMixture, X: np.ndarray, errors: np.ndarray) -> float:
    start = time.perf_counter()
    for part in zip(np.split(X, 20), np.split(errors, 20), strict=True):
        peer = XDGMM(K)
        peer.alpha, peer.mu, peer.V = model.weights_, model.means_, model.covariances_
        peer._EMstep(*part)
    return time.perf_counter() - start


def main() -> None:
    warnings.simplefilter("ignore")
    print(processor())
    X, errors = catalogue()
    model = GaussianMixture(K, algorithm="em", tol=0, max_iter=STEPS, random_state=0)
    model.fit(X, error_covariances=errors).set_params(warm_start=True)
    ours = best_seconds(partial(model.fit, X, error_covariances=errors)) / STEPS
    theirs = seconds_of_xdgmm(model, X, errors)
    print(f"bellmix {ours * 1e3:.1f} ms, with its share of a fit's checks; XDGMM {theirs:.1f} s")
    print("Ahead by", verdict(theirs / ours, 100))


if __name__ == "__main__":
    main()
