"""The lead over scikit-learn on shapes drawn from a grid, the weakest first.

Both libraries get the same model and rows. `fit` is five iterations from that model, and
`start and fit` is the same after each library's own k-means. A case is cut to as many rows as
scikit-learn takes about a second on. Its share of the peak counts its matrix products alone.
"""

import argparse
import random
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import sklearn.mixture

import bellmix
from kernels import peak_rate
from measure import DTYPES, Record, best_seconds, instruction_sets, print_table, processor

COLUMNS = (1, 2, 5, 13, 39, 100, 384)
COMPONENTS = (2, 3, 8, 32, 128, 512, 2048)
ROWS = (1000, 10_000, 100_000, 1_000_000)
TYPES = ("full", "diag", "tied", "spherical")
SEPARATIONS = {"overlapping": 2.0, "separated": 20.0}  # between means, in standard deviations
SCORINGS = ("score_samples", "predict", "predict_proba")
ITERATIONS = 5
LEAST_LEAD = 4


class Case(NamedTuple):
    covariance: str
    dtype: str
    d: int
    k: int
    n: int
    clusters: str

    @property
    def products(self) -> int:
        """Multiply-adds in scikit-learn's E-step."""
        each = self.d**2 if self.covariance in ("full", "tied") else 2 * self.d
        return self.n * self.k * each

    @property
    def is_affordable(self) -> bool:
        passes = self.k * self.d if self.covariance in ("full", "tied") else self.d
        return (
            self.n >= 4 * self.k and self.products / 8 + self.n * (3 * passes + 30 * self.k) < 1e9
        )


def draw_cases(seed: int, count: int) -> Iterator[Case]:
    rng, axes = random.Random(seed), (TYPES, DTYPES, COLUMNS, COMPONENTS, ROWS, list(SEPARATIONS))
    while count:
        case = Case(*map(rng.choice, axes))
        if case.is_affordable:
            count -= 1
            yield case


def make(case: Case) -> tuple[np.ndarray, dict[str, object]]:
    """Rows, and the arguments that start a fit at the model that they come from."""
    rng, (covariance, dtype, d, k, n, clusters) = np.random.default_rng(0), case
    means = rng.standard_normal((k, d)) * SEPARATIONS[clusters] / np.sqrt(2 * d)
    X = (means[rng.integers(k, size=n)] + rng.standard_normal((n, d))).astype(dtype)
    shapes = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}
    unit = np.eye(d) if covariance in ("full", "tied") else 1.0
    precisions = np.broadcast_to(unit, shapes[covariance]).copy()
    return X, {
        "weights_init": np.full(k, 1 / k),
        "means_init": means,
        "precisions_init": precisions,
    }


def calls(
    library: Callable, case: Case, X: np.ndarray, start: dict
) -> dict[str, Callable[[], object]]:
    new = partial(
        library,
        case.k,
        covariance_type=case.covariance,
        max_iter=ITERATIONS,
        tol=0,
        reg_covar=0.01,
        random_state=0,
    )
    model = new(**start).set_params(max_iter=1).fit(X)
    return {
        "fit": partial(new(**start).fit, X),
        "start and fit": partial(new().fit, X),
        **{name: partial(getattr(model, name), X) for name in SCORINGS},
    }


def measure(case: Case, peak: float) -> Iterator[Record]:
    X, start = make(case)
    ours = calls(partial(bellmix.GaussianMixture, algorithm="em"), case, X, start)
    theirs = calls(sklearn.mixture.GaussianMixture, case, X, start)
    # One library after the other, since each one's idle threads slow the other for a while.
    our_times = {name: best_seconds(call, 0.15, 2) for name, call in ours.items()}
    for name, call in theirs.items():
        time = best_seconds(call, 0.15, 1)
        products = case.products * (1 if name in SCORINGS else 2 * ITERATIONS + 1)
        yield {
            **case._asdict(),
            "call": name,
            "ms": our_times[name] * 1e3,
            "lead": time / our_times[name],
            "scikit-learn, % of peak": 100 * products / time / peak,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=15, help="how many of the weakest to list")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    peaks = {dtype: peak_rate(instruction_sets()[0], dtype) for dtype in DTYPES}
    cases = draw_cases(options.seed, options.cases)
    records = [record for case in cases for record in measure(case, peaks[case.dtype])]
    records.sort(key=lambda record: record["lead"])
    print_table(records[: options.show])
    summary = []
    for call in ("fit", "start and fit", *SCORINGS):
        leads = [record["lead"] for record in records if record["call"] == call]
        summary.append(
            {
                "call": call,
                "lead, geometric mean": geometric_mean(leads),
                "least": leads[0],
                f"under {LEAST_LEAD}x": f"{sum(x < LEAST_LEAD for x in leads)} of {len(leads)}",
            }
        )
    print_table(summary)


if __name__ == "__main__":
    main()
