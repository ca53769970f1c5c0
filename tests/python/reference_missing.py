"""Mixtures with missing values in plain NumPy float64, from blocks of the covariances."""

import numpy as np

import reference
from reference import BOUNDS, assert_within, by_component, diagonals, one_step, shaped


def matrices_of(model):
    each = by_component(model, model.covariances_)
    return each if each.ndim == 3 else each[:, :, None] * np.eye(each.shape[1])


def patterns(X):
    """Each pattern's rows, and which columns they have."""
    masks, which = np.unique(~np.isnan(X), axis=0, return_inverse=True)
    return [(np.flatnonzero(which.ravel() == p), seen) for p, seen in enumerate(masks)]


class Evaluation:
    """The members of reference.Evaluation, and each component's guess at each row."""

    def __init__(self, model, X):
        X = X.astype(np.float64)
        (n, d), k = X.shape, len(model.weights_)
        matrices = matrices_of(model)
        self.squared, log_norms = np.empty((n, k)), np.empty((n, k))
        self.offsets = np.empty((k, n, d))  # the completed rows, less each mean
        self.conditionals = []  # each pattern's rows, and (k, d, d) covariances of missing values
        for rows, seen in patterns(X):
            block, e = matrices[:, seen][:, :, seen], X[rows][:, seen] - model.means_[:, None, seen]
            solved = np.linalg.solve(block, e.transpose(0, 2, 1))
            self.squared[rows] = np.einsum("kio,koi->ik", e, solved)
            log_norms[rows] = -(np.linalg.slogdet(block)[1] + seen.sum() * np.log(2 * np.pi)) / 2
            cross = matrices[:, :, seen]
            offsets = (cross @ solved).transpose(0, 2, 1)
            offsets[:, :, seen] = e
            self.offsets[:, rows] = offsets
            conditional = matrices - cross @ np.linalg.solve(block, cross.transpose(0, 2, 1))
            self.conditionals.append((rows, conditional * np.outer(~seen, ~seen)))
        self.log_joint = np.log(model.weights_) + log_norms - self.squared / 2
        self.log_density = np.logaddexp.reduce(self.log_joint, axis=1)
        self.log_responsibilities = self.log_joint - self.log_density[:, None]
        self.responsibilities = np.exp(self.log_responsibilities)


def imputation(model, X):
    """Each value's mean and variance, given the rest of its row."""
    want = Evaluation(model, X)
    origin, responsibilities = model.means_[0], want.responsibilities
    guesses = want.offsets + (model.means_ - origin)[:, None]
    means = np.einsum("ik,kid->id", responsibilities, guesses)
    variances = np.einsum("ik,kid->id", responsibilities, (guesses - means) ** 2)
    for rows, conditional in want.conditionals:
        variances[rows] += responsibilities[rows] @ diagonals(conditional)
    return np.where(np.isnan(X), means + origin, X), np.where(np.isnan(X), variances, 0)


def m_step(model, want, weights, reg_covar):
    responsibilities = want.responsibilities * weights[:, None]
    counts = responsibilities.sum(0)
    moves = np.einsum("ik,kid->kd", responsibilities, want.offsets) / counts[:, None]
    e = want.offsets - moves[:, None]
    scatters = (e * responsibilities.T[:, :, None]).transpose(0, 2, 1) @ e
    for rows, conditional in want.conditionals:
        scatters += responsibilities[rows].sum(0)[:, None, None] * conditional
    divisors = counts.mean() if model.covariance_type == "tied" else counts[:, None, None]
    matrices = scatters / divisors + reg_covar * np.eye(e.shape[2])
    return counts, model.means_ + moves, shaped(matrices, model.covariance_type)


def check_exact(model, X, reg_covar=1e-6, sample_weight=None):
    """Hold every per-row output, and one M-step, to the bounds for complete rows."""
    want, bounds = Evaluation(model, X), BOUNDS[X.dtype.name]
    reference.check_evaluation(model.set_params(missing="marginalize"), X, want)
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    counts, means, covariances = m_step(model, want, weights, reg_covar)
    got = one_step(model, X, reg_covar, sample_weight, missing="marginalize")
    reference.check_m_step(got, want, weights, (counts, means, covariances), bounds)


def check_imputation(model, X):
    means, variances = imputation(model, X)
    got_means, got_variances = model.impute(X, return_variance=True)
    tolerance = BOUNDS[X.dtype.name].m_step
    rounding = np.spacing(np.abs(means).astype(X.dtype))
    assert got_means.dtype == got_variances.dtype == X.dtype
    assert_within(got_means, means, tolerance * np.sqrt(variances) + 2 * rounding, "imputed mean")
    assert_within(got_variances, variances, tolerance * variances, "imputed variance")
    np.testing.assert_array_equal(got_means[~np.isnan(X)], X[~np.isnan(X)])


def punch(X, seed, fraction):
    """A copy with that fraction of the cells missing at random."""
    return np.where(np.random.default_rng(seed).random(X.shape) < fraction, np.nan, X)


def with_every_route(X, seed=0):
    """Two large patterns of missing values, scattered ones, empty and complete rows, shuffled."""
    X, n = X.copy(), len(X) // 4
    X[:n, -1] = np.nan
    X[n : 2 * n, :-1:2] = np.nan
    X[2 * n : 2 * n + 100] = punch(X[2 * n : 2 * n + 100], seed, 0.3)
    X[-2:] = np.nan
    return np.random.default_rng(seed).permutation(X)
