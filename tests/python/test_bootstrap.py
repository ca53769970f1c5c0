"""Bootstrap standard errors, and the likelihood-ratio test."""

import pickle

import dask.array as da
import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from bellmix import GaussianMixture, bootstrap, likelihood_ratio_test
from reference import COVARIANCE_TYPES, normal
from reference_forms import CONSTRAINED

repeatable = hypothesis.settings(max_examples=25, derandomize=True, database=None, deadline=None)


def fit(X, k, sample_weight=None, **arguments):
    return GaussianMixture(k, random_state=0, **arguments).fit(X, sample_weight=sample_weight)


@pytest.mark.parametrize("counted", [False, True])
def test_separate_clusters_have_the_textbooks_errors(dtype, counted):
    """With 999 replicates, an error is itself uncertain by about 2.3%."""
    X = np.r_[normal(0, (300, 2)) * [1, 5], normal(1, (100, 2)) + 99].astype(dtype)
    counts = np.arange(400) % 4 if counted else None
    errors = bootstrap(fit(X, 2, counts), X, counts).standard_errors
    rows = (X.repeat(counts, axis=0) if counted else X).astype(np.float64)
    assert_allclose(errors.weights, np.sqrt(0.75 * 0.25 / len(rows)), rtol=0.08)
    for j, own in enumerate(np.split(rows, [len(rows) * 3 // 4])):
        centred = own - own.mean(0)
        products = centred[:, :, None] * centred[:, None]
        assert_allclose(errors.means[j], own.std(0) / np.sqrt(len(own)), rtol=0.08)
        assert_allclose(errors.covariances[j], products.std(0) / np.sqrt(len(own)), rtol=0.08)


@repeatable
@hypothesis.given(
    st.sampled_from(COVARIANCE_TYPES + CONSTRAINED), st.integers(0, 99), st.floats(0.1, 0.99)
)
def test_summaries_are_those_of_the_replicates_on_any_threads(form, seed, confidence):
    X = normal(seed, (120, 2)) + np.repeat([[0, 0], [5, 0], [0, 5]], 40, axis=0)
    X[::11, seed % 2] = np.nan
    model = fit(X, 3, covariance_type=form, missing="marginalize")
    result, again = (
        bootstrap(model.set_params(n_threads=n), X, n_replicates=20, confidence=confidence)
        for n in (1, 2)
    )
    for i, name in enumerate(result.replicates._fields):
        values = result.replicates[i]
        assert values.shape == (20 - result.n_dropped, *getattr(model, f"{name}_").shape)
        assert_array_equal(values, again.replicates[i])
        assert_allclose(result.standard_errors[i], values.std(0, ddof=1), atol=1e-14)
        limits = np.quantile(values, [0.5 - confidence / 2, 0.5 + confidence / 2], axis=0)
        assert_allclose([result.lower[i], result.upper[i]], limits, atol=1e-12)


def test_components_are_matched_to_the_models():
    """Four components for one cluster wander, and change places. No exchange may fit better."""
    X = normal(0, (200, 1))
    model = fit(X, 4, covariance_type="tied")
    means = bootstrap(model, X, n_replicates=200).replicates.means[..., 0]
    assert (np.argsort(means) == np.argsort(model.means_[:, 0])).all()


def test_collapsed_replicates_are_dropped_and_counted():
    X = np.r_[normal(0, (100, 2)), normal(1, (6, 2)) + 30]
    with pytest.warns(bellmix.CollapseWarning, match="of 200 replicates"):
        result = pickle.loads(pickle.dumps(bootstrap(fit(X, 2), X, n_replicates=200)))
    assert 10 < result.n_dropped == 200 - len(result.replicates.weights) < 150
    assert np.linalg.eigvalsh(result.replicates.covariances).min() > 1e-4


def test_a_replicate_that_lacks_a_whole_cluster_is_dropped():
    """It would keep the model's mean. Two rows are both left out about e^-2 of the time."""
    X = np.r_[normal(0, (100, 1)), [[99], [101]]]
    with pytest.warns(bellmix.CollapseWarning):
        result = bootstrap(fit(X, 2, covariance_type="tied"), X)
    assert result.n_dropped == pytest.approx(999 * (100 / 102) ** 102, abs=35)
    assert result.replicates.weights.min() > 0.5 / 102


def test_labels_are_drawn_with_their_rows():
    """The classes are alike, so only their labels keep them from changing places."""
    y = np.repeat([0, 1], [100, 300])
    X, counts = np.tile(normal(0, (100, 1)), (4, 1)), 1 + np.arange(400) % 2
    model = GaussianMixture(2).fit(X, sample_weight=counts, labels=y)
    errors = bootstrap(model, X, counts, labels=y).standard_errors
    assert_allclose(errors.weights, np.sqrt(0.25 * 0.75 / 600), rtol=0.08)
    assert_allclose(
        errors.means.ravel(), np.sqrt(model.covariances_.ravel() / [150, 450]), rtol=0.08
    )
    with pytest.raises(ValueError, match="fitted with labels"):
        bootstrap(model, X, counts)
    with pytest.raises(ValueError, match="row 100 has 2"):
        bootstrap(model, X, counts, labels=2 * y)


@pytest.mark.parametrize(
    "make",
    [
        lambda X, E: GaussianMixture(3).fit(X, errors=E),
        lambda X, E: GaussianMixture(3).fit(X, error_covariances=E[:, None] * np.eye(2)),
        lambda X, E: GaussianMixture(3).fit(X).partial_fit(X, errors=E),
        lambda X, E: bellmix.dask.GaussianMixture(3).fit(da.from_array(X), errors=E),
        lambda X, E: bellmix.select(X, [2, 3], "full", errors=E).model(2, "full"),
        lambda X, E: bellmix.fit_many([X], 3, errors=[E]).model(0),
    ],
    ids=["errors", "covariances", "stream", "dask", "select", "many"],
)
def test_a_fit_with_measurement_errors_is_refused(blobs, make):
    model = pickle.loads(pickle.dumps(make(blobs, np.full(blobs.shape, 0.1))))
    with pytest.raises(ValueError, match="fitted with measurement errors"):
        bootstrap(model, blobs)
    model.set_params(n_components=3, random_state=0).fit(blobs)
    assert bootstrap(model, blobs, n_replicates=9).n_dropped == 0


def test_the_weights_of_the_fit_cannot_be_left_out(blobs):
    """Equal counts give the same fit as none, but half the standard errors."""
    model = fit(blobs, 3, np.full(300, 4))
    with pytest.raises(ValueError, match="count for 1200, but X has 300"):
        bootstrap(model, blobs)
    assert bootstrap(model, blobs.repeat(4, axis=0), n_replicates=9).n_dropped == 0


def test_a_row_with_no_values_is_still_one_of_the_fits(blobs):
    blobs[7] = np.nan
    model = fit(blobs, 3, missing="marginalize")
    assert bootstrap(model, blobs, n_replicates=9).n_dropped == 0


def test_the_test_finds_the_clusters(blobs):
    test = likelihood_ratio_test(blobs, "EII", n_replicates=39)
    assert (test.n_components, test.collapsed, test.p_values[:2]) == (3, False, [1 / 40] * 2)
    assert test.p_values[2] > 0.05
    scores = [fit(blobs, k, covariance_type="EII").score(blobs) for k in range(1, 5)]
    assert_allclose(test.statistics, 600 * np.diff(scores), atol=0.01)
    assert test == likelihood_ratio_test(blobs, "EII", n_replicates=39, n_threads=1)
    assert likelihood_ratio_test(blobs, max_components=2, n_replicates=19).n_components == 2


def test_p_values_are_uniform_where_one_component_is_true():
    p = []
    for seed in range(60):
        X = normal(seed, (40, 2))
        X[:8, 0] = np.nan
        options = {"max_components": 2, "n_replicates": 9, "alpha": 1, "missing": "marginalize"}
        p += likelihood_ratio_test(X, "EII", random_state=seed, **options).p_values
    assert len(p) >= 55
    assert abs(np.mean(p) - 0.55) < 3 * np.sqrt(0.0825 / len(p))


def test_the_tests_end_at_a_collapse():
    test = likelihood_ratio_test(np.r_[normal(0, (100, 1)), np.full((50, 1), 30)])
    assert (test.n_components, test.collapsed, test.p_values) == (1, True, [])


def test_mistakes_are_named(blobs):
    model = fit(blobs, 2)
    for arguments, message in [
        ({"n_replicates": 1}, "at least 2 replicates"),
        ({"confidence": 95}, "confidence is 95"),
        ({"sample_weight": np.full(300, 1 / 300)}, "takes them as counts"),
        ({"sample_weight": np.full(300, 1e9)}, "draws at most"),
    ]:
        with pytest.raises(ValueError, match=message):
            bootstrap(model, blobs, **arguments)
    with pytest.raises(ValueError, match="no finished fit to these rows"):
        bootstrap(model, 2 * blobs)
    with pytest.raises(ValueError, match="expecting 2 features"):
        bootstrap(model, blobs[:, :1])
    with pytest.raises(ValueError, match="frozen"):
        bootstrap(fit(blobs, 2, freeze=["weights"]), blobs)
    with pytest.raises(TypeError, match="not a BayesianGaussianMixture"):
        bootstrap(bellmix.BayesianGaussianMixture().fit(blobs), blobs)
    with pytest.raises(TypeError, match="from_sklearn"):
        bootstrap(model.to_sklearn(), blobs)
    with pytest.raises(ValueError, match="cannot go with a Dask collection"):
        bootstrap(bellmix.dask.GaussianMixture().fit(blobs), da.from_array(blobs))
    with pytest.raises(ValueError, match="9 replicates cannot give a p-value as low as alpha"):
        likelihood_ratio_test(blobs, n_replicates=9)
    with pytest.raises(TypeError, match="takes no means_init"):
        likelihood_ratio_test(blobs, means_init=[[0, 0]])
