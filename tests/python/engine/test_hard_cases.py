"""Models and rows chosen to defeat shortcuts: low precision, sparsity, a common origin."""

import numpy as np
import pytest

from reference import (
    Evaluation,
    check_evaluation,
    check_exact,
    check_update,
    moved,
    normal,
    one_step,
    random_case,
    shaped,
)

WIDTHS = [3, 24]  # one for the paths that suit few columns, and one for the rest


def round_covariances(variances, d, covariance_type):
    return shaped(np.multiply.outer(variances, np.eye(d)), covariance_type)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("condition", [1e3, 1e5, 1e8, 1e10])
@pytest.mark.parametrize("covariance_type", ["full", "tied"])
def test_ill_conditioned_components(covariance_type, condition, d, dtype, given):
    axes = np.linalg.qr(normal(0, (d, d)))[0]
    root = np.geomspace(1, condition**-0.5, d)[:, None] * axes
    means = normal(1, (3, d)) @ root
    matrices = np.multiply.outer([1, 1.1, 0.9], root.T @ root)
    model = given([0.2, 0.3, 0.5], means, shaped(matrices, covariance_type), covariance_type)
    X = np.tile(means, (300, 1)) + normal(2, (900, d)) @ root
    check_exact(model, X.astype(dtype), reg_covar=0)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("covariance_type", ["full", "tied"])
def test_a_thin_direction_keeps_its_variance(covariance_type, d, mixture):
    """Errors that are small beside each column's variance can still swamp the least eigenvalue."""
    axes = np.linalg.qr(normal(0, (d, d)))[0]
    X = (normal(1, (4000, d)) * np.geomspace(1, 3e-5, d) @ axes).astype("float32")
    model = mixture(covariance_type=covariance_type, reg_covar=0).fit(X)
    want = np.linalg.eigvalsh(np.cov(X.astype("float64").T, bias=True))
    np.testing.assert_allclose(np.linalg.eigvalsh(model.covariances_).ravel(), want, rtol=1e-2)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_columns_in_very_different_units(covariance_type, dtype, given):
    model, X = random_case(0, 800, 13, 5, covariance_type)
    units = np.geomspace(1e-9, 1e9, 13)
    squares = units**2 if covariance_type == "diag" else np.outer(units, units)
    model = given(
        model.weights_, model.means_ * units, model.covariances_ * squares, covariance_type
    )
    check_exact(model, (X * units).astype(dtype), reg_covar=0)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("float32", 1e-30), ("float32", 1e30), ("float64", 1e-100), ("float64", 1e100)],
)
@pytest.mark.parametrize("d", WIDTHS)
def test_units_near_the_ends_of_the_float_range(d, dtype, scale, covariance_type, device):
    model, X = random_case(0, 400, d, 3, covariance_type)
    check_exact(moved(model, scale).set_params(device=device), (X * scale).astype(dtype), 0)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("gap", [30, 1e3, 1e6])
def test_overlapping_pairs_far_from_each_other(gap, d, covariance_type, dtype, given):
    """No one origin is near all the means."""
    means = np.repeat(normal(0, (20, d)) * gap, 2, axis=0) + normal(1, (40, d)) / np.sqrt(d)
    covariances = round_covariances(np.ones(40), d, covariance_type)
    model = given(np.full(40, 1 / 40), means, covariances, covariance_type)
    check_exact(model, (np.tile(means, (40, 1)) + normal(2, (1600, d))).astype(dtype))


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_a_spike_inside_a_broad_component(covariance_type, d, dtype, given):
    deviations, means = np.array([1e3, 1e-3]), np.array([np.zeros(d), np.full(d, 123.456)])
    covariances = round_covariances(deviations**2, d, covariance_type)
    X = np.tile(means, (300, 1)) + normal(0, (600, d)) * np.tile(deviations, 300)[:, None]
    check_exact(given([0.5, 0.5], means, covariances, covariance_type), X.astype(dtype), 0)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("distance", [1e2, 1e5, 1e15])
def test_far_outliers_among_ordinary_rows(distance, d, covariance_type, dtype, device):
    model, X = random_case(0, 500, d, 40, covariance_type, separation=10)
    X[::64] += distance * normal(1, (8, d))
    X[5, 0] = distance
    check_evaluation(model.set_params(device=device), X.astype(dtype))


@pytest.mark.parametrize("d", WIDTHS)
def test_a_row_too_far_for_its_float_type_is_never_nan(d, covariance_type, dtype, device):
    model, X = random_case(0, 70, d, 3, covariance_type)
    X = X.astype(dtype)
    X[1] = np.finfo(dtype).max / 2 * (-1) ** np.arange(d)
    model.set_params(device=device)
    assert model.score_samples(X)[1] < -1e37
    assert 0 <= model.predict(X)[1] < 3
    np.testing.assert_allclose(model.predict_proba(X).sum(1), 1, rtol=1e-6)
    others = np.delete(model.score_samples(X), 1)
    np.testing.assert_allclose(others, Evaluation(model, np.delete(X, 1, 0)).log_density, atol=1e-3)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("jump", [3, 30, 1e3, 1e6])
def test_means_that_jump(jump, d, covariance_type, dtype, given):
    """The new variance is tiny beside the squared distance from the old mean."""
    means = np.array([np.full(d, -jump), np.full(d, 21 * jump)])
    covariances = round_covariances(np.full(2, jump**2), d, covariance_type)
    X = normal(0, (1000, d)) + np.repeat([0, 20 * jump], 500)[:, None]
    check_exact(given([0.5, 0.5], means, covariances, covariance_type), X.astype(dtype), 0)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("nats", [8, 15, 25, 40])
def test_a_component_far_behind_on_every_row_is_pulled_back(nats, d, covariance_type, dtype, given):
    means = np.outer([0, 1, -1], np.full(d, d**-0.5))
    weights = [0.5, 0.5 - np.exp(-nats), np.exp(-nats)]
    covariances = round_covariances(np.ones(3), d, covariance_type)
    model = given(weights, means, covariances, covariance_type)
    X = normal(0, (2000, d)).astype(dtype)
    stepped = check_update(model, X, 1e-6, least_count=0)
    count = Evaluation(model, X).responsibilities[:, 2].sum()
    count += 10 * np.finfo("float64").eps  # as in scikit-learn, so that no weight becomes 0
    assert stepped.weights_[2] == pytest.approx(count / len(X), rel=1e-4, abs=0)


@pytest.mark.parametrize("d", WIDTHS)
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_slight_shares_of_many_rows_count_for_a_small_component(covariance_type, d, dtype, given):
    """20 rows of its own, and about 1e-8 of each of 20,000 others that lie far out."""
    means = np.outer([0, 6], np.eye(d)[0])
    covariances = round_covariances(np.array([0.25, 1]), d, covariance_type)
    model = given([0.5, 0.5], means, covariances, covariance_type)
    X = np.vstack([normal(0, (20_000, d)) / 2, means[1] + normal(1, (20, d)) / 100])
    check_update(model, X.astype(dtype), 1e-6)


@pytest.mark.parametrize("d", WIDTHS)
def test_a_component_that_no_row_reaches_stays_usable(d, covariance_type, dtype, given):
    covariances = round_covariances(np.ones(2), d, covariance_type)
    model = given([0.5, 0.5], np.outer([0, 1e4], np.ones(d)), covariances, covariance_type)
    X = normal(0, (200, d)).astype(dtype)
    stepped = check_exact(model, X)
    assert stepped.weights_[1] < 1e-12
    check_exact(stepped, X)


@pytest.mark.parametrize("d", WIDTHS)
def test_a_component_of_weight_zero_gets_nothing(d, covariance_type, dtype, given):
    model, X = random_case(0, 200, d, 3, covariance_type)
    model = given([0, 0.4, 0.6], model.means_, model.covariances_, covariance_type)
    check_exact(model, X.astype(dtype))
    assert not model.predict_proba(X.astype(dtype))[:, 0].any()


@pytest.mark.parametrize("distance", [1e3, 1e14, 1e40])
@pytest.mark.parametrize("covariance_type", ["diag", "spherical"])
def test_a_screen_keeps_a_light_component_far_out(covariance_type, distance, given):
    model, X = random_case(0, 1500, 30, 120, covariance_type, separation=20)
    model.means_[7] += distance
    X[7::120] += distance
    weights = np.where(np.arange(120) == 7, 1e-200, 1 / 119)
    check_evaluation(given(weights, model.means_, model.covariances_, covariance_type), X)


@pytest.mark.parametrize("telling", [1, 2])
def test_a_screen_copes_with_whichever_columns_tell_components_apart(telling, dtype, given):
    """The CPU first tries a screen without every third column."""
    n, d, k = 4000, 48, 200
    means = 6 * normal(0, (k, d)) * (np.arange(d) % 3 == telling)
    model = given(np.full(k, 1 / k), means, np.exp(0.2 * normal(1, (k, d))), "diag")
    check_exact(model, (means[np.arange(n) % k] + normal(2, (n, d))).astype(dtype))


@pytest.mark.parametrize(("n", "d", "k"), [(100, 9, 40), (1500, 24, 150)])
def test_ties_go_to_the_lower_index(n, d, k, covariance_type, dtype, given):
    """In the larger case, triplets of equal components lie far enough apart to be screened."""
    copies = k if k < 100 else 3
    means = np.tile(5 * normal(1, (k // copies, d)), (copies, 1))
    covariances = round_covariances(np.ones(k), d, covariance_type)
    model = given(np.full(k, 1 / k), means, covariances, covariance_type)
    labels = np.arange(n) % (k // copies)
    X = (means[labels] + normal(0, (n, d))).astype(dtype)
    assert (model.predict(X) == labels).all()
    assert (model.top_components(X, copies)[0] == labels[:, None] + np.r_[: k : k // copies]).all()


@pytest.mark.parametrize("d", WIDTHS)
def test_row_weights_over_a_wide_range(d, covariance_type, dtype, device):
    """One cluster's rows weigh 1e-12 of the other's, and must still shape their component."""
    model, X = random_case(0, 600, d, 2, covariance_type, separation=40)
    weights = np.tile([1e6, 1e-6], 300) * np.random.default_rng(0).uniform(size=600)
    check_update(model.set_params(device=device), X.astype(dtype), 1e-6, weights, least_count=0)


def test_a_million_rows_lose_nothing_in_the_sums(covariance_type, device):
    model, X = random_case(0, 1_000_000, 2, 2, covariance_type)
    X = X[np.argsort(X[:, 0])].astype("float32")
    check_update(model.set_params(device=device), X, 1e-6)


def test_frozen_means_give_the_spread_about_them(dtype, given):
    X = (normal(0, (500, 4)) + 3).astype(dtype)
    model = given([1], np.zeros((1, 4)), [np.eye(4)], "full")
    stepped = one_step(model, X, 0, freeze=["means"])
    X = X.astype("float64")
    rtol = 1e-4 if dtype == "float32" else 1e-9
    np.testing.assert_allclose(stepped.covariances_[0], X.T @ X / 500, rtol=rtol)


@pytest.mark.parametrize("distance", [3, 10])
def test_far_rows_along_a_shared_factor(distance, given):
    loadings = 45 * normal(0, 128)
    model = given([1], np.zeros((1, 128)), [np.eye(128) + np.outer(loadings, loadings)])
    X = distance * (normal(1, (1500, 128)) + normal(2, (1500, 1)) * loadings)
    check_evaluation(model, X.astype("float32"))


@pytest.mark.parametrize("d", WIDTHS)
def test_a_fill_value_does_not_blur_the_start(d, mixture):
    X = (normal(0, (1200, d)) + np.tile(8 * normal(1, (6, d)), (200, 1))).astype("float32")
    X[0] = 1e7
    in_float32, in_float64 = (
        mixture(7, covariance_type="diag").fit(rows).score(rows[1:])
        for rows in (X, X.astype("float64"))
    )
    assert in_float32 == pytest.approx(in_float64, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_sampled_start_finds_a_few_far_rows(seed, mixture):
    X = normal(0, (300_000, 2)).astype("float32")
    X[::2] += 10
    X[1000:300_000:100_000] += 1000
    start = mixture(3, max_iter=0, random_state=seed).fit(X)
    assert np.sort(start.means_[:, 0]) == pytest.approx([0, 10, 1010], abs=2)


@pytest.mark.parametrize("screen", ["0", "1"])
def test_wide_correlated_rows_are_exact(given, monkeypatch, screen):
    """Most rows are too far for float32 at this condition number, and many have a rival."""
    monkeypatch.setenv("BELLMIX_SCREEN", screen)
    d, k = 203, 6
    root = np.hstack([normal(0, (d, 3)), np.eye(d) / 100])
    means = normal(1, (k, d + 3)) @ root.T * np.array([0.1, 0.1, 0.1, 2, 2, 2])[:, None]
    X = means[np.arange(700) % k] + normal(2, (700, d + 3)) @ root.T
    check_evaluation(given(np.full(k, 1 / k), means, [root @ root.T] * k), X.astype("float32"))
