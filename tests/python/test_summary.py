"""summary(), and the order of components."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import normal


@pytest.fixture(scope="module")
def faithful(data_dir):
    return pd.read_csv(data_dir / "tables/faithful.csv")


def test_faithful_reads_as_in_mclust(faithful):
    summary = GaussianMixture(2, random_state=0).fit(faithful).summary()
    assert repr(summary).splitlines() == [
        "2 components, full covariance (VVV), 11 free parameters",
        "272 rows, log-likelihood -1130.26",
        "BIC 2322.19, ICL 2322.70; lower is better",
        "",
        "component               0               1",
        "weight             0.6441          0.3559",
        "size                  175              97",
        "              mean     sd     mean     sd",
        "eruptions    4.290  0.412    2.036  0.263",
        "waiting      79.97   6.00    54.48   5.80",
    ]
    assert pickle.loads(pickle.dumps(summary)).icl == summary.icl


@pytest.mark.parametrize(
    ("k", "dtype", "holes"), [(3, "f8", 0), (3, "f4", 1), (40, "f8", 0), (40, "f8", 1)]
)
def test_numbers_follow_their_formulas(k, dtype, holes):
    rng = np.random.default_rng(k)
    roots, X = rng.normal(size=(k, 3, 5)), (3 * rng.normal(size=(200, 3))).astype(dtype)
    weights, means = rng.dirichlet(np.ones(k)), rng.normal(size=(k, 3))
    covariances, counts = roots @ roots.swapaxes(1, 2), rng.integers(0, 4, 200)
    model = GaussianMixture.from_parameters(weights, means, covariances)
    model.missing = "marginalize" if holes else "error"
    X[:, :holes] = np.nan
    gaussians = zip(means[:, holes:], covariances[:, holes:, holes:], strict=True)
    joint = np.log(weights) + np.transpose(
        [multivariate_normal(*g).logpdf(X[:, holes:].astype(float)) for g in gaussians]
    )
    summary, price = model.summary(X, counts), (10 * k - 1) * np.log(counts.sum())
    assert summary.n_parameters == 10 * k - 1
    assert summary.sizes.tolist() == np.bincount(joint.argmax(1), counts, k).tolist()
    assert summary.bic == pytest.approx(price - 2 * counts @ logsumexp(joint, 1), rel=1e-11)
    assert summary.icl == pytest.approx(price - 2 * counts @ joint.max(1), rel=1e-11)
    assert max(map(len, summary.splitlines())) <= 80


def test_a_kept_summary_lasts_as_long_as_the_parameters(blobs):
    model = GaussianMixture(3, freeze=["weights"], random_state=0).fit(blobs)
    assert pickle.loads(pickle.dumps(model)).summary() == model.summary(blobs)
    assert model.summary().bic == pytest.approx(model.bic(blobs))
    model.means_[0, 0] += 1
    assert np.isnan(model.summary().bic)
    assert model.summary().endswith("summary(X)")
    assert np.isnan(model.fit(blobs).partial_fit(blobs).summary().sizes).all()


def test_criteria_are_left_out_where_they_mean_nothing(blobs):
    bayesian = BayesianGaussianMixture(n_components=4, random_state=0).fit(blobs)
    assert (
        bayesian.summary().sizes.tolist() == np.bincount(bayesian.predict(blobs), None, 4).tolist()
    )
    shares = GaussianMixture(3).fit(blobs, sample_weight=np.full(300, 1 / 300))
    assert "BIC" not in bayesian.summary() + shares.summary()
    with pytest.raises(ValueError, match="not zero"):
        shares.summary(blobs, np.zeros(300))


def test_odd_names_and_scales_stay_in_line():
    X = pd.DataFrame(normal(0, (50, 3)) * [1e-120, 1, 1e120], columns=["\x1b[2J", "長さ", "%s\n"])
    lines = GaussianMixture().fit(X).summary().splitlines()[-3:]
    assert [line.split()[0] for line in lines] == ["?[2J", "長さ", "%s?"]
    assert len(lines[0]) == len(lines[1]) + 2 == len(lines[2])
    assert [float(line.split()[2]) for line in lines] == pytest.approx(
        X.std(ddof=0).tolist(), rel=5e-3, abs=0
    )


@pytest.mark.parametrize("seed", range(4))
def test_fit_and_select_put_the_heaviest_first(seed):
    """The search's sample cannot rank these close weights."""
    sizes = np.random.default_rng(seed).permutation([9000, 9010, 9020, 9030])
    X = normal(seed, (sizes.sum(), 2)) + np.repeat([[0, 0], [20, 0], [0, 20], [20, 20]], sizes, 0)
    fitted = GaussianMixture(4, covariance_type="diag", random_state=seed).fit(X)
    chosen = bellmix.select(X, 4, "diag").best
    assert fitted.summary().sizes.tolist() == chosen.summary().sizes.tolist() == sorted(sizes)[::-1]
    assert fitted.means_ == pytest.approx(chosen.means_, abs=1e-6)


def test_a_given_order_stays():
    X = normal(0, (300, 1)) + np.repeat([[0], [20]], [100, 200], 0)
    y = np.repeat([0, 1], [100, 200])
    for model in (
        GaussianMixture(2, means_init=[[0], [20]]).fit(X),
        GaussianMixture(2, labels_init=y).fit(X),
        GaussianMixture(2).fit(X, labels=np.where(np.arange(300) == 0, 0, -1)),
    ):
        assert (model.predict(X) == y).all()
    plain = (GaussianMixture(2, algorithm="em", random_state=seed).fit(X) for seed in range(12))
    assert {model.weights_.argmax() for model in plain} == {0, 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("k", [2, 40])
def test_noise_has_a_size_and_a_part_in_icl(k):
    X = np.r_[normal(0, (400, 2)), 40 * np.random.default_rng(0).random((100, 2))]
    model = GaussianMixture(k, covariance_type="EII", noise=True, max_iter=5, random_state=0).fit(X)
    summary, shares = model.summary(), model.predict_proba(X)
    assert [summary.noise_size, *summary.sizes] == np.bincount(
        model.predict(X) + 1, None, k + 1
    ).tolist()
    largest = np.maximum(shares.max(1), 1 - shares.sum(1))
    assert summary.icl == pytest.approx(model.bic(X) - 2 * np.log(largest).sum(), rel=1e-11)
    assert summary.endswith(
        f"noise: weight {model.noise_weight_:#.4g}, size {summary.noise_size:g}"
    )
