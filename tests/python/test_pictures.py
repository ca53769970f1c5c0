"""Pictures through matplotlib, and a selection's views."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgb
from matplotlib.path import Path
from scipy.spatial.distance import pdist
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


@pytest.mark.parametrize("seed", range(6))
def test_contours_are_level_and_hold_their_share(seed):
    rng = np.random.default_rng(seed)
    k, shear = 1 + seed, np.array([[1e-3, 0], [300 * (seed % 2), 1]])
    roots = shear @ (rng.normal(size=(k, 2, 4)) * rng.choice([0.03, 1, 1], (k, 1, 1)))
    means = 3 * rng.normal(size=(k, 2)) @ shear.T
    model = GaussianMixture.from_parameters(np.full(k, 1 / k), means, roots @ roots.swapaxes(1, 2))
    model.random_state = 0
    rows = model.sample(20000)[0]
    lines = [line.get_xydata() for line in model.plot(contours=True).axes[0].lines[:4]]
    for share, line in zip([0.95, 0.75, 0.5, 0.25], lines, strict=True):
        levels = model.score_samples(line[~np.isnan(line[:, 0])])
        assert np.ptp(levels) < 0.01
        assert np.mean(model.score_samples(rows) > levels[0]) == pytest.approx(share, abs=0.012)
        inside = np.zeros(len(rows), bool)
        for loop in np.split(line, np.flatnonzero(np.isnan(line[:, 0])) + 1)[:-1]:
            inside ^= Path(loop[:-1]).contains_points(rows)
        assert inside.mean() == pytest.approx(share, abs=0.02)


def test_rows_take_the_colours_of_known_classes(blobs):
    frame = pd.DataFrame(blobs, columns=["a", "b"])
    model = GaussianMixture(3, random_state=0).fit(frame)
    frame["$_k\x01$"] = pd.array(["_x", "$^$", None] * 100, "string")
    figure = model.plot(frame, color_by="$_k\x01$")
    (ax,) = figure.axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$^$", "_x", "unknown"]
    rows = {tuple(row): i % 3 for i, row in enumerate(blobs)}
    points = zip(ax.collections[0].get_offsets(), ax.collections[0].get_facecolors(), strict=True)
    colours = {(rows[tuple(place)], to_hex(colour)) for place, colour in points}
    assert colours == {(1, "#0072b2"), (0, "#e69f00"), (2, "#999999")}
    figure.savefig(svg := io.BytesIO(), format="svg")
    ElementTree.fromstring(svg.getvalue())
    for color_by, fault in ("c", "such a column"), ([1, 2], "shape"), (blobs[:, 0], "300 classes"):
        with pytest.raises(ValueError, match=fault):
            model.plot(frame[["a", "b"]], color_by=color_by)


def test_limits_set_the_axes(blobs):
    model = GaussianMixture(3, random_state=0).fit(blobs)
    (free,), (ax,) = (
        model.plot(blobs).axes,
        model.plot(blobs, limits={0: (1, 2), -1: (-99, None)}).axes,
    )
    assert (ax.get_xlim(), ax.get_ylim()) == ((1, 2), (-99, free.get_ylim()[1]))
    for limits, fault in (
        ({0: (2, 1)}, "rise"),
        ({0: (0, np.inf)}, "finite"),
        ({1: (0, 1)}, "not shown"),
    ):
        with pytest.raises(ValueError, match=fault):
            model.plot(blobs, columns=0, limits=limits)


def test_forty_components_have_distinct_colours():
    model = GaussianMixture.from_parameters(
        np.full(40, 0.025), normal(0, (40, 2)), np.ones(40), "spherical"
    )
    colours = 255 * np.array([to_rgb(line.get_color()) for line in model.plot().axes[0].lines[:40]])
    assert pdist(colours[:20]).min() > 40
    assert pdist(colours).min() > 20


def test_noise_is_grey_and_lifts_the_density():
    X = np.r_[normal(0, (400, 2)), 40 * np.random.default_rng(0).random((100, 2))]
    model = GaussianMixture(noise=True).fit(X)
    (ax,) = model.plot(X).axes
    colours = [to_hex(colour) for colour in ax.collections[0].get_facecolors()]
    assert colours.count("#999999") == (model.predict(X) == -1).sum() > 80
    assert ax.get_legend().get_texts()[-1].get_text() == f"noise: {model.noise_weight_:.1%}"
    x, y = model.plot(X, columns=1).axes[0].lines[-1].get_data()
    assert y == pytest.approx(np.exp(model.marginal(1).score_samples(x[:, None])))
