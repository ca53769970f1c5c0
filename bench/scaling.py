"""Memory and time as the rows grow tenfold, on the first workload in float32.

Memory is the rise in peak resident size over a fit, so it leaves out the rows but not the model:
for plain EM's start and two iterations, and for a whole default fit. Time is that of a whole
`fit(max_iter=1)`.
"""

import re
from pathlib import Path

import numpy as np

import workloads
from bellmix import GaussianMixture
from contenders import bellmix_step
from measure import Record, Settings, best_seconds, in_new_process, print_table

TARGET_MEGABYTES = {"plain EM": 100, "default fit": 200}


def peak_megabytes() -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def megabytes_to_fit(settings: Settings, copies: int, kind: str) -> float:
    name, model = next(iter(settings.models.items()))
    X = np.tile(workloads.load(name, settings.rows), (copies, 1))
    fresh = GaussianMixture(**model.get_params()).set_params(init_params="kmeans", max_iter=2)
    if kind == "default fit":
        fresh.set_params(algorithm="auto", max_iter="auto", tol="auto")
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak_megabytes()
    fresh.fit(X)
    return peak_megabytes() - before


def measure_size(settings: Settings, copies: int) -> Record:
    name, model = next(iter(settings.models.items()))
    X = np.tile(workloads.load(name, settings.rows), (copies, 1))
    return {
        "workload": name,
        "rows": len(X),
        "data MB": X.nbytes / 1e6,
        **{
            f"{kind}, MB beyond it": in_new_process(megabytes_to_fit, settings, copies, kind)
            for kind in TARGET_MEGABYTES
        },
        "iteration ms": best_seconds(bellmix_step(model, X), least=2) * 1e3,
    }


def run(settings: Settings) -> list[Record]:
    small, large = records = [measure_size(settings, copies) for copies in (1, 10)]
    print_table(records)
    for kind, target in TARGET_MEGABYTES.items():
        most = max(record[f"{kind}, MB beyond it"] for record in records)
        outcome = "met" if most < target else "MISSED"
        print(f"Memory, {kind}: {most:.0f} MB (target under {target} MB: {outcome})")
    print(f"Time: {large['iteration ms'] / small['iteration ms']:.1f}x for 10x the rows\n")
    return records
