"""Fisher vectors beside scikit-image's. Run `python bench/fisher.py`; it takes about a minute."""

import argparse
import warnings
from functools import partial

import numpy as np
import skimage.feature

import bellmix
import workloads
from measure import DTYPES, Record, best_seconds, print_table, processor, verdict

ROWS = 64_000

# The workload, k, and the rows in a set.
CASES = (
    ("sift64", 256, 50),
    ("sift64", 256, 1000),
    ("sift64", 256, 32_000),
    ("sift128", 16, 200),
    ("sift128", 64, 1000),
    ("sift128", 256, 1000),
    ("sift128", 256, 32_000),
)
PEER_SETS = 16  # scikit-image takes a call for each set, so a few show its rate


def each_in_turn(sets: list[np.ndarray], model: object) -> list[np.ndarray]:
    return [skimage.feature.fisher_vector(rows, model, improved=True) for rows in sets]


def measure(name: str, k: int, size: int, budget: float) -> Record:
    model = workloads.fit_model(name, ROWS, workloads.Shape(k, "diag"))
    record: Record = {"workload": name, "k": k, "rows a set": size}
    for dtype in DTYPES:
        X = workloads.load(name, ROWS).astype(dtype)
        sets = np.split(X, ROWS // size)[:500]
        theirs = model.to_sklearn()
        for attribute in "weights_", "means_", "covariances_", "precisions_cholesky_":
            setattr(theirs, attribute, getattr(theirs, attribute).astype(dtype))
        ours = partial(bellmix.fisher_vector, sets, model, "skimage", improved=True)
        peer = partial(each_in_turn, sets[: min(PEER_SETS, ROWS // 2 // size)], theirs)
        our_ms = best_seconds(ours, budget) / len(sets) * 1e3
        peer_ms = best_seconds(peer, budget, least=2) / len(peer.args[0]) * 1e3
        record |= {
            f"{dtype}, ms a set": our_ms,
            f"scikit-image, {dtype}": peer_ms,
            f"lead, {dtype}": peer_ms / our_ms,
        }
    record["largest difference"] = float(abs(ours()[0] - peer()[0]).max())
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="to spend on each figure")
    budget = parser.parse_args().seconds
    warnings.simplefilter("ignore")
    print(f"Improved Fisher vectors; {processor()}; scikit-image {skimage.__version__}\n")
    records = [measure(*case, budget) for case in CASES]
    print_table(records)
    for dtype in DTYPES:
        leads = [record[f"lead, {dtype}"] for record in records]
        print(f"{dtype}: geometric mean {verdict(np.exp(np.log(leads).mean()), 10)}")


if __name__ == "__main__":
    main()
