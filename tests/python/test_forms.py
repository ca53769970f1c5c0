"""The covariance forms in the estimator, the search and files."""

import pickle
import struct
import zlib
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import normal
from reference_forms import ALIASES, CONSTRAINED, assert_in_form, layout, matrices

each_form = pytest.mark.parametrize("form", CONSTRAINED)
SAMPLE = Path(__file__).resolve().parents[1] / "samples/model-v2.bmx"


def fit(form, X, k=3, **arguments):
    return GaussianMixture(k, covariance_type=form, random_state=0, **arguments).fit(X)


@pytest.mark.parametrize("name", ["faithful", "iris"])
def test_every_form_counts_and_fits_as_mclust_does(table, data_dir, name):
    """One component has one optimum, so its BIC checks the count too. Two have an easy one."""
    theirs = -pd.read_csv(data_dir / f"tables/mclust-bic-{name}.csv", index_col=0)
    X = table(name)
    selection = bellmix.select(X, [1, 2], "all")
    assert len(selection.table) == 2 * len(theirs.columns) == 28
    for form in theirs:
        assert selection.model(1, form).bic(X) == pytest.approx(theirs[form][1], abs=1e-3)
        assert -3.5 < selection.model(2, form).bic(X) - theirs[form][2] < 1e-3, form


@pytest.mark.parametrize("name", ["iris", "wine", "penguins", "acidity"])
def test_all_forms_match_or_beat_mclusts_choice(table, data_dir, name):
    known = pd.read_csv(data_dir / "tables/best-known.csv", index_col=0).loc[name]
    X = table(name)
    selection = bellmix.select(X, range(1, 6), "all")
    best = selection.table[0]
    assert best["bic"] < known.mclust_bic + 0.005
    assert not selection.best.collapsed_.any()
    assert selection.best.bic(X) == pytest.approx(best["bic"])
    assert max(map(len, repr(selection).splitlines()[:-1])) <= 80
    for form in CONSTRAINED:
        assert_in_form(selection.model(3, form))


def test_the_search_over_all_forms_is_the_same_on_any_threads(blobs):
    one, two = (bellmix.select(blobs, range(1, 5), "all", n_threads=n) for n in (1, 2))
    assert one.table == two.table


@pytest.mark.parametrize(("code", "name"), ALIASES.items())
def test_mclusts_names_for_the_four(blobs, code, name):
    model = fit(code, blobs)
    assert_array_equal(model.covariances_, fit(name, blobs).covariances_)
    assert model.to_sklearn().covariance_type == name
    assert [row["covariance_type"] for row in bellmix.select(blobs, 2, [code, name]).table] == [
        name
    ]


@each_form
def test_the_form_goes_wherever_the_model_does(blobs, tmp_path, form):
    model = fit(form, blobs)
    copies = [pickle.loads(pickle.dumps(model))]
    for path in tmp_path / "model.bmx", tmp_path / "model.json":
        model.save(path)
        copies.append(bellmix.load(path))
    copies.append(
        GaussianMixture.from_parameters(model.weights_, model.means_, model.covariances_, form)
    )
    for copy in copies:
        assert copy.covariance_type == form
        assert copy.bic(blobs) == pytest.approx(model.bic(blobs), rel=1e-13)
        assert_in_form(copy.partial_fit(blobs[::3] * [1, 2]))
    assert model.adapt(blobs[:50]).covariance_type == form
    assert model.marginal([1]).covariance_type == layout(form)
    assert_allclose(model.to_sklearn().score_samples(blobs), model.score_samples(blobs))


def test_only_a_constrained_form_needs_version_2(blobs, tmp_path):
    for form, version in ("VVV", 1), ("EVV", 2):
        fit(form, blobs).save(tmp_path / "model.bmx")
        assert (tmp_path / "model.bmx").read_bytes()[8] == version


def test_the_version_2_model_opens():
    model = bellmix.load(SAMPLE)
    assert model.covariance_type == "VEV"
    assert list(model.feature_names_in_) == ["length", "width"]
    assert_array_equal(model.weights_, [0.25, 0.75])
    assert_array_equal(model.means_, [[0, 1], [4, -2]])
    assert_array_equal(model.covariances_, [[[2, 1], [1, 2]], [[6, 0], [0, 2]]])


@pytest.mark.parametrize(("version", "form"), [(1, 12), (2, 14)])
def test_a_form_that_the_version_lacks_is_corrupt(tmp_path, version, form):
    content = SAMPLE.read_bytes()
    content = content[:8] + struct.pack("<II", version, form) + content[16:-4]
    (tmp_path / "model.bmx").write_bytes(content + struct.pack("<I", zlib.crc32(content)))
    with pytest.raises(ValueError, match=f"corrupt header: {form} is not a"):
        bellmix.load(tmp_path / "model.bmx")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", ["VEI", "EVE", "VEV"])
def test_a_checkpoint_carries_on_to_the_same_bits(blobs, tmp_path, form):
    path, plain = tmp_path / "state", {"algorithm": "em", "tol": 0}
    resumed = GaussianMixture(4, covariance_type=form, random_state=0, **plain)
    for steps in 2, 6:
        resumed.set_params(max_iter=steps).fit(blobs, checkpoint=path)
    whole = fit(form, blobs, k=4, max_iter=6, **plain)
    assert_array_equal(resumed.covariances_, whole.covariances_)
    with pytest.raises(ValueError, match=f"4 {form} components, not 4 {layout(form)}"):
        resumed.set_params(covariance_type=layout(form)).fit(blobs, checkpoint=path)


@pytest.mark.parametrize("form", ["EII", "EVI", "VVE"])
def test_dask_gives_the_same_fit(blobs, form):
    apart = bellmix.dask.GaussianMixture(3, covariance_type=form, random_state=0)
    apart.fit(da.from_array(blobs, chunks=(110, 2)))
    assert_allclose(apart.covariances_, fit(form, blobs).covariances_, atol=1e-6)


@pytest.mark.parametrize("form", ["EEI", "VEI", "EVI", "VEE", "EVV"])
def test_units_do_not_matter_without_rotation(blobs, form):
    units = np.array([1e-9, 1e9])
    scaled = matrices(fit(form, blobs * units)) / np.outer(units, units)
    assert_allclose(scaled, matrices(fit(form, blobs)), atol=1e-3)


@pytest.mark.parametrize("form", ["EVE", "VVE", "EEV", "VEV"])
def test_small_variances_stay_exact_beside_large_ones(form):
    """One component is unconstrained."""
    X = normal(0, (200, 4)) @ normal(1, (4, 4))
    units = np.array([1, 1e9, 1e-9, 1e3])
    got = fit(form, X * units, k=1).covariances_[0] / np.outer(units, units)
    assert_allclose(got, np.cov(X.T, bias=True), rtol=1e-9)


@each_form
def test_a_constant_column_changes_no_group(blobs, form):
    apart = blobs + np.repeat([[0, 0], [20, 0], [0, 20]], 100, axis=0)
    model = fit(form, X := np.c_[apart, np.full(300, 7.0)])
    assert_in_form(model, 1e-6)
    assert not model.collapsed_.any()
    assert sorted(map(set, model.predict(X).reshape(3, 100).tolist()), key=min) == [{0}, {1}, {2}]


def test_a_component_needs_rows_only_for_what_is_its_own():
    X = np.r_[normal(0, (100, 5)), normal(1, (4, 5)) + 30]
    for form in "EII", "EEI", "VEE":
        assert not fit(form, X, k=2).collapsed_.any()
    with pytest.warns(bellmix.CollapseWarning, match="4 rows, too few"):
        fit("VEV", X, k=2)


def test_what_does_not_combine_is_refused(blobs):
    with pytest.raises(ValueError, match="prior cannot have VEV covariance"):
        BayesianGaussianMixture(n_components=2, covariance_type="VEV").fit(blobs)
    with pytest.raises(ValueError, match="EVI covariances cannot be adapted"):
        fit("EVI", blobs).adapt(blobs, update="covariances")
    with pytest.raises(ValueError, match=r"covariance_type.*'VEV'.*not 'all'"):
        fit("all", blobs)
    with pytest.raises(ValueError, match="component 0 is not positive definite"):
        fit("EVV", blobs[:, [0, 1]] * [1, 0], reg_covar=0, algorithm="em")
