"""Mixture arithmetic in plain NumPy float64, and the bounds that the library must keep to it."""

from typing import NamedTuple

import numpy as np
import sklearn

from bellmix import GaussianMixture

COVARIANCE_TYPES = ("full", "diag", "tied", "spherical")
FLOATS = ("float32", "float64")
STARTS = ("kmeans", "k-means++", "random_from_data", "random")
SKLEARN_1_6 = sklearn.__version__.startswith("1.6.")  # which lacks lower_bounds_ and Polars 2


class Bounds(NamedTuple):
    density_absolute: float
    density_relative: float
    responsibility: float
    m_step: float


BOUNDS = {"float32": Bounds(1e-3, 4e-6, 5e-4, 1e-4), "float64": Bounds(1e-9, 1e-12, 1e-9, 1e-9)}


def normal(seed, shape):
    return np.random.default_rng(seed).standard_normal(shape)


# scikit-learn's defaults, where ours are "auto".
THEIR_NUMBERS = {"tol": 1e-3, "reg_covar": 1e-6, "max_iter": 100}


def fitted_names(estimator):
    """Those that scikit-learn has too."""
    names = {name for name in vars(estimator) if name.endswith("_")} - {"collapsed_", "starved_"}
    return names - {"lower_bounds_"} if SKLEARN_1_6 else names


def by_component(model, covariance):
    """Any type's covariances or factors as (k, d, d) matrices or (k, d) diagonals."""
    k, d = model.means_.shape
    if model.covariance_type == "tied":
        return np.broadcast_to(covariance, (k, d, d))
    if model.covariance_type == "spherical":
        return np.broadcast_to(covariance[:, None], (k, d))
    return covariance


def diagonals(matrices):
    return matrices if matrices.ndim == 2 else np.diagonal(matrices, axis1=1, axis2=2)


class Evaluation:
    """Everything that a model says about some rows, from its means and precision factors."""

    def __init__(self, model, X):
        X = X.astype(np.float64)
        factors = by_component(model, model.precisions_cholesky_)
        self.squared = np.empty((len(X), len(factors)))
        for j, (mean, factor) in enumerate(zip(model.means_, factors, strict=True)):
            z = (X - mean) @ factor if factor.ndim == 2 else (X - mean) * factor
            self.squared[:, j] = np.einsum("ij,ij->i", z, z)
        log_norms = np.log(diagonals(factors)).sum(1) - X.shape[1] / 2 * np.log(2 * np.pi)
        with np.errstate(divide="ignore"):
            self.log_joint = np.log(model.weights_) + log_norms - self.squared / 2
        best = self.log_joint.max(1, keepdims=True)
        excess = np.log(np.exp(self.log_joint - best).sum(1, keepdims=True))
        self.log_density = (best + excess).ravel()
        self.log_responsibilities = self.log_joint - best - excess
        self.responsibilities = np.exp(self.log_responsibilities)


def m_step(covariance_type, X, responsibilities, reg_covar):
    """Counts, means and covariances from (n, k) responsibilities, in two passes."""
    X = X.astype(np.float64)
    counts, means, matrices = responsibilities.sum(0), [], []
    for column, count in zip(responsibilities.T, counts, strict=True):
        r, x = column[column > 0] / count, X[column > 0]
        centre = r @ x
        e = x - centre
        rest = r @ e
        e -= rest
        means.append(centre + rest)
        matrices.append((e.T * r) @ e if covariance_type in ("full", "tied") else r @ (e * e))
    matrices, eye = np.array(matrices), np.eye(X.shape[1])
    covariances = {
        "full": lambda: matrices + reg_covar * eye,
        "tied": lambda: np.tensordot(counts / counts.sum(), matrices, 1) + reg_covar * eye,
        "diag": lambda: matrices + reg_covar,
        "spherical": lambda: matrices.mean(1) + reg_covar,
    }[covariance_type]()
    return counts, np.array(means), covariances


def assert_within(got, want, bound, what):
    assert got.shape == want.shape, what
    with np.errstate(invalid="ignore"):
        ratios = np.where(got == want, 0, np.abs(got - want) / bound)
    worst = np.unravel_index(np.argmax(ratios), ratios.shape)
    assert ratios[worst] <= 1, (
        f"{what}{list(map(int, worst))} is {got[worst]}, not {want[worst]}: "
        f"{ratios[worst]:.3g} times the bound"
    )


def check_evaluation(model, X, want=None):
    """Hold every per-row output to the bounds. Logs and distances get the log density's."""
    want, bounds = want or Evaluation(model, X), BOUNDS[X.dtype.name]

    def slack(value):
        return bounds.density_absolute + bounds.density_relative * np.abs(value)

    density, row_slack = model.score_samples(X), slack(want.log_density)
    assert density.dtype == X.dtype
    assert_within(density, want.log_density, row_slack, "log density")
    assert abs(model.score(X) - want.log_density.mean()) <= row_slack.mean()

    responsibilities = model.predict_proba(X)
    np.testing.assert_allclose(responsibilities.sum(1), 1, atol=bounds.responsibility, rtol=0)
    # The reference is in float64 too, so a far row leaves it some rounding of its own.
    rounding = 1e-12 if X.dtype == np.float64 else 1e-15
    allowed = bounds.responsibility + rounding * np.maximum(want.squared.min(1) - 1000, 0)[:, None]
    assert_within(responsibilities, want.responsibilities, allowed, "responsibility")

    joint_slack = slack(want.log_joint) + row_slack[:, None]
    logs = model.predict_log_proba(X)
    assert_within(logs, want.log_responsibilities, joint_slack, "log responsibility")
    halves = model.mahalanobis(X).astype(np.float64) ** 2 / 2
    assert_within(halves, want.squared / 2, slack(want.squared / 2), "half squared distance")

    n = min(5, len(model.weights_))
    ranked = -np.sort(-want.log_joint, axis=1)[:, :n]
    indices, joints = model.top_components(X, n)
    assert_within(joints, ranked, slack(ranked), "top log joint")
    assert (np.diff(np.sort(indices, axis=1)) > 0).all()
    for picks, what in ((indices, "top component"), (model.predict(X)[:, None], "label")):
        best = ranked[:, : picks.shape[1]]
        assert_within(np.take_along_axis(want.log_joint, picks, 1), best, 2 * slack(best), what)


def one_step(model, X, reg_covar, sample_weight=None, **arguments):
    """The library's EM step from a model, which is left as it was."""
    stepped = GaussianMixture.from_parameters(
        model.weights_, model.means_, model.covariances_, model.covariance_type
    )
    stepped.precisions_cholesky_ = model.precisions_cholesky_
    stepped.set_params(warm_start=True, max_iter=1, reg_covar=reg_covar, device=model.device)
    return stepped.set_params(**arguments).fit(X, sample_weight=sample_weight)


def check_update(model, X, reg_covar, sample_weight=None, want=None, least_count=1e-6):
    """Hold one M-step to the bounds, for each component with over `least_count` of a row."""
    want, bounds = want or Evaluation(model, X), BOUNDS[X.dtype.name]
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    responsibilities = want.responsibilities * weights[:, None]
    update = m_step(model.covariance_type, X, responsibilities, reg_covar)
    got = one_step(model, X, reg_covar, sample_weight)
    return check_m_step(got, want, weights, update, bounds, least_count)


def check_m_step(got, want, weights, update, bounds, least_count=1e-6):
    """Compare a model with the counts, means and covariances that it should have."""
    counts, means, covariances = update
    fed = counts > least_count * weights.max()

    slack = bounds.density_absolute + bounds.density_relative * np.abs(want.log_density)
    error = got.lower_bound_ - np.average(want.log_density, weights=weights)
    assert abs(error) <= np.average(slack, weights=weights)
    assert_within(got.weights_, counts / counts.sum(), bounds.responsibility, "weight")

    wanted = by_component(got, covariances)[fed]
    deviations = np.sqrt(diagonals(wanted))
    rounding = np.spacing(np.abs(means[fed]))
    assert_within(got.means_[fed], means[fed], bounds.m_step * deviations + rounding, "mean")
    units = wanted if wanted.ndim == 2 else deviations[:, :, None] * deviations[:, None, :]
    matrices = by_component(got, got.covariances_)
    assert_within(matrices[fed], wanted, bounds.m_step * units, "covariance")
    assert np.isfinite(got.means_).all()
    assert np.isfinite(got.precisions_cholesky_).all()
    return got


def check_exact(model, X, reg_covar=1e-6, sample_weight=None):
    want = Evaluation(model, X)
    check_evaluation(model, X, want)
    return check_update(model, X, reg_covar, sample_weight, want)


def shaped(matrices, covariance_type):
    """(k, d, d) covariance matrices cut down to a type's shape."""
    return {
        "full": matrices,
        "tied": matrices.mean(0),
        "diag": diagonals(matrices),
        "spherical": diagonals(matrices).mean(1),
    }[covariance_type]


def random_case(seed, n, d, k, covariance_type, separation=3.0):
    """A model whose means lie about `separation` deviations apart, and n rows drawn near it."""
    rng = np.random.default_rng(seed)
    means = rng.standard_normal((k, d)) * separation / np.sqrt(2 * d)
    n_matrices = min(k, 8)
    roots = np.eye(d) + rng.standard_normal((n_matrices, d, d)) * 0.3 / d**0.75
    matrices = (roots @ roots.transpose(0, 2, 1))[np.arange(k) % n_matrices]
    covariances = shaped(matrices, covariance_type)
    weights = rng.dirichlet(np.full(k, 5.0))
    model = GaussianMixture.from_parameters(weights, means, covariances, covariance_type)
    return model, means[np.arange(n) % k] + rng.standard_normal((n, d))


def moved(model, scale=1.0, shift=0.0):
    """The model of scale * X + shift."""
    return GaussianMixture.from_parameters(
        model.weights_,
        model.means_ * scale + shift,
        model.covariances_ * scale**2,
        model.covariance_type,
    ).set_params(device=model.device)


def start_from(model):
    """Arguments that start a fit, ours or scikit-learn's, at a model."""
    return {
        "n_components": len(model.weights_),
        "covariance_type": model.covariance_type,
        "weights_init": model.weights_,
        "means_init": model.means_,
        "precisions_init": model.precisions_,
    }


def assert_same_fit(got, want, rtol=0.0):
    """The parameters agree to `rtol` of each array's scale; by default, in every bit."""
    for name in ("weights_", "means_", "covariances_", "precisions_cholesky_"):
        wanted = getattr(want, name)
        atol = rtol * np.abs(wanted).max()
        np.testing.assert_allclose(getattr(got, name), wanted, rtol=0, atol=atol, err_msg=name)
