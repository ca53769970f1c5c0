"""The textbook's E-step and M-step for mixtures beyond plain Gaussians, in NumPy float64."""

import copy
import warnings

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, gammaln, logsumexp
from sklearn.exceptions import ConvergenceWarning

from bellmix import GaussianMixture
from bellmix._capi.forms import layout_of
from reference import BOUNDS, assert_within, by_component, diagonals, shaped


def matrices(model):
    """The (k, d, d) covariances."""
    spread = by_component(model, model.covariances_)
    spread = spread if spread.ndim == 3 else spread[:, :, None] * np.eye(spread.shape[1])
    loadings = getattr(model, "loadings_", spread[:, :0])
    return spread + loadings.transpose(0, 2, 1) @ loadings


class Expectation:
    """What a model says about some rows, in which NaN is missing. Noise is the last column."""

    def __init__(self, model, X, errors=None, error_covariances=None):
        self.errors = (
            None if errors is None else np.eye(X.shape[1]) * errors[..., None] * errors[:, None]
        )
        self.errors = self.errors if error_covariances is None else error_covariances
        self.model, self.X = model, X.astype(np.float64)
        self.seen = ~np.isnan(X)
        self.df = getattr(model, "df_", np.full(len(model.means_), np.inf))
        self.squared, joints, self.filled, self.unsure = zip(
            *map(self.component, model.means_, matrices(model), self.df), strict=True
        )
        self.squared = np.transpose(self.squared)
        noise = np.full(len(X), -np.inf)
        if model.noise_weight_:
            sides = np.diff(model.noise_box_, axis=0)[0]
            noise = np.log(model.noise_weight_) - self.seen @ np.log(sides)
        self.log_joint = np.column_stack([np.transpose(joints) + np.log(model.weights_), noise])
        self.log_density = logsumexp(self.log_joint, axis=1)
        self.log_responsibilities = self.log_joint - self.log_density[:, None]
        self.responsibilities = np.exp(self.log_responsibilities)

    def component(self, mean, covariance, df):
        """Squared distances, log densities, and each true row's mean and covariance."""
        both = self.seen[:, :, None] & self.seen[:, None, :]
        whole = both.all() and self.errors is None
        total = covariance[None] if self.errors is None else covariance + self.errors
        total = total if whole else np.where(both, total, np.eye(len(mean)))
        inverse = np.linalg.inv(total) if whole else np.linalg.inv(total) * both
        e = np.where(self.seen, self.X - mean, 0)
        w = (inverse @ e[:, :, None])[:, :, 0]
        squared = (np.linalg.solve(np.linalg.cholesky(total), e[:, :, None]) ** 2).sum((1, 2))
        log_norm = -(np.linalg.slogdet(total)[1] + self.seen.sum(1) * np.log(2 * np.pi)) / 2
        if df < np.inf:
            d = len(mean)
            log_norm += gammaln((df + d) / 2) - gammaln(df / 2) - d / 2 * np.log(df / 2)
            return squared, log_norm - (df + d) / 2 * np.log1p(squared / df), e, 0 * total
        if whole:
            return squared, log_norm - squared / 2, e, 0 * total
        unsure = covariance - covariance @ inverse @ covariance
        return squared, log_norm - squared / 2, w @ covariance, unsure

    def denoised(self):
        """The mean and variance of each true value."""
        r = self.responsibilities.T[:-1, :, None]
        values = np.array(self.filled) + self.model.means_[:, None]
        means = (r * values).sum(0)
        return means, (r * (np.diagonal(self.unsure, 0, 2, 3) + (values - means) ** 2)).sum(0)

    def step(self, sample_weight):
        """The attributes after one M-step."""
        model, r = self.model, self.responsibilities * sample_weight[:, None]
        counts, means, scatters, more = r.sum(0), [], [], {}
        if hasattr(model, "df_"):
            d = self.X.shape[1]
            u = (self.df + d) / (self.squared + self.df)
            if model.df == "auto":
                terms = (r[:, :-1] * (np.log(u) - u)).sum(0) / counts[:-1]
                more["df_"] = [next_df(*pair, d) for pair in zip(self.df, terms, strict=True)]
            r[:, :-1] *= u
        for j, (e, unsure) in enumerate(zip(self.filled, self.unsure, strict=True)):
            shift = r[:, j] @ e / r[:, j].sum()
            means.append(model.means_[j] + shift)
            scatter = ((e - shift).T * r[:, j]) @ (e - shift)
            scatters.append((scatter + (r[:, j, None, None] * unsure).sum(0)) / counts[j])
        covariances = shaped(np.array(scatters), layout_of(model.covariance_type))
        if hasattr(model, "loadings_"):
            more["loadings_"] = np.array(
                list(map(next_loadings, model.loadings_, matrices(model), scatters))
            )
            covariances = covariances - (more["loadings_"] ** 2).sum(1)
        if model.covariance_type == "tied":
            covariances = np.average(scatters, axis=0, weights=counts[:-1])
        return {
            "weights_": counts[:-1] / counts.sum(),
            "noise_weight_": counts[-1] / counts.sum(),
            "means_": np.array(means),
            "covariances_": covariances,
        } | more


def next_df(old, mean_term, d):
    """McLachlan and Peel's equation."""
    rest = 1 + mean_term + digamma((old + d) / 2) - np.log((old + d) / 2)
    return max(brentq(lambda df: np.log(df / 2) - digamma(df / 2) + rest, 1e-2, 1e6), min(old, 1))


def next_loadings(old, covariance, scatter):
    """Ghahramani and Hinton's regression on the factors, times a root of their covariance."""
    slopes = np.linalg.solve(covariance, old.T).T
    moments = np.eye(len(old)) - slopes @ old.T + slopes @ scatter @ slopes.T
    upper_root = np.linalg.cholesky(moments[::-1, ::-1])[::-1, ::-1]
    return upper_root.T @ np.linalg.solve(moments, slopes @ scatter)


def factor_case(seed, n, d, k, q, separation=0.5):
    """A model with factor covariance, and rows that it does not quite fit."""
    rng = np.random.default_rng(seed)
    means, loadings = separation * rng.standard_normal((k, d)), rng.standard_normal((k, q, d))
    model = GaussianMixture.from_parameters(
        rng.dirichlet([9] * k), means, rng.uniform(0.5, 2, (k, d)), "factor", loadings=loadings
    )
    X, _ = model.set_params(random_state=seed).sample(n)
    return model, rng.permutation(X) + 0.3 * rng.standard_normal((n, d))


def slack_for(X):
    bounds = BOUNDS[X.dtype.name]
    return lambda value: bounds.density_absolute + bounds.density_relative * np.abs(value)


def check_outputs(model, X, want, **errors):
    """Hold every per-row output to the table of exactness."""
    slack, k = slack_for(X), len(model.weights_)
    row_slack = slack(want.log_density)
    assert_within(model.score_samples(X, **errors), want.log_density, row_slack, "log density")
    assert abs(model.score(X, **errors) - want.log_density.mean()) <= row_slack.mean()
    allowed = BOUNDS[X.dtype.name].responsibility
    assert_within(
        model.predict_proba(X, **errors), want.responsibilities[:, :k], allowed, "responsibility"
    )
    allowed = slack(want.log_joint[:, :k]) + row_slack[:, None]
    assert_within(
        model.predict_log_proba(X, **errors), want.log_responsibilities[:, :k], allowed, "its log"
    )
    halves = model.mahalanobis(X, **errors).astype(np.float64) ** 2 / 2
    assert_within(halves, want.squared / 2, slack(want.squared / 2), "half squared distance")
    best = want.log_joint.max(1)
    assert_within(
        want.log_joint[np.arange(len(X)), model.predict(X, **errors)], best, slack(best), "label"
    )
    ranked = -np.sort(-want.log_joint[:, :k], axis=1)[:, :2]
    assert_within(
        model.top_components(X, min(k, 2), **errors)[1], ranked, slack(ranked), "top log joint"
    )


def check_step(model, X, want, **errors):
    """Likewise one step from the model, with row weights."""
    weights, bound = np.arange(len(X)) % 11 / 4, BOUNDS[X.dtype.name].m_step
    got = copy.deepcopy(model).set_params(warm_start=True, max_iter=1, reg_covar=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        got.fit(X, sample_weight=weights, **errors)
    error = got.lower_bound_ - np.average(want.log_density, weights=weights)
    assert abs(error) <= slack_for(X)(want.log_density).mean()
    wanted = want.step(weights)
    deviations = np.sqrt(diagonals(by_component(model, wanted["covariances_"])))
    units = {
        "means_": deviations + np.spacing(np.abs(model.means_)) / bound,
        "covariances_": shaped(
            deviations[:, :, None] * deviations[:, None], layout_of(model.covariance_type)
        ),
        "loadings_": deviations[:, None],
    }
    units["df_"] = want.df
    for name, value in wanted.items():
        found, allowed = np.atleast_1d(getattr(got, name)), bound * units.get(name, 1)
        assert_within(found, np.atleast_1d(value), allowed, name)


def check_exact(model, X, **errors):
    want = Expectation(model, X, **errors)
    check_outputs(model, X, want, **errors)
    check_step(model, X, want, **errors)


def with_noise(model, X, weight=0.2):
    """Give the model a noise component over the rows' range, and turn some rows into noise."""
    model.noise, model.noise_weight_ = True, weight
    model.noise_box_ = 1.5 * np.array([X.min(0), X.max(0)])
    model.weights_ = model.weights_ * (1 - weight)
    X[::7] = np.random.default_rng(0).uniform(*model.noise_box_, X[::7].shape)
    X[::35] *= 1000
