"""The estimator's arguments, and the methods that scikit-learn's lacks."""

import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import bellmix
from bellmix import GaussianMixture
from reference import STARTS, assert_same_fit, by_component, normal, random_case, start_from


def test_the_docstring_example():
    (example,) = doctest.DocTestFinder(recurse=False).find(GaussianMixture)
    assert example.examples
    assert not doctest.DocTestRunner().run(example).failed


def test_from_parameters_scores_the_published_vectors():
    model = GaussianMixture.from_parameters(
        [0.25, 0.75], [[0, 0], [2, 1]], [[1, 1], [4, 0.25]], "diag"
    )
    X = [[1, 1], [0, 0.5], [3, 2]]
    assert_allclose(model.predict_proba(X)[:, 0], [0.122001, 0.444329, 0.004179], atol=1e-6)
    assert_allclose(model.score_samples(X), [-2.120449, -2.537981, -4.246372], atol=1e-6)
    assert_allclose(model.mahalanobis(X)[0], [2**0.5, 0.5])
    assert (model.n_components, model.n_features_in_) == (2, 2)


def test_the_covariances_precisions_and_factors_agree(covariance_type):
    model, _ = random_case(0, 0, 5, 3, covariance_type)
    covariances, precisions, factors = (
        by_component(model, covariance)
        for covariance in (model.covariances_, model.precisions_, model.precisions_cholesky_)
    )
    if factors.ndim == 2:
        assert_allclose([1 / covariances, factors**2], [precisions, precisions], rtol=1e-14)
    else:
        assert_array_equal(factors, np.triu(factors))
        for other in (np.linalg.inv(covariances), factors @ factors.transpose(0, 2, 1)):
            assert_allclose(other, precisions, atol=1e-13)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("make_state", [int, np.random.RandomState])
def test_random_state_decides_the_start(make_state, start):
    first, again, other = (
        GaussianMixture(8, init_params=start, random_state=make_state(seed), max_iter=0).fit(
            normal(0, (300, 4))
        )
        for seed in (1, 1, 2)
    )
    assert_same_fit(first, again)
    assert not np.array_equal(first.means_, other.means_)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_a_shared_generator_moves_on(state, blobs):
    model = GaussianMixture(random_state=state).fit(blobs)
    assert not np.array_equal(model.sample(3)[0], model.sample(3)[0])


def test_more_starts_never_do_worse():
    X, increases = normal(0, (200, 3)), []
    for seed in range(8):
        one, five = (GaussianMixture(6, n_init=n, random_state=seed).fit(X) for n in (1, 5))
        increases.append(five.lower_bound_ - one.lower_bound_)
    assert min(increases) >= 0
    assert max(increases) > 0


@pytest.mark.parametrize("name", ["weights", "means", "precisions"])
def test_one_starting_parameter_can_be_given(name, blobs, covariance_type):
    value = getattr(random_case(0, 0, 2, 3, covariance_type)[0], f"{name}_")
    model = GaussianMixture(3, covariance_type=covariance_type, max_iter=0)
    model.set_params(**{f"{name}_init": value}).fit(blobs)
    assert_allclose(getattr(model, f"{name}_"), value, rtol=1e-12)
    assert (model.n_iter_, model.lower_bound_, model.lower_bounds_) == (0, -np.inf, [])


def test_given_means_group_the_rows_for_the_other_parameters():
    model = GaussianMixture(2, means_init=[[100], [0]], max_iter=0).fit([[-1], [0], [1], [100]])
    assert_allclose(model.weights_, [0.25, 0.75])


@pytest.mark.parametrize("freeze", ["means", ["weights"], {"covariances"}, ("weights", "means")])
def test_frozen_parameters_stay_and_the_others_move(freeze, blobs, covariance_type):
    start = random_case(0, 0, 2, 3, covariance_type)[0]
    model = GaussianMixture(**start_from(start), freeze=freeze).fit(blobs)
    for name in ("weights", "means", "covariances"):
        stayed = np.allclose(getattr(model, f"{name}_"), getattr(start, f"{name}_"), 1e-12, 0)
        assert stayed == (name in freeze), name


def test_stopping_short_warns_at_the_callers_line(blobs):
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        model = GaussianMixture(3, max_iter=2, tol=0).fit(blobs)
    assert caught[0].filename == __file__
    assert (model.converged_, model.n_iter_, len(model.lower_bounds_)) == (False, 2, 2)


@pytest.mark.filterwarnings("error")
def test_small_units_are_not_drowned_and_deliberate_regularisation_is_silent(blobs):
    X = blobs * [1, 1e-5]
    assert GaussianMixture().fit(X).covariances_[0, 1, 1] == pytest.approx(X[:, 1].var(), 1e-12, 0)
    assert GaussianMixture(2, reg_covar=0.1).fit(X).covariances_[:, 1, 1] == pytest.approx(0.1)


@pytest.mark.parametrize("verbose", [0, 1, 2])
def test_verbose(verbose, blobs, capsys):
    model = GaussianMixture(3, verbose=verbose, verbose_interval=2, n_init=2, max_iter=5, tol=0)
    with pytest.warns(ConvergenceWarning):
        model.fit(blobs)
    out, err = capsys.readouterr()
    assert out.count("Iteration") == (4 if verbose else 0)
    assert ("Initialization 1" in out) == ("0/5" in err) == (verbose > 0)
    assert ("lower bound" in out) == (verbose == 2)


def test_samples_follow_the_model(covariance_type):
    model = random_case(0, 0, 3, 2, covariance_type)[0].set_params(random_state=0)
    X, labels = model.sample(200_000)
    assert_array_equal(labels, np.sort(labels))
    assert_allclose(np.bincount(labels) / len(X), model.weights_, atol=0.005)
    for j, covariance in enumerate(by_component(model, model.covariances_)):
        matrix = covariance if covariance.ndim == 2 else np.diag(covariance)
        assert_allclose(X[labels == j].mean(0), model.means_[j], atol=0.03)
        assert_allclose(np.cov(X[labels == j].T), matrix, atol=0.03)


def test_save_and_load(blobs, covariance_type, tmp_path):
    model = GaussianMixture(3, covariance_type=covariance_type).fit(blobs)
    for _ in ("as fitted", "as edited"):
        model.save(tmp_path / "modèle.bmx")
        loaded = bellmix.load(str(tmp_path / "modèle.bmx"))
        assert (loaded.n_components, loaded.covariance_type) == (3, covariance_type)
        assert_array_equal(loaded.score_samples(blobs), model.score_samples(blobs))
        model.means_ += 1
        model.weights_[:] = 0, 0.25, 0.75


def test_a_loaded_model_can_start_a_fit(blobs, tmp_path):
    model = GaussianMixture(3, random_state=0).fit(blobs)
    model.save(tmp_path / "model.bmx")
    resumed = bellmix.load(tmp_path / "model.bmx").set_params(warm_start=True).fit(blobs)
    assert resumed.lower_bounds_[0] == pytest.approx(model.score(blobs), abs=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [GaussianMixture, bellmix.BayesianGaussianMixture])
def test_a_fit_carries_on_from_its_checkpoint(kind, tmp_path):
    rows, path = np.random.default_rng(0).normal(size=(200, 2)), tmp_path / "fit.state"
    model = kind(n_components=3, tol=0, max_iter=4, random_state=1).fit(rows, checkpoint=path)
    assert model.set_params(max_iter=2).fit(rows, checkpoint=path).n_iter_ == 4
    resumed = model.set_params(max_iter=9).fit(rows, checkpoint=path).means_
    assert_array_equal(resumed, model.fit(rows).means_)
    with pytest.raises(ValueError, match="other data"):
        model.fit(rows + 1, checkpoint=path)
    with pytest.raises(ValueError, match="an int random_state"):
        kind().fit(rows, checkpoint=path)


def test_a_fit_that_converged_to_rounding_does_not_carry_on(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "fit.state"
    rows = (rng.normal(size=(5000, 3)) + 3 * rng.integers(3, size=(5000, 1))).astype(np.float32)
    model = bellmix.BayesianGaussianMixture(n_components=3, tol=1e-9, random_state=0)
    first = model.fit(rows, checkpoint=path).lower_bounds_
    assert model.converged_
    assert abs(first[-1] - first[-2]) > model.tol
    assert_array_equal(model.fit(rows, checkpoint=path).lower_bounds_, first)


def test_reordered_columns_are_not_taken_by_position():
    frame = pd.DataFrame({"a": [0.0, 1, 2], "b": [9.0, 7, 9]})
    model, graph = GaussianMixture(warm_start=True).fit(frame).fit(frame), bellmix.Graph()
    graph.output(graph.mixture("joint", graph.input("rows", (None, 2), "float64"), model))
    program = graph.compile(3)
    joint = program.run({"rows": frame})["joint"]
    assert_allclose(joint[:, 0], model.score_samples(frame))
    quantized = bellmix.integer.quantize(GaussianMixture(covariance_type="diag").fit(frame))
    for call in (
        model.fit,
        lambda rows: program.run({"rows": rows}),
        lambda rows: GaussianMixture(means_init=rows[:1]).fit(frame),
        pickle.loads(pickle.dumps(quantized)).features,
    ):
        with pytest.raises(ValueError, match=r"has the columns \['b', 'a'\]"):
            call(frame[["b", "a"]])


def test_the_error_for_nan_says_how_to_allow_it():
    with pytest.raises(ValueError, match=r'NaN at row 1, column 0.*missing="marginalize"'):
        GaussianMixture().fit([[0], [np.nan], [1]])


def test_calls_that_cannot_allow_nan_give_no_such_advice(blobs):
    model = GaussianMixture(covariance_type="diag").fit(blobs)
    for call in (
        lambda: bellmix.fisher_vector([[0, np.nan]], model),
        lambda: model.impute([[np.inf, np.nan]]),
        lambda: model.predict([[0, np.inf]]),
    ):
        with pytest.raises(ValueError, match="the data holds") as caught:
            call()
        assert "marginalize" not in str(caught.value)
