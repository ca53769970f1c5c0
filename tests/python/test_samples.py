"""What release 0.1.0 stored opens whole. expected.json holds the rows, and its results."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bellmix
from bellmix import _pickles

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
PICKLES = SAMPLES / "python-0.1.0"
EXPECTED = json.loads((PICKLES / "expected.json").read_text())
X = np.array(EXPECTED["rows"])
FRAME = pd.DataFrame(X, columns=["a", "b"])


def stored(name):
    return pickle.loads((PICKLES / f"{name}.pickle").read_bytes())


def assert_can_be_refitted(model, rows):
    fresh = clone(model).fit(rows)
    assert fresh.get_params() == model.get_params()
    assert_array_equal(model.fit(rows).means_, fresh.means_)
    labels = model.predict(rows)
    assert not set(labels[::2]) & set(labels[1::2])


def test_a_json_model():
    model = bellmix.load(SAMPLES / "model-v1.json")
    assert_allclose(model.score_samples(FRAME[:4]), EXPECTED["fit"], rtol=1e-12)
    assert_can_be_refitted(model.set_params(random_state=0), FRAME)


@pytest.mark.parametrize("name", ["fit", "stream", "bayesian", "dask"])
def test_a_fitted_estimator(name):
    model, rows = stored(name), FRAME if name == "fit" else X
    assert_allclose(model.score_samples(rows[:4]), EXPECTED[name], rtol=1e-12)
    public = {key for key in vars(clone(model).fit(rows)) if not key.startswith("_")}
    assert public <= vars(model).keys()
    assert_can_be_refitted(model, rows)


def test_an_estimator_that_was_never_fitted():
    assert_can_be_refitted(stored("unfitted"), X)


def test_a_stream_carries_on():
    model = stored("stream").partial_fit(X[40:])
    assert_allclose(model.score_samples(X[:4]), EXPECTED["stream_continued"], rtol=1e-5)


def test_a_selection():
    selection = stored("selection")
    assert repr(selection) == EXPECTED["selection_text"]
    assert_allclose(selection.best.score_samples(X[:4]), EXPECTED["selection"], rtol=1e-12)
    for row in selection.table:
        model = selection.model(row["n_components"], row["covariance_type"])
        assert model.bic(X) == pytest.approx(row["bic"])
    assert_can_be_refitted(selection.best.set_params(random_state=0), X)


def test_an_integer_mixture():
    mixture, units, report = stored("integer")
    assert_array_equal(mixture.score(mixture.features(X[:4])), EXPECTED["integer"])
    assert_array_equal(units.steps, mixture.units.steps)
    assert report == pytest.approx(mixture.compare(stored("stream"), X))


def test_tables():
    table, design = stored("pwl")
    assert_array_equal(
        [each([-3000, 0, 500, 9000]) for each in (table, design)], [EXPECTED["pwl"]] * 2
    )
    assert design.max_error == EXPECTED["pwl_error"]


def test_functions():
    functions = stored("functions")
    assert len(functions) == 10
    assert all(function is getattr(bellmix, function.__name__) for function in functions)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_new_pickles_name_no_private_module(path):
    assert not re.search(rb"bellmix[\w.]*\._", pickle.dumps(stored(path.stem)))


def test_what_was_added_goes_only_where_it_belongs(monkeypatch):
    monkeypatch.setitem(_pickles._ADDED_ARGUMENTS, "learning_decay", 1)
    monkeypatch.setitem(_pickles._ADDED_ATTRIBUTES, "sizes_", lambda state: state["weights_"] * 60)
    assert _pickles.upgrade(bellmix.dask.GaussianMixture, {})["learning_decay"] == 1
    assert stored("fit").learning_decay == 0.7
    assert not hasattr(stored("bayesian"), "learning_decay")
    assert_allclose(stored("fit").sizes_, [30, 30], rtol=1e-6)
    assert not hasattr(stored("unfitted"), "sizes_")
