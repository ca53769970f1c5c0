"""Whole fits in float32, start included, with default arguments but for the workload's reg_covar.

Times, iterations and the mean log density of as many held-out rows are means over the seeds.
bellmix scores both sides' models, in float64. A seed on which scikit-learn raises an error is run
again in float64, and only that second run is timed.
"""

from functools import partial
from statistics import fmean, geometric_mean, stdev

import numpy as np
import sklearn.mixture

import workloads
from bellmix import GaussianMixture
from measure import Record, Settings, in_new_process, print_table, seconds, verdict

ESTIMATORS = {"bellmix": GaussianMixture, "scikit-learn": sklearn.mixture.GaussianMixture}
TARGET_MEAN = 10


def time_fits(side: str, name: str, settings: Settings) -> Record:
    X, held_out = np.array_split(workloads.load(name, settings.rows)[: 2 * settings.fit_rows], 2)
    make = partial(
        ESTIMATORS[side],
        **workloads.WORKLOADS[name]._asdict(),
        reg_covar=settings.models[name].reg_covar,
    )
    make(n_components=2, max_iter=1).fit(X)
    times, iterations, likelihoods, retries = [], [], [], 0
    for seed in range(settings.seeds):
        model = make(random_state=seed)
        try:
            times.append(seconds(partial(model.fit, X)))
        except ValueError:
            if side == "bellmix":
                raise
            retries += 1
            times.append(seconds(partial(model.fit, X.astype("float64"))))
        iterations.append(model.n_iter_)
        ours = model if side == "bellmix" else GaussianMixture.from_sklearn(model)
        likelihoods.append(ours.score(held_out.astype("float64")))
    return {
        "workload": name,
        "library": side,
        "rows": len(X),
        "seconds": fmean(times),
        "iterations": fmean(iterations),
        "held-out likelihood": fmean(likelihoods),
        "its deviation": stdev(likelihoods) if len(likelihoods) > 1 else None,
        "run in float64": retries,
    }


def run(settings: Settings) -> list[Record]:
    records, ratios = [], []
    for name in settings.models:
        ours, theirs = (in_new_process(time_fits, side, name, settings) for side in ESTIMATORS)
        ratios.append(theirs["seconds"] / ours["seconds"])
        gain = ours["held-out likelihood"] - theirs["held-out likelihood"]
        records.append(ours | {"ratio": ratios[-1], "likelihood gain": gain})
        records.append(theirs | {"ratio": None, "likelihood gain": None})
    print_table(records)
    print(f"Ahead of scikit-learn: geometric mean {verdict(geometric_mean(ratios), TARGET_MEAN)}\n")
    return records
