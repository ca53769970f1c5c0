"""What every mixture beyond plain Gaussians does: whole fits, files, blocks of rows, refusals."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bellmix
from bellmix import GaussianMixture, StudentMixture
from reference import assert_same_fit, normal

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
FAMILIES = {
    "noise": partial(GaussianMixture, noise=True),
    "student": StudentMixture,
    "factor": partial(GaussianMixture, covariance_type="factor", n_factors=1),
}
WORDS = {
    "noise": "a noise component",
    "student": "Student-t components",
    "factor": "factor covariance",
}


def rows(n, d=4):
    """Three clusters that overlap, with heavy tails."""
    tails = np.random.default_rng(1).standard_t(4, (n, 1))
    return normal(0, (n, d)) + tails + 4 * np.eye(d)[np.arange(n) % 3]


X = rows(600)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(family):
    return FAMILIES[family](3, random_state=0).fit(X)


@pytest.mark.parametrize("name", ["model.bmx", "model.json"])
def test_a_saved_model_is_the_same(fitted, tmp_path, name):
    fitted.save(tmp_path / name)
    loaded = bellmix.load(tmp_path / name)
    assert loaded.set_params(random_state=0).get_params() == fitted.get_params()
    assert_allclose(loaded.score_samples(X), fitted.score_samples(X), rtol=1e-12 * ("json" in name))
    assert loaded.bic(X) == pytest.approx(fitted.bic(X), rel=1e-12)


def test_a_pickle_is_the_same(fitted):
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).score_samples(X), fitted.score_samples(X))


def test_the_sample_of_version_3_opens(family, fitted):
    path = SAMPLES / f"model-v3-{family}.bmx"
    assert path.read_bytes()[8] == 3
    assert bellmix.load(path).score(X) == pytest.approx(fitted.score(X), abs=1e-4)


def test_threads_change_no_bit(family, dtype):
    many = rows(30000).astype(dtype)
    one, two = (FAMILIES[family](3, random_state=0, n_threads=n).fit(many) for n in (1, 2))
    assert_same_fit(one, two)


def test_units_change_nothing(fitted):
    scales = np.array([1e-4, 1, 1e3, 1e6])
    other = clone(fitted).fit((X + 50) * scales)
    assert other.score((X + 50) * scales) + np.log(scales).sum() == pytest.approx(
        fitted.score(X), abs=1e-5
    )


def test_weights_are_copies(fitted):
    counts = np.arange(len(X)) % 4
    steps = clone(fitted).set_params(means_init=4 * np.eye(4)[:3], max_iter=5)
    with pytest.warns(match="did not converge"):
        weighted = clone(steps).fit(X, sample_weight=counts)
    with pytest.warns(match="did not converge"):
        assert_same_fit(weighted, steps.fit(np.repeat(X, counts, axis=0)), 1e-9)


def test_sweeps_end_at_the_optimum(family):
    many = rows(60000)
    model = FAMILIES[family](3, random_state=0).fit(many)
    before = model.score(many)
    model.set_params(warm_start=True, tol=1e-9).fit(many)
    assert -1e-9 < model.score(many) - before < 1e-4


def test_a_checkpoint_carries_on(family, tmp_path):
    make = partial(FAMILIES[family], 3, random_state=0, algorithm="em", tol=1e-5)
    with pytest.warns(match="did not converge"):
        make(max_iter=3).fit(X, checkpoint=tmp_path / "state")
    with pytest.raises(ValueError, match="cannot resume"):
        GaussianMixture(3, random_state=0, algorithm="em").fit(X, checkpoint=tmp_path / "state")
    resumed = make(max_iter=1000).fit(X, checkpoint=tmp_path / "state")
    assert_same_fit(resumed, make(max_iter=1000).fit(X))


def test_dask_gives_the_fit_of_the_whole(fitted):
    da = pytest.importorskip("dask.array")
    pytest.importorskip("distributed")
    chunks = da.from_array(X, ((1, 0, 399, 200), 4))
    model = getattr(bellmix.dask, type(fitted).__name__)(**fitted.get_params()).fit(chunks)
    assert_same_fit(model, fitted, 1e-6)
    assert model.bic(chunks) == pytest.approx(fitted.bic(X))
    assert_array_equal(model.predict(chunks).compute(), fitted.predict(X))


def test_a_stream_nears_the_fit(family):
    many, model = rows(20000), FAMILIES[family](3, random_state=0)
    for batch in np.split(many, 40):
        model.partial_fit(batch)
    assert model.score(many) == pytest.approx(clone(model).fit(many).score(many), abs=0.01)


def test_labelled_rows_stay(fitted):
    labels = np.where(np.arange(600) % 10, -1, np.arange(600) % 3)
    model = clone(fitted).fit(X, labels=labels)
    assert_array_equal(model.means_.argmax(1), [0, 1, 2])
    assert np.diff(model.lower_bounds_).min(initial=0) > -1e-10
    assert model.score(X) == pytest.approx(fitted.score(X), abs=0.02)


def test_a_marginal_is_the_density_of_its_columns(fitted):
    grid = np.linspace(-400, 400, 80001)[:, None]
    marginal = fitted.marginal(1)
    drawn, _ = fitted.sample(20000)
    inside = (grid[:, 0] > -1) & (grid[:, 0] < 2)
    expected = np.exp(marginal.score_samples(grid[inside])).sum() * 0.01
    assert ((drawn[:, 1] > -1) & (drawn[:, 1] < 2)).mean() == pytest.approx(expected, abs=0.012)


def test_a_fit_recovers_the_model_from_its_sample(fitted):
    drawn, _ = fitted.sample(30000)
    again = clone(fitted).fit(drawn)
    assert -1e-4 < again.score(drawn) - fitted.score(drawn) < 0.002


def test_the_summary_has_its_criteria(fitted):
    summary = fitted.summary()
    assert summary.bic == pytest.approx(fitted.bic(X))
    assert summary.sizes.sum() + summary.noise_size == len(X)


def test_the_picture_has_its_density(fitted):
    pytest.importorskip("matplotlib")
    lines = fitted.plot(X, columns=[1]).axes[0].lines
    x, y = max((line.get_data() for line in lines), key=lambda points: len(points[0]))
    assert_allclose(np.log(y), fitted.marginal(1).score_samples(np.c_[x]), atol=1e-9)


@pytest.mark.parametrize(
    "use",
    [
        lambda model, _: model.condition(0, [1]),
        lambda model, _: model.regress(X[:, 1:], 0),
        lambda model, _: model.impute(X),
        lambda model, _: model.adapt(X),
        lambda model, _: bellmix.fisher_vector(X, model),
        lambda model, _: bellmix.bootstrap(model, X),
        lambda model, _: bellmix.integer.quantize(model),
        lambda model, folder: model.save(folder / "final.dubm"),
        lambda model, folder: model.save(folder / "final.yael"),
    ],
)
def test_what_needs_plain_gaussians_says_so(family, fitted, tmp_path, use):
    with pytest.raises(ValueError, match=f"cannot take a model with {WORDS[family]}"):
        use(fitted, tmp_path)
    assert not list(tmp_path.iterdir())
