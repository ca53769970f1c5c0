"""One EM iteration from the same model, on all cores.

bellmix is timed for a whole `fit(max_iter=1)`; the peers only for their E-step and M-step. Each
has a process of its own and a warm-up, and gets its best time: of 3 or more calls for bellmix,
and of as many as begin within 3 s for a peer. "gap" is how far a peer's mean log density is from
ours, to show that the work is the same. A peer whose gap is over 0.01 gets no ratio.
"""

from statistics import geometric_mean

import workloads
from contenders import CONTENDERS
from measure import (
    DTYPES,
    Record,
    Settings,
    best_seconds,
    in_new_process,
    instruction_sets,
    print_table,
    verdict,
)

TARGET_MEANS = {"float32": 25, "float64": 15}
TARGET_EACH_FLOAT32 = 10
WARM_UP_ROWS = 10_000
WIDEST_GAP = 0.01

# Seconds and mean log density, by workload and float type.
Timings = dict[tuple[str, str], tuple[float, float]]


def time_contender(contender: str, settings: Settings) -> Timings:
    def time_one(name: str, dtype: str) -> tuple[float, float]:
        model, X = settings.models[name], workloads.load(name, settings.rows).astype(dtype)
        CONTENDERS[contender](model, X[:WARM_UP_ROWS])()
        step, found = CONTENDERS[contender](model, X), []
        limits = (1, 3) if contender == "bellmix" else (3, 1)
        return best_seconds(lambda: found.append(step()), *limits), found[0]

    return {(name, dtype): time_one(name, dtype) for name in settings.models for dtype in DTYPES}


def compare(ours: Timings, peers: dict[str, Timings], isa: str, dtype: str) -> list[Record]:
    records = []
    for name in (name for name, its_dtype in ours if its_dtype == dtype):
        time, density = ours[name, dtype]
        record: Record = {"workload": name, "isa": isa, "dtype": dtype, "bellmix ms": time * 1e3}
        for peer, timings in peers.items():
            their_time, their_density = timings[name, dtype]
            record[f"{peer} ms"] = their_time * 1e3
            gap = abs(their_density - density)
            record[f"{peer} ratio"] = their_time / time if gap <= WIDEST_GAP else None
            record[f"{peer} gap"] = gap
        records.append(record)
    return records


def print_summary(records: list[Record], peer: str, dtype: str, has_targets: bool) -> None:
    ratios = [ratio for record in records if (ratio := record[f"{peer} ratio"])]
    if not ratios:
        return
    mean, least = f"{geometric_mean(ratios):.1f}x", f"{min(ratios):.1f}x"
    if has_targets:
        mean = verdict(geometric_mean(ratios), TARGET_MEANS[dtype])
        least = verdict(min(ratios), TARGET_EACH_FLOAT32) if dtype == "float32" else least
    print(f"Ahead of {peer}: geometric mean {mean}, least {least}\n")


def run(settings: Settings) -> list[Record]:
    peers = {peer: in_new_process(time_contender, peer, settings) for peer in settings.peers}
    isas, results = instruction_sets(), []
    for isa in isas:
        ours = in_new_process(time_contender, "bellmix", settings, BELLMIX_ISA=isa)
        if isa != isas[0]:
            print(f"With bellmix held to {isa}, and the peers as before:\n")
        for dtype in DTYPES:
            records = compare(ours, peers, isa, dtype)
            print_table(records)
            for peer in peers:
                print_summary(records, peer, dtype, isa == isas[0] and peer == "scikit-learn")
            results += records
    return results
