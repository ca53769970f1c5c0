"""Fisher vectors beside scikit-image's. Run `python bench/fisher.py`; it takes about a minute."""

import argparse
import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import skimage.feature

import bellmix
import workloads
from measure import DTYPES, Record, best_seconds, print_table, processor, verdict

ROWS = 64_000

# The workload, k, the sets in a call, and the rows in a set.
CASES = (
    ("sift64", 256, 200, 50),
    ("sift64", 256, 32, 1000),
    ("sift64", 256, 1, 1000),
    ("sift64", 256, 1, 20_000),
    ("sift128", 16, 200, 200),
    ("sift128", 64, 32, 1000),
    ("sift128", 256, 32, 1000),
    ("sift128", 256, 1, 20_000),
)
PEER_SETS = 4  # scikit-image takes a call for each set, so a few show its rate

Call = Callable[[], object]


@cache
def model_of(name: str, k: int) -> bellmix.GaussianMixture:
    return workloads.fit_model(name, ROWS, workloads.Shape(k, "diag"))


def sets_of(name: str, count: int, size: int, dtype: str) -> list[np.ndarray]:
    return np.split(workloads.load(name, ROWS)[-count * size :].astype(dtype), count)


def ours(sets: list[np.ndarray], model: bellmix.GaussianMixture) -> Call:
    return partial(bellmix.fisher_vector, sets, model, "skimage", improved=True)


def theirs(sets: list[np.ndarray], model: bellmix.GaussianMixture) -> Call:
    """With parameters of the rows' type, as a scikit-learn fit to them would have."""
    peer = model.to_sklearn()
    for name in "weights_", "means_", "covariances_", "precisions_cholesky_":
        setattr(peer, name, getattr(peer, name).astype(sets[0].dtype))
    return lambda: [skimage.feature.fisher_vector(rows, peer, improved=True) for rows in sets]


def milliseconds(contender: Callable[..., Call], most_sets: int) -> dict:
    """The time for one set, by case and type."""
    times = {}
    for case in CASES:
        name, k, count, size = case
        for dtype in DTYPES:
            sets = sets_of(name, count, size, dtype)[:most_sets]
            call = contender(sets, model_of(name, k))
            times[case, dtype] = best_seconds(call, 0.15, least=2) / len(sets) * 1e3
    return times


def largest_difference(name: str, k: int, dtype: str) -> float:
    """From scikit-image in float64."""
    sets, model = sets_of(name, PEER_SETS, 500, dtype), model_of(name, k)
    exact = theirs([rows.astype(np.float64) for rows in sets], model)()
    return float(np.abs(ours(sets, model)() - np.array(exact)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help="of which the best times are kept")
    rounds = range(parser.parse_args().rounds)
    warnings.simplefilter("ignore")
    print(f"Improved Fisher vectors; {processor()}; scikit-image {skimage.__version__}\n")
    # One after the other, since each library's idle threads spin for a while.
    timed = [(milliseconds(ours, ROWS), milliseconds(theirs, PEER_SETS)) for _ in rounds]
    fast, slow = (
        {key: min(t[key] for t in side) for key in side[0]} for side in zip(*timed, strict=True)
    )
    records: list[Record] = []
    for case in CASES:
        records.append(dict(zip(("workload", "k", "sets", "rows a set"), case, strict=True)))
        for dtype in DTYPES:
            lead = slow[case, dtype] / fast[case, dtype]
            records[-1][f"{dtype}, ms a set"] = fast[case, dtype]
            records[-1][f"scikit-image, {dtype}"] = f"{slow[case, dtype]:.3g} ({lead:.1f}x)"
    print_table(records)
    for dtype in DTYPES:
        mean = np.exp(np.mean([np.log(slow[case, dtype] / fast[case, dtype]) for case in CASES]))
        error = max(largest_difference(*model, dtype) for model in {case[:2] for case in CASES})
        print(f"{dtype}: geometric mean {verdict(mean, 10)}; largest difference {error:.1e}")


if __name__ == "__main__":
    main()
