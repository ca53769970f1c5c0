"""Whole fits in float32, start included, with default arguments but for the workload's reg_covar.

bellmix's times, and the mean log density of held-out rows, are means over the seeds. scikit-learn
makes one fit. Where that would take many minutes, it stops after its start and a few iterations,
and those are scaled to as many as our plain EM takes under the same stopping rule.
"""

import contextlib
import io
import re
from functools import partial
from statistics import fmean, geometric_mean

import sklearn.mixture

import workloads
from bellmix import GaussianMixture
from measure import Record, Settings, in_new_process, print_table, seconds, verdict

TARGET_MEAN, TARGET_EACH = 100, 40
COSTLY, TIMED_ITERATIONS = 2000, 4  # components times columns; iterations of such a fit


def time_ours(name: str, algorithm: str, rows: int, seeds: int) -> Record:
    X, held_out = workloads.with_held_out(name, rows)
    make = partial(GaussianMixture, **workloads.arguments(name, rows), algorithm=algorithm)
    make(n_components=2, max_iter=1).fit(X)
    models = [make(random_state=seed) for seed in range(seeds)]
    return {
        "seconds": fmean(seconds(partial(model.fit, X)) for model in models),
        "iterations": fmean(model.n_iter_ for model in models),
        "likelihood": fmean(model.score(held_out) for model in models),
    }


def time_theirs(name: str, rows: int, iterations: float) -> tuple[float, bool]:
    """Its seconds, and whether they are scaled."""
    X, _ = workloads.with_held_out(name, rows)
    model = sklearn.mixture.GaussianMixture(**workloads.arguments(name, rows), random_state=0)
    if model.n_components * X.shape[1] < COSTLY:
        return seconds(partial(model.fit, X)), False
    model.set_params(max_iter=TIMED_ITERATIONS, verbose=2, verbose_interval=1)
    with contextlib.redirect_stdout(io.StringIO()) as log:
        total = seconds(partial(model.fit, X))
    laps = re.findall(r"Iteration.*time lapse ([\d.]+)s", log.getvalue())
    return total + (iterations - TIMED_ITERATIONS) * min(map(float, laps)), True


def compare(name: str, settings: Settings) -> Record:
    ours = in_new_process(time_ours, name, "auto", settings.rows, settings.seeds)
    plain = in_new_process(time_ours, name, "em", settings.rows, 1)
    record = {
        "workload": name,
        "bellmix, s": ours["seconds"],
        "plain EM, s": plain["seconds"],
        "held-out likelihood": ours["likelihood"],
        "plain EM's likelihood": plain["likelihood"],
    }
    if "scikit-learn" not in settings.peers:
        return record
    theirs, scaled = in_new_process(time_theirs, name, settings.rows, plain["iterations"])
    return record | {"scikit-learn, s": theirs, "scaled": scaled, "lead": theirs / ours["seconds"]}


def run(settings: Settings) -> list[Record]:
    records = [compare(name, settings) for name in settings.models]
    print_table(records)
    over_plain = geometric_mean(r["plain EM, s"] / r["bellmix, s"] for r in records)
    print(f"Ahead of plain EM: geometric mean {over_plain:.1f}x")
    if leads := [record["lead"] for record in records if "lead" in record]:
        print(
            f"Ahead of scikit-learn: geometric mean {verdict(geometric_mean(leads), TARGET_MEAN)}"
        )
        print(f"The least lead: {verdict(min(leads), TARGET_EACH)}\n")
    return records
