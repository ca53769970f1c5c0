"""Time fit_many on 10,000 sets of 50 to 300 rows, beside loops of separate fits.

The loops fit only the first sets, and their times are scaled up to all. scikit-learn gets the
better of one thread and all. The separate fits of bellmix must have the bits of fit_many's.
"""

import argparse
import math
import time
import warnings
from typing import Any

import numpy as np
import sklearn.mixture
from threadpoolctl import ThreadpoolController

import bellmix
from measure import Record, print_table, processor, verdict

SHAPES = ((1, 2), (2, 3), (5, 3))  # columns and components
ROUNDS = 5
TARGET = 50  # times scikit-learn's speed, for plain EM
THREAD_POOLS = ThreadpoolController()  # made once, since finding them takes milliseconds


def make_sets(count: int, d: int, k: int) -> list[np.ndarray]:
    """Each has its own k means, so their clusters overlap by different amounts."""
    rng = np.random.default_rng(0)
    return [
        rng.normal(0, 3, (k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))
        for n in rng.integers(50, 301, count)
    ]


def loop(
    estimator: Any, sets: list[np.ndarray], k: int, threads: int | None = None, **options: Any
) -> list[Any]:
    with THREAD_POOLS.limit(limits=threads):
        return [estimator(k, random_state=0, **options).fit(X) for X in sets]


def compare(sets: list[np.ndarray], k: int, algorithm: str, n_looped: int) -> Record:
    part = sets[:n_looped]
    calls = {
        "many": lambda: bellmix.fit_many(sets, k, algorithm=algorithm, random_state=0),
        "apart": lambda: loop(bellmix.GaussianMixture, part, k, algorithm=algorithm),
        "theirs": lambda: loop(sklearn.mixture.GaussianMixture, part, k),
        "theirs alone": lambda: loop(sklearn.mixture.GaussianMixture, part, k, threads=1),
    }
    found: dict[str, Any] = {}
    times = dict.fromkeys(calls, math.inf)
    for name in list(calls) * ROUNDS:  # by turns, since a machine's speed drifts
        began = time.perf_counter()
        found[name] = calls[name]()
        times[name] = min(times[name], time.perf_counter() - began)
    ours, apart = times["many"], times["apart"]
    theirs = min(times["theirs"], times["theirs alone"])

    fits, scale = found["many"], len(sets) / len(part)
    same = all(
        np.array_equal(getattr(fits, name)[i], getattr(model, f"{name}_"))
        for i, model in enumerate(found["apart"])
        for name in ("weights", "means", "covariances")
    )
    totals = [model.score(X) * len(X) for model, X in zip(found["theirs"], part, strict=True)]
    ratio = theirs * scale / ours
    return {
        "d": sets[0].shape[1],
        "k": k,
        "fit_many s": ours,
        "bellmix loop s": apart * scale,
        "scikit-learn loop s": theirs * scale,
        "ratio": verdict(ratio, TARGET) if algorithm == "em" else f"{ratio:.1f}x",
        "likelihood gain a fit": float(np.mean(fits.log_likelihood[: len(part)] - totals)),
        "same bits": same,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--algorithm", choices=("em", "auto"), default="em", help="of bellmix")
    parser.add_argument("--sets", type=int, default=10_000, help="to fit")
    parser.add_argument("--looped", type=int, default=200, help="of them, that the loops fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{processor()}; scikit-learn {sklearn.__version__}; the best of {ROUNDS} runs")
    print(f"The loops' times are scaled from {min(arguments.looped, arguments.sets)} sets.\n")
    print_table(
        [
            compare(make_sets(arguments.sets, d, k), k, arguments.algorithm, arguments.looped)
            for d, k in SHAPES
        ]
    )


if __name__ == "__main__":
    main()
