"""Small calls of plain EM, where Python's share counts: best times of half a second's calls.

The table is Old Faithful if the test data are beside the checkout, and otherwise two columns of
the penguins. scikit-learn gets the better of one thread and all. Last comes the longest wait for a
fit of the first workload to heed Ctrl-C.
"""

import os
import signal
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.mixture
from threadpoolctl import threadpool_limits

import workloads
from bellmix import GaussianMixture
from measure import Record, Settings, best_seconds, print_table, verdict

ROOT = Path(__file__).resolve().parents[1]
FAITHFUL = ROOT.parent / "shared/data/tables/faithful.csv"


def small_table() -> tuple[str, np.ndarray]:
    path, columns = FAITHFUL, (0, 1)
    if not path.exists():
        path, columns = ROOT / "examples/data/penguins.csv", (2, 4)
    X = np.genfromtxt(path, delimiter=",", skip_header=1, usecols=columns)
    return path.stem, X[np.isfinite(X).all(1)]


def time_calls(estimator: Any, X: np.ndarray) -> dict[tuple[str, int], float]:
    """Each call's seconds, by its description and its target ratio."""
    fitted = estimator(2, random_state=0).fit(X)
    calls = {
        ("fit, k = 1", 10): lambda: estimator(random_state=0).fit(X),
        ("fit, k = 2", 10): lambda: estimator(2, random_state=0).fit(X),
        ("fit, k = 3", 10): lambda: estimator(3, random_state=0).fit(X),
        ("score one row", 1): lambda: fitted.score_samples(X[:1]),
    }
    return {key: best_seconds(call, budget=0.5) for key, call in calls.items()}


def seconds_to_stop(model: GaussianMixture, X: np.ndarray, after: float) -> float:
    endless = GaussianMixture(**model.get_params()).set_params(init_params="kmeans", max_iter=10**6)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    began = time.perf_counter()
    try:
        threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()
        endless.fit(X)
    except KeyboardInterrupt:
        return time.perf_counter() - began - after
    raise RuntimeError("the fit ended before it could be interrupted")


def run(settings: Settings) -> list[Record]:
    table, X = small_table()
    ours = time_calls(partial(GaussianMixture, algorithm="em"), X)
    theirs = time_calls(sklearn.mixture.GaussianMixture, X)
    with threadpool_limits(1):
        alone = time_calls(sklearn.mixture.GaussianMixture, X)
    theirs = {key: min(theirs[key], alone[key]) for key in theirs}
    records: list[Record] = [
        {
            "call": f"{table}: {call}",
            "bellmix us": ours[call, target] * 1e6,
            "scikit-learn us": theirs[call, target] * 1e6,
            "ratio": verdict(theirs[call, target] / ours[call, target], target),
        }
        for call, target in ours
    ]
    print_table(records)
    name, model = next(iter(settings.models.items()))
    X = workloads.load(name, settings.rows)
    wait = max(seconds_to_stop(model, X, after) for after in (0.1, 1, 3))
    print(f"Ctrl-C on {name}: {wait:.2f} s (target 1 s: {'met' if wait < 1 else 'MISSED'})\n")
    return [*records, {"call": f"{name}: Ctrl-C", "bellmix us": wait * 1e6}]
