"""Default fits of sift128's rows as k grows: python bench/components.py"""

import argparse
import warnings
from functools import partial

import workloads
from bellmix import GaussianMixture
from measure import Record, print_table, processor, seconds


def time_fit(rows: int, k: int) -> Record:
    X, held_out = workloads.with_held_out("sift128", rows)
    arguments = workloads.arguments("sift128", rows) | {"n_components": k}
    model = GaussianMixture(**arguments, random_state=0)
    return {
        "k": k,
        "seconds": seconds(partial(model.fit, X)),
        "exact passes": model.n_iter_,
        "held-out likelihood": model.score(held_out),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("-k", type=int, nargs="+", default=[1024, 16384])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    for k in given.k:  # the last takes minutes
        print_table([time_fit(given.rows, k)])


if __name__ == "__main__":
    main()
