"""Data sets made from the photographs inside scikit-image, and a model of each.

They need no network, and are kept in build/workloads once made.
"""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import skimage

from bellmix import GaussianMixture

BUILD = Path(__file__).resolve().parents[1] / "build"
HELD_OUT = 100_000

PHOTOS = (
    *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png"),
    *("grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png"),
    *("motorcycle_left.png", "retina.jpg", "rocket.jpg"),
)


class Shape(NamedTuple):
    n_components: int
    covariance_type: str


WORKLOADS = {
    "sift128": Shape(1024, "diag"),
    "sift64": Shape(256, "diag"),
    "patch64": Shape(32, "full"),
    "sift16": Shape(32, "full"),
    "rgb3": Shape(16, "full"),
}


def photos(mode: int) -> Iterator[np.ndarray]:
    folder = Path(skimage.__file__).parent / "data"
    for name in PHOTOS:
        yield cv2.imread(str(folder / name), mode)


def places(image: np.ndarray, rows: int, margin: int, rng: np.random.Generator) -> np.ndarray:
    """This photograph's share of `rows` random (y, x) positions."""
    high = np.array(image.shape[:2]) - margin
    return rng.integers(margin, high, size=(-(-rows // len(PHOTOS)), 2))


def shuffled(parts: list[np.ndarray], rows: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.concatenate(parts))[:rows].astype(np.float32)


def sift128(rows: int) -> np.ndarray:
    """Raw SIFT descriptors, whole numbers from 0 to 255."""
    rng, sift, parts = np.random.default_rng(0), cv2.SIFT_create(), []
    for image in photos(cv2.IMREAD_GRAYSCALE):
        spots = places(image, rows, 16, rng).tolist()
        sizes = rng.uniform(2, 4, len(spots))
        points = [cv2.KeyPoint(x, y, size, 0) for (y, x), size in zip(spots, sizes, strict=True)]
        parts.append(sift.compute(image, points)[1])
    return shuffled(parts, rows, rng)


def sift_pca(rows: int, columns: int) -> np.ndarray:
    """The same descriptors on their leading principal axes."""
    x = load("sift128", rows)
    head = x[:100_000].astype(np.float64)
    axes = np.linalg.eigh(np.cov(head.T))[1][:, ::-1][:, :columns]
    return (x - head.mean(0).astype(np.float32)) @ axes.astype(np.float32)


def patch64(rows: int) -> np.ndarray:
    """8x8 grey patches, dequantised, in 0..1. Strongly correlated columns."""
    rng, parts = np.random.default_rng(1), []
    for image in photos(cv2.IMREAD_GRAYSCALE):
        y, x = places(image, rows, 8, rng).T
        parts.append(np.lib.stride_tricks.sliding_window_view(image, (8, 8))[y, x].reshape(-1, 64))
    return (shuffled(parts, rows, rng) + rng.random((rows, 64), dtype=np.float32)) / 256


def patch768(rows: int) -> np.ndarray:
    """16x16 colour patches, dequantised, in 0..1."""
    rng, parts = np.random.default_rng(3), []
    for image in photos(cv2.IMREAD_COLOR):
        y, x = places(image, rows, 16, rng).T
        windows = np.lib.stride_tricks.sliding_window_view(image, (16, 16), (0, 1))
        parts.append(windows[y, x].reshape(-1, 768))
    return (shuffled(parts, rows, rng) + rng.random((rows, 768), dtype=np.float32)) / 256


def rgb3(rows: int) -> np.ndarray:
    """Pixel colours, dequantised, in 0..256."""
    rng, parts = np.random.default_rng(2), []
    for image in photos(cv2.IMREAD_COLOR):
        y, x = places(image, rows, 0, rng).T
        parts.append(image[y, x])
    return shuffled(parts, rows, rng) + rng.random((rows, 3), dtype=np.float32)


def make(name: str, rows: int) -> np.ndarray:
    if name in ("sift64", "sift16"):
        return sift_pca(rows, int(name[4:]))
    return {"sift128": sift128, "patch64": patch64, "patch768": patch768, "rgb3": rgb3}[name](rows)


def load(name: str, rows: int) -> np.ndarray:
    """A workload's rows, in float32."""
    path = BUILD / "workloads" / f"{name}-{rows}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npy")  # others may be making it too
        np.save(unfinished, make(name, rows))
        unfinished.replace(path)
    return np.load(path)


def with_held_out(name: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """So many rows to fit, and 100,000 others."""
    X = load(name, rows + HELD_OUT)
    return X[:rows], X[rows:]


def arguments(name: str, rows: int) -> dict[str, Any]:
    """For a whole fit of those."""
    return WORKLOADS[name]._asdict() | {"reg_covar": reg_covar(name, rows + HELD_OUT)}


@cache
def reg_covar(name: str, rows: int) -> float:
    """SIFT values are small whole numbers that repeat, so those sets need a real floor."""
    if not name.startswith("sift"):
        return 1e-6
    return 1e-3 * float(load(name, rows)[:50_000].var(axis=0, dtype=np.float64).mean())


def fit_model(
    name: str, rows: int, shape: Shape | None = None, device: str = "cpu"
) -> GaussianMixture:
    """A model part of the way through a fit: ten iterations on the first 50,000 rows."""
    model = GaussianMixture(
        **(shape or WORKLOADS[name])._asdict(),
        reg_covar=reg_covar(name, rows),
        algorithm="em",
        init_params="k-means++",
        max_iter=10,
        tol=0,
        random_state=0,
        device=device,
    )
    return model.fit(load(name, rows)[:50_000])
