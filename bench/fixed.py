"""Fixed point: the tables' errors and design times, the integer kernels beside their scalar
references on one thread, and what quantising a speech model costs."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import bellmix
from bellmix import pwl
from bellmix.integer import IntegerMixture, quantize
from measure import Record, best_seconds, instruction_sets, print_table, processor, seconds, verdict

KALDI = Path(__file__).resolve().parents[2] / "shared/data/kaldi"
INTEL = {  # the errors of Intel's method, by segments; 65 is its uniform table
    "sigmoid": {12: 0.0045, 16: 0.0027, 30: 0.0012, 65: 0.0018},
    "tanh": {12: 0.0083, 16: 0.0044, 30: 0.0016, 65: 0.0030},
}
FUNCTIONS = [*INTEL, "relu", "leaky_relu", "identity", "clip", "exp", "log", "softplus"]
DOMAINS = {"exp": (-10, 3), "log": (0.01, 100)}
MIXTURES = [
    (1, 512, 40, 256),
    (4096, 16, 40, 8),
    (4096, 16, 40, 1),
    (65536, 1, 24, 8),
    (8, 4096, 96, 4),
]

rng = np.random.default_rng(0)


def errors() -> list[Record]:
    def worst(function: str, segments: int) -> float:
        return max(pwl.design(function, 2**p, segments=segments).max_error for p in range(11, 25))

    return [
        {
            "function": function,
            "segments": n,
            "worst of 2^11..2^24": worst(function, n),
            "Intel": error,
        }
        for function, sizes in INTEL.items()
        for n, error in sizes.items()
    ]


def every_input() -> list[Record]:
    """The reported error beside one found by evaluating all of int32."""
    table, block = pwl.design("tanh", 2**24, segments=30), np.arange(2**16, dtype=np.int32)
    worst = 0.0
    for first in range(-(2**31), 2**31, len(block)):
        x = block + first
        y = table(x, n_threads=1)
        if abs(first) > 21 * 2**24:  # where tanh is 1 or -1 in float64, so y's extremes decide
            x, y = x[:2], np.array([y.min(), y.max()])
        worst = max(worst, abs(y / 2048 - np.tanh(x / 2**24)).max())
    return [{"reported": f"{table.max_error:.15g}", "found": f"{worst:.15g}"}]


def design_ms(function: str, scale_in: int, scale_out: int, **mode: float) -> float:
    design = partial(pwl.design, function, scale_in, scale_out, domain=DOMAINS.get(function))
    return 1e3 * seconds(partial(design, **mode))


def design_times() -> list[Record]:
    """The slowest over the functions and three input scales."""
    modes = {"1%": {}, "8 segments": {"segments": 8}, "128 segments": {"segments": 128}}
    cases = [(function, 2**power) for function in FUNCTIONS for power in (13, 18, 24)]
    return [
        {"output scale": scale}
        | {
            f"{name} ms": max(design_ms(*case, scale, **mode) for case in cases)
            for name, mode in modes.items()
        }
        for scale in (2048, 32768)
    ]


def beside_scalar(call: Callable[[], object], count: int, unit: str) -> Record:
    rates = {}
    for isa in dict.fromkeys(["scalar", *instruction_sets()]):
        with mock.patch.dict(os.environ, BELLMIX_ISA=isa):
            rates[isa] = count / best_seconds(call, budget=0.15) / 1e9
    ratio = rates[instruction_sets()[0]] / rates["scalar"]
    return {f"{isa} {unit}": rate for isa, rate in rates.items()} | {"speed-up": verdict(ratio, 4)}


def table_speeds() -> list[Record]:
    x = rng.normal(0, 3 * 2**16, 2**20).astype(np.int32)
    out, records = np.empty(x.shape, np.int16), []
    for segments in (4, 12, 30, 64, 128):
        table = pwl.design("sigmoid", 2**16, 2**14, segments=segments)
        call = partial(table, x, out, n_threads=1)
        records.append({"segments": len(table)} | beside_scalar(call, x.size, "G/s"))
    return records


def mixture_speeds() -> list[Record]:
    records = []
    for *shape, n in MIXTURES:
        for dtype in (np.uint8, np.uint16):
            means = rng.integers(0, 256, shape, np.uint8)
            v = rng.integers(0, 256 if dtype is np.uint8 else 4096, shape, dtype)
            mixture = IntegerMixture(means, v, rng.integers(0, 2**20, shape[:2]))
            call = partial(
                mixture.score, rng.integers(0, 256, (n, shape[2]), np.uint8), n_threads=1
            )
            records.append(
                {"states x k x d": " x ".join(map(str, shape)), "rows": n, "v": dtype.__name__}
                | beside_scalar(call, n * means.size, "G terms/s")
            )
    return records


def speech() -> list[Record]:
    if not KALDI.is_dir():
        return [{"skipped": f"there is no {KALDI}"}]
    model = bellmix.load(KALDI / "vosk-en-us.dubm")
    ((_, X),) = bellmix.read_archive(KALDI / "vosk-feats.ark")
    return [
        {"v": dtype, "frames": len(X)} | quantize(model, dtype).compare(model, X)._asdict()
        for dtype in ("uint8", "uint16")
    ]


def main() -> None:
    sections = {f.__name__: f for f in (errors, design_times, table_speeds, mixture_speeds, speech)}
    parser = argparse.ArgumentParser(description=__doc__)
    usual = list(sections)
    sections["every_input"] = every_input
    parser.add_argument("--sections", nargs="+", choices=sections, default=usual)
    names = parser.parse_args().sections
    print(processor(), end="\n\n")
    for name in names:
        print_table(sections[name]())


if __name__ == "__main__":
    main()
