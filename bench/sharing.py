"""What the default threads cost when the machine is shared, beside one thread in the same company.

Each figure is the time of whole fits with the default threads over their time with one, summed over
rounds that alternate between the two. Run it on a machine that is otherwise quiet.
"""

import argparse
import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numpy as np

from bellmix import GaussianMixture
from measure import Record, print_table, processor, seconds

# Rows, columns, components and covariance.
FITS = {
    "small": (5_000, 8, 5, "full"),
    "narrow": (100_000, 3, 16, "full"),
    "diag": (20_000, 64, 64, "diag"),
    "full": (10_000, 32, 16, "full"),
}
ROUND_SECONDS = 0.2
TARGET = 1.2
SPAWN = multiprocessing.get_context("spawn")


@cache
def rows_of(name: str) -> np.ndarray:
    n, d, k, _ = FITS[name]
    rng = np.random.default_rng(0)
    return (rng.normal(size=(k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))).astype("f4")


def fit_seconds(name: str, count: int, threads: int | None, product: bool = False) -> float:
    """The time of `count` fits, each perhaps just after a product that is not timed."""
    warnings.simplefilter("ignore")
    _, _, k, form = FITS[name]
    X, square, total = rows_of(name), np.ones((300, 300)), 0.0
    model = GaussianMixture(
        k,
        covariance_type=form,
        algorithm="em",
        max_iter=10,
        tol=0,
        random_state=0,
        n_threads=threads,
    )
    for _ in range(count):
        if product:
            square @ square
        total += seconds(partial(model.fit, X))
    return total


def at_once(pool: Executor, copies: int, name: str, count: int, threads: int | None) -> float:
    return max(pool.map(partial(fit_seconds, name, count), [threads] * copies))


def spin() -> None:
    while True:
        pass


@contextmanager
def busy(count: int) -> Iterator[None]:
    neighbours = [multiprocessing.get_context("fork").Process(target=spin) for _ in range(count)]
    for neighbour in neighbours:
        neighbour.start()
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.join()


def ratio(timed: Callable[[int | None], float], rounds: int) -> float:
    timed(1)
    default, one = np.sum([(timed(None), timed(1)) for _ in range(rounds)], axis=0)
    return float(default / one)


def measure(name: str, cores: int, rounds: int) -> Record:
    once = min(fit_seconds(name, 1, 1) for _ in range(3))
    count, copies = max(1, round(ROUND_SECONDS / once)), 2 * cores
    alone = partial(fit_seconds, name, count)
    record: Record = {"fit": name, "1 thread ms": 1e3 * once, "alone": ratio(alone, rounds)}
    for neighbours in sorted({1, cores}):
        with busy(neighbours):
            record[f"{neighbours} busy"] = ratio(alone, rounds)
    for label, pool in (
        ("processes", ProcessPoolExecutor(copies, SPAWN)),
        ("threads", ThreadPoolExecutor(copies)),
    ):
        with pool:
            record[f"{copies} {label}"] = ratio(partial(at_once, pool, copies, name, count), rounds)
    record["after NumPy"] = ratio(partial(alone, product=True), rounds)
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--fits", nargs="+", choices=FITS, default=list(FITS))
    options = parser.parse_args()
    print(processor(), end="\n\n")
    cores = len(os.sched_getaffinity(0))
    records = [measure(name, cores, options.rounds) for name in options.fits]
    print_table(records)
    worst = max(value for record in records for value in list(record.values())[2:])
    print(f"Worst: {worst:.2f} (target {TARGET}: {'met' if worst <= TARGET else 'MISSED'})")


if __name__ == "__main__":
    main()
