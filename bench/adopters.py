"""Six packages that build scikit-learn's mixtures, as they are and after `patch_sklearn()`.

Each job fits on one half of some rows, and is judged on the other. Its time is the whole of the
package's calls, mixtures or not. The two sides take turns, after a first run that is not counted.
Times are medians over the seeds, on all cores, and qualities are means. Higher quality is better.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import bellmix
import workloads
from measure import Record, print_table, processor, verdict
from tables import TABLES, read_table

Judge = Callable[[], float]  # the quality of a job that has run, worked out off the clock
WEATHER = ["temp", "dewp", "humid", "pressure"]


@cache
def weather(seed: int) -> list[pd.DataFrame]:
    frame = pd.read_csv(TABLES / "nyc-weather.csv")[WEATHER].dropna()
    return train_test_split(frame, train_size=0.5, random_state=seed)


@cache
def cells(seed: int) -> list[np.ndarray]:
    """Flow cytometry of a control and a patient: two halves of the rows, then of their sources."""
    control, patient = (read_table(f"gvhd-{name}")[0] for name in ("control", "pos"))
    sources = np.repeat([0, 1], [len(control), len(patient)])
    rows = np.vstack([control, patient])
    return train_test_split(rows, sources, train_size=0.5, random_state=seed)


@cache
def descriptors(seed: int) -> list[np.ndarray]:
    """SIFT descriptors, in float64: scikit-learn's float32 fit fails on them."""
    rows = workloads.load("sift64", 40_000).astype(np.float64)
    return train_test_split(rows, train_size=0.5, random_state=seed)


def log_density_of_columns(normalizers: Iterable[Any], held_out: pd.DataFrame) -> float:
    """The mean for one value, under the mixtures of rdt's normalisers."""
    pairs = zip(normalizers, WEATHER, strict=True)
    return np.mean([each._bgm_transformer.score(held_out[[name]].values) for each, name in pairs])


def run_rdt(seed: int) -> Judge:
    from rdt.transformers import ClusterBasedNormalizer

    train, held_out = weather(seed)
    normalizers = [ClusterBasedNormalizer() for _ in WEATHER]
    for normalizer, name in zip(normalizers, WEATHER, strict=True):
        normalizer.reverse_transform(normalizer.fit_transform(train, name))
    return lambda: log_density_of_columns(normalizers, held_out)


def run_ctgan(seed: int) -> Judge:
    from ctgan import CTGAN

    train, held_out = weather(seed)
    model = CTGAN(epochs=1, enable_gpu=False)
    model.set_random_state(seed)
    model.fit(train)
    assert np.isfinite(model.sample(1000).values).all()
    normalizers = [info.transform for info in model._transformer._column_transform_info_list]
    return lambda: log_density_of_columns(normalizers, held_out)


def run_pyod(seed: int) -> Judge:
    from pyod.models.gmm import GMM

    train, held_out, sources, truth = cells(seed)
    scores = GMM(16, random_state=seed).fit(train[sources == 0]).decision_function(held_out)
    return lambda: roc_auc_score(truth, scores)


def classify(classifier: Any, seed: int) -> Judge:
    train, held_out, sources, truth = cells(seed)
    predicted = classifier.fit(train, sources).predict(held_out)
    return lambda: np.mean(predicted == truth)


def run_lego(seed: int) -> Judge:
    from sklego.mixture import BayesianGMMClassifier

    return classify(BayesianGMMClassifier(16, random_state=seed), seed)


def run_astroml(seed: int) -> Judge:
    from astroML.classification import GMMBayes

    return classify(GMMBayes(16, random_state=seed), seed)


def run_skimage(seed: int) -> Judge:
    from skimage.feature import fisher_vector, learn_gmm

    train, held_out = descriptors(seed)
    model = learn_gmm(train, n_modes=64, gm_args={"covariance_type": "diag", "random_state": seed})
    for image in np.array_split(held_out, 40):
        assert np.isfinite(fisher_vector(image, model, improved=True)).all()
    return lambda: model.score(held_out)


JOBS: dict[str, tuple[Callable[[int], Judge], Callable[[int], object], str]] = {
    "rdt": (run_rdt, weather, "log density"),
    "ctgan": (run_ctgan, weather, "log density"),
    "pyod": (run_pyod, cells, "ROC area"),
    "scikit-lego": (run_lego, cells, "accuracy"),
    "astroML": (run_astroml, cells, "accuracy"),
    "scikit-image": (run_skimage, descriptors, "log density"),
}


def attempt(job: Callable[[int], Judge], seed: int, patched: bool) -> tuple[float, float]:
    """Seconds and quality. scikit-learn's own code judges both sides."""
    if patched:
        bellmix.patch_sklearn()
    began = time.perf_counter()
    judge = job(seed)
    seconds = time.perf_counter() - began
    bellmix.unpatch_sklearn()
    return seconds, judge()


def compare(package: str, seeds: int) -> Record:
    job, read, measure = JOBS[package]
    for seed in range(seeds):
        read(seed)
    attempt(job, 0, True)  # imports the package, and starts any workers
    runs = np.array([[attempt(job, seed, side) for side in (False, True)] for seed in range(seeds)])
    seconds, quality = np.median(runs[..., 0], axis=0), runs[..., 1].mean(axis=0)
    return {
        "package": f"{package} {version(package)}",
        "scikit-learn s": seconds[0],
        "patched s": seconds[1],
        "lead": seconds[0] / seconds[1],
        "quality": measure,
        "scikit-learn's": f"{quality[0]:.3f}",
        "patched": f"{quality[1]:.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{processor()}; scikit-learn {version('scikit-learn')}")
    records = [compare(package, arguments.seeds) for package in arguments.packages]
    print_table(records)
    print("The least lead is", verdict(min(record["lead"] for record in records), 1))


if __name__ == "__main__":
    main()
