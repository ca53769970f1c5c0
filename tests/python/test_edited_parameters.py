"""An assigned or edited parameter reaches every use of the model, or is refused."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from bellmix import GaussianMixture

# What each is multiplied by when the covariances are multiplied by 4.
FACTORS = {"covariances_": 4, "precisions_": 0.25, "precisions_cholesky_": 0.5}


@pytest.fixture
def model(blobs, covariance_type):
    return GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(blobs)


def widened(model):
    parameters = model.weights_, model.means_, 4 * model.covariances_, model.covariance_type
    return GaussianMixture.from_parameters(*parameters).set_params(random_state=0)


def reloaded(model, path):
    model.save(path)
    return bellmix.load(path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "names", [*([name] for name in FACTORS), [*FACTORS][:2], [*FACTORS][1:], [*FACTORS][::2]]
)
def test_edited_covariances_reach_every_use(names, model, blobs, tmp_path):
    one_step = {"warm_start": True, "max_iter": 1, "reg_covar": 0}
    for use in (
        lambda m: m.score_samples(blobs),
        lambda m: m.sample(5)[0],
        lambda m: reloaded(m, tmp_path / "m.bmx").covariances_,
        lambda m: pickle.loads(pickle.dumps(m)).precisions_,
        lambda m: copy.copy(m).score(blobs),
        lambda m: m.to_sklearn().score(blobs),
        lambda m: m.marginal(0).covariances_,
        lambda m: m.set_params(**one_step).fit(blobs).means_,
    ):
        edited = copy.deepcopy(model)
        edited.score(blobs)
        for name in names:
            getattr(edited, name)[...] *= FACTORS[name]
        assert_allclose(use(edited), use(widened(model)), 1e-10, 1e-12)


def test_a_small_edit_counts_and_can_be_undone(model, blobs):
    before, score = model.covariances_, model.score(blobs)
    model.covariances_ = before * (1 + 1e-4)
    assert model.score(blobs) != score
    model.covariances_ = before
    assert model.score(blobs) == pytest.approx(score, abs=1e-13)


@pytest.mark.parametrize("name", FACTORS)
def test_an_edit_outlasts_a_pickle_of_a_half_edited_model(name, model, blobs):
    want = widened(model).score(blobs)
    setattr(model, name, getattr(model, name) * FACTORS[name])
    model.weights_ *= 2
    twin = pickle.loads(pickle.dumps(model))
    twin.weights_ /= 2
    assert twin.score(blobs) == pytest.approx(want)


def test_contradictory_edits_are_refused_until_one_is_deleted(model, blobs):
    want = widened(model).score(blobs)
    model.covariances_ *= 4
    model.precisions_cholesky_ *= 3
    for each in model, copy.deepcopy(model):
        with pytest.raises(ValueError, match="precisions_cholesky_ and covariances_ describe"):
            each.score(blobs)
    del model.precisions_cholesky_
    assert model.score(blobs) == pytest.approx(want)


def test_edits_that_were_made_in_scikit_learn(model, blobs):
    for names in ["precisions_cholesky_"], ["precisions_cholesky_", "covariances_"]:
        theirs = model.to_sklearn()
        for name in names:
            getattr(theirs, name)[...] *= FACTORS[name]
        ours = GaussianMixture.from_sklearn(theirs)
        assert ours.score(blobs) == pytest.approx(theirs.score(blobs))
        assert_allclose(ours.precisions_, widened(model).precisions_)
    theirs = model.to_sklearn()
    theirs.covariances_ *= 4
    with pytest.raises(ValueError, match="different covariances"):
        GaussianMixture.from_sklearn(theirs).sample()


@pytest.mark.parametrize("weights", [[4, 6, 0], [0.3, 0.3, 0.3]])
def test_assigned_weights_must_sum_to_one(weights, model, blobs, tmp_path):
    built = GaussianMixture(3, covariance_type=model.covariance_type)
    built.means_, built.covariances_, built.converged_ = model.means_, model.covariances_, True
    built.weights_ = model.weights_ = np.array(weights)
    for each in built, model, copy.deepcopy(built), copy.deepcopy(model):
        for use in (
            lambda m: m.score_samples(blobs),
            lambda m: m.sample(),
            lambda m: m.save(tmp_path / "m.bmx"),
            lambda m: m.set_params(warm_start=True).fit(blobs),
        ):
            with pytest.raises(ValueError, match=r"sum to .*, not 1"):
                use(each)


def test_weights_from_a_file_are_taken_as_they_are(tmp_path):
    (tmp_path / "m.json").write_text(
        '{"covariance_type": "spherical", "weights": [2], "means": [[0]], "covariances": [1], '
        '"unnormalized": true}'
    )
    model = pickle.loads(pickle.dumps(bellmix.load(tmp_path / "m.json")))
    model.means_ += 1
    assert model.score([[1]]) == pytest.approx(np.log(2 / np.sqrt(2 * np.pi)))
    assert_array_equal(model.sample(2)[1], 0)
