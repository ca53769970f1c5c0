"""The held-out likelihood of default fits, beside plain EM's at tol 1e-5: python bench/optima.py

Figures are means over the seeds. Plain EM takes hundreds of passes, so give it a GPU if you can;
the default fit then runs there too.
"""

import argparse
import warnings
from functools import partial
from statistics import fmean

import workloads
from bellmix import GaussianMixture
from measure import Record, print_table, processor, seconds


def compare(name: str, rows: int, seeds: int, device: str) -> Record:
    X, held_out = workloads.with_held_out(name, rows)

    def fit(**arguments: object) -> tuple[float, float]:
        make = partial(GaussianMixture, **workloads.arguments(name, rows), **arguments)
        models = [make(random_state=seed) for seed in range(seeds)]
        times = [seconds(partial(model.fit, X)) for model in models]
        return fmean(times), fmean(model.score(held_out) for model in models)

    _, reference = fit(algorithm="em", tol=1e-5, max_iter=10_000, device=device)
    record: Record = {"workload": name, "plain EM's likelihood": reference}
    for where in dict.fromkeys(["cpu", device]):
        time, likelihood = fit(device=where)
        record |= {f"{where}: likelihood gain": likelihood - reference, f"{where}, s": time}
    return record | {f"{device}: plain EM to 1e-3, s": fit(algorithm="em", device=device)[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(workloads.WORKLOADS)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    print_table([compare(name, given.rows, given.seeds, given.device) for name in given.workloads])


if __name__ == "__main__":
    main()
