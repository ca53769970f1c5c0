"""Pictures through matplotlib, and a selection's views."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.stats import chi2

import bellmix
from bellmix import GaussianMixture
from reference import normal

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def selection():
    X = np.vstack([np.full((60, 2), -30), normal(0, (200, 2))])
    return bellmix.select(pd.DataFrame(X, columns=["<b>", "<i>"]), range(1, 4))


def test_ellipses_hold_95_percent(blobs, covariance_type):
    X = blobs @ [[1, 40], [0, 30]]
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    (ax,) = model.plot(X).axes
    outlines = [line.get_xydata() for line in ax.lines if len(line.get_xdata()) > 1]
    assert len(outlines) == 3
    for j, outline in enumerate(outlines):
        assert model.mahalanobis(outline)[:, j] ** 2 == pytest.approx(chi2.ppf(0.95, 2))
    points = ax.collections[0]
    colours = [tuple(colour) for colour in points.get_facecolors()]
    assert len(set(zip(model.predict(np.array(points.get_offsets())), colours, strict=True))) == 3


def test_one_column_has_its_density_over_a_histogram(blobs):
    model = GaussianMixture(2, random_state=0).fit(blobs[:, :1])
    (ax,) = model.plot(blobs[:, :1], sample_weight=np.arange(300) % 3).axes
    x, y = ax.lines[-1].get_data()
    assert y == pytest.approx(np.exp(model.score_samples(x[:, None])))
    heights, edges, _ = ax.patches[-1].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)


def test_many_columns_and_rows_are_thinned():
    X = normal(0, (900, 9))
    X[:300, 8] += 9
    X[::7, 8] = np.nan
    frame = pd.DataFrame(X, columns=[f"$c_{a}_$" for a in range(9)])
    model = GaussianMixture(2, random_state=0, missing="marginalize").fit(frame)
    figure = model.plot(frame, max_points=100)
    assert len(figure.axes) == 21
    assert figure.axes[-1].get_xlabel() == "$c_8_$"
    assert len(figure.axes[1].collections[0].get_offsets()) == 100
    model.plot(frame, columns=["$c_8_$", 0]).savefig(io.BytesIO(), format="svg")


def test_draws_on_given_axes_and_without_rows(blobs):
    model = GaussianMixture(3, random_state=0).fit(blobs)
    figure, ax = pyplot.subplots()
    assert model.plot(columns=1, ax=ax) is figure
    assert (ax.get_xlabel(), len(ax.lines)) == ("column 1", 4)
    with pytest.raises(ValueError, match="no names, so 'mass'"):
        model.plot(blobs, columns="mass")
    with pytest.raises(ValueError, match="from 1 to 2"):
        model.plot(blobs, columns=[0, 1, 0], ax=ax)


def test_a_selection_draws_its_criterion(selection):
    lines = {line.get_label(): line for line in selection.plot().axes[0].lines}
    for row in selection.table:
        drawn = lines[row["covariance_type"]].get_ydata()[row["n_components"] - 1]
        assert np.isnan(drawn) if row["collapsed"] else drawn == row["bic"]
    assert lines["chosen"].get_xydata().tolist() == [
        [selection.best.n_components, selection.table[0]["bic"]]
    ]


def test_views_mark_the_chosen_and_the_collapsed(selection):
    collapsed = {f"{row['bic']:.2f}" for row in selection.table if row["collapsed"]}
    chosen = f"{selection.table[0]['bic']:.2f}"
    assert collapsed
    words = repr(selection).split()
    assert {word[:-1] for word in words if word.endswith("!") and word != "!"} == collapsed
    assert f"{chosen}*" in words
    body = ElementTree.fromstring(selection._repr_html_()).find("table")
    assert {cell.text for cell in body.iter("s")} == collapsed
    assert [cell.text for cell in body.iter("b")] == [chosen]
