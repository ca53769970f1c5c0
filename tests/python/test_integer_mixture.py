"""GNA's scoring rule, and quantising models to it."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmix
from bellmix import GaussianMixture
from bellmix.integer import IntegerMixture, Units, quantize

MOST = 2**32 - 1


def component_scores(mixture, features):
    """[state][row][component]"""
    gaps = features[:, None].astype(np.int64) - mixture.means[:, None]
    sums = (gaps**2 * mixture.inverse_variances[:, None]).sum(3) + mixture.constants[:, None]
    return np.minimum(sums, MOST)


def log_joint(model, X):
    variances = model.covariances_.reshape(len(model.means_), -1)
    terms = (X[:, None] - model.means_) ** 2 / variances + np.log(2 * np.pi * variances)
    with np.errstate(divide="ignore"):
        return np.log(model.weights_) - 0.5 * terms.sum(2)


def random_model(seed, k=6, d=5, offset=0.0, scale=1.0):
    rng = np.random.default_rng(seed)
    means, variances = offset + scale * rng.normal(0, 2, (k, d)), rng.uniform(0.3, 2, (k, d))
    model = GaussianMixture.from_parameters(
        rng.dirichlet([5] * k), means, variances * scale**2, "diag"
    )
    return model.set_params(random_state=seed)


@pytest.mark.parametrize("isa", ["scalar", "avx2", ""])
def test_gnas_own_results(isa, monkeypatch):
    monkeypatch.setenv("BELLMIX_ISA", isa)
    x = np.arange(24)[None] * 10
    means, constants = np.r_[np.full((1, 24), 100), x + 3], [50, 1000]
    for dtype in (np.uint8, np.uint16):
        v = np.repeat([[1], [200]], 24, 1).astype(dtype)
        assert IntegerMixture(means[:1], v[:1], constants[:1]).score(x) == 120450
        both = IntegerMixture(means, v, constants)
        assert (both.score(x), both.predict(x), both.score(x, 40000)) == (44200, 1, 40000)
    assert IntegerMixture([[0] * 24], [[65535] * 24], [0]).score([[255] * 24]) == MOST
    one_large_term = IntegerMixture([[0] * 24], [[40000] + [0] * 23], [0])
    assert one_large_term.score([[255] * 24]) == 2601000000


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 50)),
    n=st.integers(0, 20),
    bits=st.integers(1, 16),
)
def test_scores_follow_the_rule(shape, n, bits):
    rng = np.random.default_rng(0)
    v = rng.integers(0, 2**bits, shape, np.uint8 if bits <= 8 else np.uint16)
    means, x = rng.integers(0, 256, shape), rng.integers(0, 256, (n, shape[2]))
    padded = rng.integers(0, MOST >> bits, (shape[0], shape[1] + shape[1] % 2))
    mixture = IntegerMixture(means, v, padded)
    assert (mixture.constants == padded[:, : shape[1]]).all()
    assert (mixture.means == means).all()
    assert mixture.inverse_variances.tobytes() == v.tobytes()
    scores = component_scores(mixture, x)
    np.testing.assert_array_equal(mixture.score(x), scores.min(2))
    np.testing.assert_array_equal(mixture.predict(x, n_threads=3), scores.argmin(2))


@pytest.mark.parametrize("shape", [(262144, 1, 2), (1, 4096, 256)])
def test_the_largest_counts(shape):
    rng = np.random.default_rng(0)
    means, v = rng.integers(0, 256, (2, *shape), np.uint8)
    mixture, x = IntegerMixture(means, v, np.zeros(shape[:2], int)), means[-1, [-1, 0]]
    assert (mixture.score(x) == component_scores(mixture, x).min(2)).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (5e6, 1e-3), (0, 1e100)])
def test_the_report_is_what_scoring_both_ways_gives(offset, scale, dtype):
    models = [random_model(k, k, offset=offset, scale=scale) for k in (6, 1, 3)]
    X = np.r_[models[0].sample(500)[0], np.full((1, 5), offset + 50 * scale)]
    mixture = quantize(models, dtype)
    units, features = mixture.units, mixture.features(X)
    assert mixture.inverse_variances.dtype == dtype
    assert (features == np.clip(np.round((X - units.offsets) / units.steps), 0, 255)).all()

    scores, exact = component_scores(mixture, features), [log_joint(model, X) for model in models]
    gaps = abs(units.score_offset - units.score_step * scores.min(2) - [e.max(1) for e in exact])
    report = mixture.compare(models, X)
    assert report.same_label == pytest.approx(
        np.mean(scores.argmin(2) == [e.argmax(1) for e in exact])
    )
    assert (report.mean_error, report.max_error) == pytest.approx((gaps.mean(), gaps.max()))
    assert report.clipped == pytest.approx(1 / 501)
    assert report.saturated == pytest.approx(np.mean(scores.min(2) == MOST))
    assert report.same_label > 0.98
    assert np.median(gaps[0]) < 0.1


@pytest.mark.parametrize(("dtype", "least"), [(np.uint8, 0.93), (np.uint16, 0.95)])
def test_a_speech_model_mostly_keeps_its_best_component(data_dir, dtype, least):
    model = bellmix.load(data_dir / "kaldi/vosk-en-us.dubm")
    ((_, X),) = bellmix.read_archive(data_dir / "kaldi/vosk-feats.ark")
    lists = (data_dir / "kaldi/vosk-en-us.gselect5.txt").read_text().split(None, 1)[1]
    kaldi_best = [int(frame.split()[0]) for frame in lists.split(";")[:-1]]
    mixture = quantize(model, dtype)
    same = np.mean(mixture.predict(mixture.features(X))[0] == kaldi_best)
    assert mixture.compare(model, X).same_label == pytest.approx(same)
    assert same > least


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_dead_collapsed_and_spherical_components(dtype):
    means = [[0, 0], [1e9, 0], [6, 6], [-6, 6]]
    model = GaussianMixture.from_parameters(
        [0.5, 0, 0.49, 0.01], means, [1, 1, 2, 1e-12], "spherical"
    )
    X = model.set_params(random_state=0).sample(2000)[0]
    mixture = quantize(model, dtype)
    assert mixture.constants[0, 1] == MOST
    assert mixture.compare(model, X).same_label > 0.99


def test_a_mixture_survives_pickling():
    model = random_model(0)
    mixture, X = quantize(model, np.uint8), model.sample(50)[0]
    assert pickle.loads(pickle.dumps(mixture)).compare(model, X) == mixture.compare(model, X)


def test_mistakes_are_named():
    model, one = random_model(0), np.ones((1, 2), int)
    mixture, bare = quantize(model), IntegerMixture(one, one, [0])
    full = GaussianMixture.from_parameters([1], [[0]], [[[1]]])
    for call, cause in [
        (lambda: quantize(full), "model 0 has full covariance"),
        (lambda: quantize([model, random_model(0, d=4)]), "model 1 has 4 columns"),
        (lambda: quantize(random_model(0, d=257)), "at most 256 columns"),
        (lambda: quantize([]), "at least one state"),
        (lambda: quantize(model, np.int8), "uint8 or uint16"),
        (lambda: quantize(GaussianMixture()), "not fitted"),
        (lambda: quantize("model.bmx"), "one of bellmix's mixtures"),
        (lambda: mixture.features([[0, 0, 0, np.nan, 0]]), "NaN at row 0, column 3"),
        (lambda: mixture.compare([model, model], np.ones((1, 5))), "number of models, 2"),
        (lambda: mixture.score(np.ones((1, 5))), "must be integers"),
        (lambda: mixture.score(one), "2 columns, but the model has 5"),
        (lambda: bare.score(one, -1), "max_score has the value -1"),
        (lambda: bare.features(one), "without offsets and steps"),
        (lambda: IntegerMixture(256 * one, one, [0]), "means has the value 256"),
        (lambda: IntegerMixture(one, one[0], [0]), "inverse_variances must have the shape"),
        (lambda: IntegerMixture(one, one, [0, 0, 0]), "constants must have the shape"),
        (lambda: IntegerMixture(one, one, [0], Units([0, 0], [1, 0], 0, 1)), "column 1"),
        (lambda: IntegerMixture(*np.ones((2, 4097, 1), int), [0] * 4097), "at most 4096"),
    ]:
        with pytest.raises((ValueError, TypeError), match=cause):
            call()
