"""The dense scoring kernels, as a share of the machine's measured peak of fused multiply-adds.

This times `score_samples` with screening off (BELLMIX_SCREEN=0), so exponentials and checks count
as time but not as work. Work for each row and component is 2d FMAs for diagonal covariance, and
d(d+1)/2 + d for full.
"""

import os
import subprocess
from functools import partial
from pathlib import Path

import workloads
from measure import (
    DTYPES,
    Record,
    Settings,
    best_seconds,
    in_new_process,
    instruction_sets,
    print_table,
)

PEAK_FLAGS = {
    "avx512": ["-DBYTES=64", "-mavx512f"],
    "avx2": ["-DBYTES=32", "-mavx2", "-mfma"],
    "neon": ["-DBYTES=16"],
}


def peak_rate(isa: str, dtype: str) -> float:
    source, program = Path(__file__).with_name("fma_peak.c"), workloads.BUILD / "fma_peak"
    real = "float" if dtype == "float32" else "double"
    flags = ["-O2", "-fopenmp", "-ffp-contract=fast", f"-DREAL={real}", *PEAK_FLAGS[isa]]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", program], check=True)
    return float(subprocess.check_output([program]))


def time_kernels(settings: Settings, isa: str) -> list[Record]:
    records = []
    for dtype in DTYPES:
        peak = peak_rate(isa, dtype)
        for name, model in settings.models.items():
            X = workloads.load(name, settings.rows).astype(dtype)
            k, d = model.means_.shape
            work = len(X) * k * (2 * d if model.covariance_type == "diag" else d * (d + 1) / 2 + d)
            rate = work / best_seconds(partial(model.score_samples, X), budget=0.5, least=2)
            records.append(
                {"workload": name, "isa": isa, "dtype": dtype}
                | {"GFMA/s": rate / 1e9, "peak GFMA/s": peak / 1e9, "share %": 100 * rate / peak}
            )
    return records


def run(settings: Settings) -> list[Record]:
    if instruction_sets() == ["scalar"]:
        print("No vector kernels are in use.\n")
        return []
    records = []
    for isa in instruction_sets():
        records += in_new_process(time_kernels, settings, isa, BELLMIX_ISA=isa, BELLMIX_SCREEN="0")
    print_table(records)
    return records
