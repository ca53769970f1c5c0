"""Memory and time as the rows grow tenfold, on the first workload in float32.

Memory is the rise in peak resident size over a fit with the default start and two iterations, so
it leaves out the rows but not the model. Time is that of a whole `fit(max_iter=1)`.
"""

import re
from pathlib import Path

import numpy as np

import workloads
from bellmix import GaussianMixture
from contenders import bellmix_step
from measure import Record, Settings, best_seconds, in_new_process, print_table

TARGET_MEGABYTES = 100


def peak_megabytes() -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def measure_size(settings: Settings, copies: int) -> Record:
    name, model = next(iter(settings.models.items()))
    X = np.tile(workloads.load(name, settings.rows), (copies, 1))
    fresh = GaussianMixture(**model.get_params()).set_params(init_params="kmeans", max_iter=2)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak_megabytes()
    fresh.fit(X)
    return {
        "workload": name,
        "rows": len(X),
        "data MB": X.nbytes / 1e6,
        "memory beyond it MB": peak_megabytes() - before,
        "iteration ms": best_seconds(bellmix_step(model, X), least=2) * 1e3,
    }


def run(settings: Settings) -> list[Record]:
    small, large = records = [in_new_process(measure_size, settings, n) for n in (1, 10)]
    print_table(records)
    most = max(record["memory beyond it MB"] for record in records)
    outcome = "met" if most < TARGET_MEGABYTES else "MISSED"
    print(f"Memory: {most:.0f} MB (target under {TARGET_MEGABYTES} MB: {outcome})")
    print(f"Time: {large['iteration ms'] / small['iteration ms']:.1f}x for 10x the rows\n")
    return records
