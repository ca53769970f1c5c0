"""How one EM iteration on the CPU scales with threads, on float32 rows."""

import argparse
import os
import warnings

import workloads
from measure import iteration_ms, print_table, processor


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
        records.append({"workload": name, **times, "speed-up": gain})
    print_table(records)


if __name__ == "__main__":
    main()
