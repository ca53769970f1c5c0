"""How one EM iteration on the CPU scales with threads, on float32 rows.

Virtual CPUs may share cores, so the speed-up is set beside the machine's own: that of as many
one-thread fits, running side by side with nothing in common.
"""

import argparse
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import workloads
from bellmix import GaussianMixture
from measure import iteration_ms, print_table, processor


def apart_ms(model: GaussianMixture, X: np.ndarray, count: int) -> float:
    """The time for all the rows, at the total rate of `count` separate fits."""
    with ThreadPoolExecutor(count) as pool:
        times = pool.map(lambda x: iteration_ms(model, x, "cpu", 1, 9), np.array_split(X, count))
        return count / sum(1 / time for time in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, nargs="+")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    counts = options.threads or [2**power for power in range(cores.bit_length())]
    warnings.simplefilter("ignore")
    print(processor(), end="\n\n")
    records = []
    for name in workloads.WORKLOADS:
        X, model = workloads.load(name, options.rows), workloads.fit_model(name, options.rows)
        times = {f"{n} ms": iteration_ms(model, X, "cpu", n, count=min(n, 9)) for n in counts}
        gain = times[f"{counts[0]} ms"] / times[f"{counts[-1]} ms"]
        limit = times[f"{counts[0]} ms"] / apart_ms(model, X, counts[-1])
        records.append({"workload": name, **times, "speed-up": gain, "of separate fits": limit})
    print_table(records)


if __name__ == "__main__":
    main()
