"""Fits with labels, starts from groups, frozen components, and the classifier."""

import itertools
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture, MixtureClassifier
from reference import normal

CLASSES = np.repeat([0, 1, 2], 100)  # of the blobs


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("labelled", [[0, 100, 200], [0, 1, 100]], ids=["one each", "one unseen"])
def test_a_few_labels_number_the_components(blobs, order, labelled):
    truth, labels = np.take(order, CLASSES), np.full(300, -1)
    labels[labelled] = truth[labelled]
    model = GaussianMixture(3, random_state=0).fit(blobs * [1, 1e6], labels=labels)
    assert (model.predict(blobs * [1, 1e6]) == truth).mean() > 0.95


def test_labels_lead_away_from_the_likeliest_blind_fit():
    corners = np.repeat([[0, 0], [0, 6], [30, 0], [30, 6]], 50, axis=0)
    X, truth = normal(0, (200, 2)) + corners, (corners[:, 1] > 0).astype(int)
    model = GaussianMixture(2, covariance_type="tied", random_state=0)
    assert (model.fit(X).predict(X) == truth).mean() < 0.6
    model.fit(X, labels=np.where(np.arange(200) % 2, truth, -1))
    assert (model.predict(X) == truth).mean() > 0.98


@pytest.mark.parametrize("algorithm", ["auto", "em"])
def test_all_labels_give_each_class_its_gaussian(blobs, algorithm):
    model = GaussianMixture(3, algorithm=algorithm).fit(blobs, labels=pd.Series(CLASSES))
    assert_allclose(model.covariances_, [np.cov(x.T, bias=True) for x in np.split(blobs, 3)])


def test_no_label_is_as_none(blobs):
    model = GaussianMixture(3, random_state=0)
    assert_array_equal(model.fit(blobs).means_, model.fit(blobs, labels=[-1] * 300).means_)


def test_starting_labels_do_not_hold(blobs):
    wrong = np.where(np.arange(300) % 4, CLASSES, (CLASSES + 1) % 3)
    model = GaussianMixture(3, labels_init=wrong).fit(blobs)
    assert (model.predict(blobs) == CLASSES).mean() > 0.95
    assert model.score(blobs) == pytest.approx(GaussianMixture(3).fit(blobs).score(blobs), abs=1e-4)


def test_a_checkpoint_knows_its_labels(blobs, tmp_path):
    labels, path = np.where(np.arange(300) % 10, -1, CLASSES), tmp_path / "state"
    model = GaussianMixture(3, random_state=0)
    first = model.fit(blobs, labels=labels, checkpoint=path).means_
    assert_array_equal(model.fit(blobs, labels=labels, checkpoint=path).means_, first)
    with pytest.raises(ValueError, match="other labels"):
        model.fit(blobs, labels=labels[::-1], checkpoint=path)


@pytest.mark.parametrize(
    ("arguments", "labels", "message"),
    [
        ({}, np.r_[CLASSES[:-1], 3], "from 0 to 2, or -1 if unknown, but row 299 has 3"),
        ({}, CLASSES / 2, "row 100 has 0.5"),
        ({}, np.r_[np.nan, CLASSES[1:]], "row 0 has nan"),
        ({}, CLASSES[1:], r"labels must have the shape \(300,\)"),
        ({}, ["a"] * 300, "numbers, not text"),
        ({"labels_init": CLASSES % 2}, None, "give component 2 no row"),
        ({"labels_init": np.ones((300, 3))}, None, "sum to 1 in each row, but do not in row 0"),
        ({"labels_init": np.ones((300, 2))}, None, r"shape \(300, 3\)"),
        ({"freeze": {"means": [3]}}, None, "components from 0 to 2"),
        ({"freeze": {"means": 0}}, None, "must list components"),
        ({"freeze": {"covariances": [1]}, "covariance_type": "tied"}, None, "1 cannot be frozen"),
        ({"freeze": {"covariances": [0]}, "covariance_type": "VEV"}, None, "VEV covariances"),
    ],
)
def test_mistakes_are_named(blobs, arguments, labels, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(3, **arguments).fit(blobs, labels=labels)


def test_what_does_not_combine_with_labels_is_refused(blobs):
    with pytest.raises(ValueError, match="prior cannot take labels"):
        BayesianGaussianMixture(n_components=3).fit(blobs, labels=CLASSES)
    with pytest.raises(ValueError, match="labels cannot go with a Dask collection"):
        bellmix.dask.GaussianMixture(3).fit(da.from_array(blobs), labels=CLASSES)
    with pytest.raises(TypeError, match="drop labels_init"):
        bellmix.select(blobs, labels_init=CLASSES)


def test_frozen_components_are_not_counted_and_stay_in_a_stream(blobs):
    freeze = {"weights": [1], "means": [0, 2], "covariances": [0]}
    model = GaussianMixture(3, labels_init=CLASSES, freeze=freeze).fit(blobs)
    assert (model.bic(blobs) - model.aic(blobs)) / (np.log(300) - 2) == pytest.approx(1 + 2 + 6)
    model.partial_fit(blobs[::3] + 1)
    assert model.weights_[1] == pytest.approx(1 / 3, abs=1e-14)
    assert_allclose(model.means_[0], blobs[:100].mean(0), atol=1e-14)
    assert np.abs(model.means_[1] - blobs[100:200].mean(0)).max() > 0.1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_passes_scikit_learns_checks():
    results = check_estimator(
        MixtureClassifier((1, 2), covariance_types=("spherical", "full")),
        expected_failed_checks={
            "check_sample_weight_equivalence_on_dense_data": "one of its classes has a single row"
        },
    )
    assert sum(result["status"] == "passed" for result in results) > 50


def test_the_classifier_is_bayes_rule_over_chosen_mixtures(blobs):
    frame, y = pd.DataFrame(blobs, columns=["a", "b"]), np.where(CLASSES, "far", "near")
    classifier = pickle.loads(pickle.dumps(MixtureClassifier(priors=[0.2, 0.8]).fit(frame, y)))
    assert [mixture.n_components for mixture in classifier.mixtures_] == [2, 1]
    densities = np.transpose([mixture.score_samples(blobs) for mixture in classifier.mixtures_])
    assert_allclose(classifier.predict_proba(frame), softmax(densities + np.log([0.2, 0.8]), 1))
    assert classifier.score(frame, y) > 0.95
    with pytest.raises(ValueError, match="feature names should match"):
        classifier.predict(frame[["b", "a"]])


def test_small_classes_are_not_overfitted(table):
    """By BIC alone, each would get several components, and 27 wines would be misclassified."""
    X, y = table("wine"), table("wine", ["Class"]).ravel()
    errors = 0
    for half in 0, 1:
        classifier = MixtureClassifier().fit(X[half::2], y[half::2])
        errors += (classifier.predict(X[1 - half :: 2]) != y[1 - half :: 2]).sum()
    assert errors <= 8


def test_the_classifiers_weights_are_counts(blobs):
    counts = np.arange(300) % 3 * (1 + CLASSES)
    weighted = MixtureClassifier(1).fit(blobs, CLASSES, counts)
    repeated = MixtureClassifier(1).fit(blobs.repeat(counts, axis=0), CLASSES.repeat(counts))
    assert_allclose(weighted.predict_proba(blobs), repeated.predict_proba(blobs), atol=1e-9)


def test_the_classifier_takes_missing_values_and_names_faults(blobs):
    blobs[207, 0] = np.nan
    classifier = MixtureClassifier(1, missing="marginalize").fit(blobs, CLASSES)
    assert_allclose(classifier.predict_proba([[np.nan, np.nan]]), [[1 / 3] * 3])
    with pytest.raises(ValueError, match="NaN in row 207, column 0"):
        MixtureClassifier().fit(blobs, CLASSES)
    with pytest.raises(ValueError, match=r"for class 2: .*1 sample"):
        MixtureClassifier(1).fit(blobs[:201], CLASSES[:201])
    with pytest.raises(ValueError, match="priors must"):
        MixtureClassifier(priors=[0.5, 0.6]).fit(blobs[:200], CLASSES[:200])


def test_the_classifier_follows_settings_that_change_after_its_fit(blobs):
    classifier = MixtureClassifier(1).fit(blobs, CLASSES).set_params(missing="marginalize")
    assert_allclose(classifier.predict_proba([[np.nan, np.nan]]), [[1 / 3] * 3])
    with pytest.raises(RuntimeError, match="abacus"):
        classifier.set_params(device="abacus").predict(blobs)


def test_fit_predict_takes_labels(blobs):
    plain = GaussianMixture(3, random_state=0).fit_predict(blobs)
    assert (GaussianMixture(3).fit_predict(blobs, labels=2 - plain) == 2 - plain).all()


def test_the_classifier_names_absent_classes_and_lost_rows(blobs):
    y = np.repeat(np.array(list("abc"), object), 100)
    classifier = MixtureClassifier(iter([1, 2]), covariance_types=iter(["diag"])).fit(blobs, y)
    with pytest.raises(ValueError, match="row 1 is so far"):
        classifier.predict([[0, 0], [1e200, 0]])
    y[7] = None
    with pytest.raises(ValueError, match="no class in row 7"):
        MixtureClassifier().fit(blobs, y)
