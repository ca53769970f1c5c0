"""What the sections share: settings, timing, new processes and tables."""

import multiprocessing
import os
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from unittest import mock

import numpy as np

from bellmix import GaussianMixture, devices
from bellmix._capi import Event, Progress
from bellmix._capi.computation import Computation
from bellmix._estimators.base import Mixture
from bellmix._model.fit import run_fit

Record = dict[str, Any]
Result = TypeVar("Result")

DTYPES = ("float32", "float64")


@dataclass
class Settings:
    models: dict[str, GaussianMixture]  # by workload: where every contender starts
    rows: int
    seeds: int
    peers: list[str]


def processor() -> str:
    """The library's description of the CPU, which names the instruction set in use."""
    return devices()[0].description


def instruction_sets() -> list[str]:
    """The instruction set in use, and then AVX2 if that is narrower."""
    words = processor().lower().replace("-", "")
    isa = next(name for name in ("avx512", "avx2", "neon", "scalar") if name in words)
    return [isa, "avx2"] if isa == "avx512" else [isa]


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def best_seconds(call: Callable[[], object], budget: float = 1.0, least: int = 3) -> float:
    """The shortest of `least` calls, or of as many as begin within `budget` seconds."""
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < deadline:
        times.append(seconds(call))
    return min(times)


def iteration_ms(
    model: GaussianMixture, X: np.ndarray, device: str, threads: int | None = None, count: int = 21
) -> float:
    """The median time from one iteration's end to the next's, in a fit that starts at the model."""
    fresh = GaussianMixture(**model.get_params()).set_params(
        weights_init=model.weights_,
        means_init=model.means_,
        precisions_init=model.precisions_,
        max_iter=count + 1,
    )
    return fit_iteration_ms(fresh, X, device, threads)


def fit_iteration_ms(
    estimator: Mixture, X: np.ndarray, device: str = "cpu", threads: int | None = None
) -> float:
    """The same, in the fit that the estimator's arguments call for."""
    times = []

    def note(progress: Progress) -> None:
        if progress.event == Event.ITERATION:
            times.append(time.perf_counter())

    with Computation(device, threads, note) as compute:
        run_fit(estimator._rows(X), estimator._options(X.shape[1], None), compute, None)
    return float(np.median(np.diff(times))) * 1e3


def in_new_process(function: Callable[..., Result], *arguments: Any, **environment: str) -> Result:
    """Run a function apart from other libraries' threads and memory, with these variables set."""
    context = multiprocessing.get_context("spawn")
    with (
        mock.patch.dict(os.environ, environment),
        ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",)) as pool,
    ):
        return pool.submit(function, *arguments).result()


def verdict(value: float, target: float) -> str:
    return f"{value:.1f}x (target {target:g}x: {'met' if value >= target else 'MISSED'})"


def print_table(records: Sequence[Record]) -> None:
    """Print records as a Markdown table."""

    def cell(key: str, value: object) -> str:
        if not isinstance(value, float):
            return "-" if value is None else str(value)
        if "likelihood" in key:
            return f"{value:.3f}"
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"

    keys = list(records[0])
    lines = [keys, *([cell(key, record[key]) for key in keys] for record in records)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.rjust, line, widths)), "|")
    print()
