"""Pictures through matplotlib. They match the command's, and are imported only when drawn."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bellmix._arrays import Float64Array, IndexArray

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pictures need matplotlib: pip install 'bellmix[plot]'") from error

if TYPE_CHECKING:
    from bellmix._selection import Selection

# Okabe and Ito's palette, with a darker yellow, then four more.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#b5a800", "#444444", "#7b3294", "#8c510a", "#a50f15", "#7fbc41"),
)
_INK = "#222222"
_MARKERS = {"full": "o", "diag": "s", "tied": "^", "spherical": "D"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 13, "color": _INK, "fillstyle": "none"}
_RADIUS = math.sqrt(-2 * math.log(0.05))  # 95% of a Gaussian in two columns lies within it
_CLOSE_RIVALS = 8


class Scene(NamedTuple):
    """A mixture in the m columns to be shown, and n labelled rows in random order."""

    title: str
    names: list[str]
    weights: Float64Array  # (k,)
    means: Float64Array  # (k, m)
    covariances: Float64Array  # (k, m, m)
    rows: Float64Array  # (n, m), with NaN where a value is missing
    labels: IndexArray
    row_weights: Float64Array
    n_points: int  # the first so many rows are drawn as points
    n_rows: int  # of which they are a sample


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _new_figure(width: float, height: float) -> Figure:
    from matplotlib import pyplot  # not sooner: given axes, a caller may be avoiding it

    return pyplot.figure(figsize=(width, height), layout="constrained")


def _figure_of(ax: Axes) -> Figure:
    figure = ax.figure.figure
    while not isinstance(figure, Figure):
        figure = figure.figure
    return figure


def _dress(ax: Axes, x_label: str | None, y_label: str | None) -> None:
    ax.grid(color="#e9e9e9")
    ax.set_axisbelow(True)
    ax.spines[:].set_color("#999999")
    ax.tick_params(length=0, labelsize="small")
    ax.set_xlabel(x_label or "", parse_math=False)
    ax.set_ylabel(y_label or "", parse_math=False)


def _observed(scene: Scene, a: int) -> Float64Array:
    values: Float64Array = scene.rows[~np.isnan(scene.rows[:, a]), a]
    return np.sort(values)


def _limits(scene: Scene, a: int) -> tuple[float, float]:
    """Hold the components, and the rows but those beyond the middle 98% by twice their range."""
    values = _observed(scene, a)
    if len(values):
        first, last = values[len(values) // 100], values[-1 - len(values) // 100]
        reach = 2 * (last - first) or math.inf
        values = values[(values >= first - reach) & (values <= last + reach)]
    least = min(0.02, 0.5 / len(scene.weights)) if scene.n_rows else 0
    held = scene.weights >= least * scene.weights.sum()
    spans = (2.5 if scene.n_rows else 3.2) * np.sqrt(scene.covariances[held, a, a])
    ends = np.concatenate([values, scene.means[held, a] - spans, scene.means[held, a] + spans])
    margin = 0.04 * np.ptp(ends)
    return float(ends.min() - margin), float(ends.max() + margin)


def _bin_edges(values: Float64Array, low: float, high: float, most: int) -> Float64Array:
    """Bins hold a whole number of the steps that the values are rounded to."""
    width = (high - low) / min(max(2.2 * math.sqrt(len(values)), 10), most)
    gaps = np.diff(values)
    step = gaps.min(where=gaps > 1e-4 * width, initial=math.inf)
    if step < 1.4 * width:
        width = step * round(width / step)
    edge = values[len(values) // 2] - min(step, width) / 2
    steps = np.arange(math.floor((low - edge) / width), math.ceil((high - edge) / width) + 1)
    return np.asarray(edge + width * steps, np.float64)


def _draw_bars(ax: Axes, scene: Scene, a: int, edges: Float64Array) -> float:
    """Stack the components' histograms as a density, and return the tallest stack."""
    seen = ~np.isnan(scene.rows[:, a])
    heights = scene.row_weights / (scene.row_weights[seen].sum() * (edges[1] - edges[0]))
    stacked = np.zeros(len(edges) - 1)
    for c, colour in enumerate(_COLOURS[: len(scene.weights)]):
        own = seen & (scene.labels % len(_COLOURS) == c)
        top = stacked + np.histogram(scene.rows[own, a], edges, weights=heights[own])[0]
        ax.stairs(top, edges, baseline=stacked, fill=True, color=colour, alpha=0.4, linewidth=0)
        stacked = top
    return float(stacked.max())


def _draw_column(ax: Axes, scene: Scene, a: int, limits: tuple[float, float]) -> None:
    alone, values = len(scene.names) == 1, _observed(scene, a)
    tallest = math.inf
    if len(values):
        tallest = _draw_bars(ax, scene, a, _bin_edges(values, *limits, 60 if alone else 32))
    means, deviations = scene.means[:, a, None], np.sqrt(scene.covariances[:, a, a, None])

    def densities(x: Float64Array) -> Float64Array:
        with np.errstate(under="ignore"):
            bells = np.exp(-(((x - means) / deviations) ** 2) / 2) / math.sqrt(2 * math.pi)
            return np.asarray(scene.weights[:, None] * bells / deviations, np.float64)

    x = np.linspace(*limits, 300)
    if len(scene.weights) <= 64:
        own = means + deviations * np.linspace(-4, 4, 49)  # so that a narrow one keeps its shape
        for j, curve in enumerate(densities(own)):
            ax.plot(own[j], curve, color=_colour(j), linewidth=1.1)
        x = np.union1d(x, own.clip(*limits))
    total = densities(x).sum(axis=0)
    ax.plot(x, total, color=_INK, linewidth=1.3 if alone else 0.9)
    top = max(tallest, min(total.max(), 2 * tallest)) if 0 < tallest < math.inf else total.max()
    ax.set(xlim=limits, ylim=(0, 1.04 * top))


def _draw_pair(ax: Axes, scene: Scene, a: int, b: int) -> None:
    points, few = scene.rows[: scene.n_points], len(scene.weights) <= 2 * len(_COLOURS)
    width = 400 if len(scene.names) == 2 else 520 / len(scene.names)
    size = np.clip(width / math.sqrt(max(len(points), 1)) / 3, 1.6, 4.2)
    colours = [_colour(label) for label in scene.labels[: scene.n_points]]
    ax.scatter(points[:, a], points[:, b], s=size**2, c=colours, alpha=0.55, linewidths=0)
    turn = np.linspace(0, 2 * math.pi, 121)
    for j, (mean, covariance) in enumerate(zip(scene.means, scene.covariances, strict=True)):
        across, up = np.sqrt(covariance[[a, b], [a, b]])
        lag = math.acos(np.clip(covariance[a, b] / across / up, -1, 1))
        x, y = _RADIUS * across * np.cos(turn), _RADIUS * up * np.cos(turn - lag)
        ax.plot(mean[a] + x, mean[b] + y, color=_colour(j), linewidth=1.3 if few else 0.5)
        if few:
            ax.plot(mean[a], mean[b], "o", color=_colour(j), markeredgecolor=_INK, markersize=5)


def _draw_grid(figure: Figure, scene: Scene, limits: list[tuple[float, float]]) -> None:
    m = len(scene.names)
    for b in range(m):
        for a in range(b + 1):
            ax = figure.add_subplot(m, m, b * m + a + 1)
            if a < b:
                _draw_pair(ax, scene, a, b)
                ax.set(xlim=limits[a], ylim=limits[b])
            else:
                _draw_column(ax, scene, a, limits[a])
            y_label = None if a else scene.names[b] if b else "density"
            _dress(ax, scene.names[a] if b == m - 1 else None, y_label)
            ax.locator_params(nbins=4)
            ax.tick_params(labelbottom=b == m - 1, labelleft=a == 0 < b)
            ax.xaxis.offsetText.set_visible(b == m - 1)
            ax.yaxis.offsetText.set_visible(a == 0 < b)


def _caption(scene: Scene, limits: list[tuple[float, float]]) -> str:
    alone = len(scene.names) == 1
    rows, (low, high) = scene.rows if alone else scene.rows[: scene.n_points], np.transpose(limits)
    outside = ((rows < low) | (rows > high)).any(axis=1).sum()
    drawn = f"A sample of {len(rows)} of " * (len(rows) < scene.n_rows) + f"{scene.n_rows} rows"
    drawn += f" ({outside} off the scale)" * int(outside > 0) + ", by likeliest component. "
    if alone:
        return drawn * (scene.n_rows > 0) + "The black line is the mixture's density."
    return drawn * (scene.n_rows > 0) + "Each ellipse holds 95% of its component."


def draw_mixture(scene: Scene, ax: Axes | None) -> Figure:
    m, k = len(scene.names), len(scene.weights)
    limits = [_limits(scene, a) for a in range(m)]
    entries = [
        Line2D([], [], marker="o", linestyle="", color=colour, label=f"{j}: {weight:.1%}")
        for j, (colour, weight) in enumerate(zip(_COLOURS, scene.weights, strict=False))
    ]
    if k > len(entries):
        entries.append(Line2D([], [], linestyle="", label=f"and {k - len(entries)} more"))
    legend: dict[str, Any] = {"handles": entries, "title": "component: weight", "frameon": False}
    side = max(8, 1.6 * m)
    figure = _figure_of(ax) if ax else _new_figure(side, 0.9 * side if m > 2 else 3.2 + 1.2 * m)
    if ax:
        ax.legend(**legend)
    else:
        figure.suptitle(scene.title, x=0.01, ha="left")
        figure.supxlabel(_caption(scene, limits), x=0.01, ha="left", fontsize="small")
    if m > 2:
        _draw_grid(figure, scene, limits)
        figure.legend(**legend, loc="upper right", bbox_to_anchor=(0.99, 0.96))
        return figure
    if not ax:
        ax = figure.add_subplot()
        ax.legend(**legend, loc="upper left", bbox_to_anchor=(1, 1))
    if m == 1:
        _draw_column(ax, scene, 0, limits[0])
    else:
        _draw_pair(ax, scene, 0, 1)
        ax.set(xlim=limits[0], ylim=limits[1])
    _dress(ax, scene.names[0], scene.names[1] if m == 2 else "density")
    return figure


def _draw_criteria(ax: Axes, selection: Selection, limits: tuple[float, float]) -> None:
    counts, types = selection._shape()
    for name in types:
        rows = [selection._rows[k, name] for k in counts]
        values = np.array([row[selection.criterion] for row in rows])
        flawed = np.array([row["flaw"] is not None for row in rows])
        colour = _colour(list(_MARKERS).index(name))
        style: dict[str, Any] = {"color": colour, "marker": _MARKERS[name], "markersize": 5.5}
        ax.plot(counts, np.where(flawed, math.nan, values), label=name, linewidth=1.3, **style)
        ax.plot(np.compress(flawed, counts), values[flawed], ls="", mfc="white", **style)
    chosen = selection._chosen
    ax.plot(chosen["n_components"], chosen[selection.criterion], ls="", label="chosen", **_RING)
    if collapsed := [r[selection.criterion] for r in selection._rows.values() if r["collapsed"]]:
        hidden = sum(not limits[0] <= value <= limits[1] for value in collapsed)
        label = "collapsed" + f" ({hidden} off the scale)" * (hidden > 0)
        ax.plot([], [], "o", color=_INK, mfc="white", label=label)
    ax.set(xlim=(counts[0] - 0.45, counts[-1] + 0.45), ylim=limits)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    _dress(ax, "number of components", f"{selection.criterion.upper()} (lower is better)")


def draw_selection(selection: Selection, ax: Axes | None) -> Figure:
    """If the worst fits are so far behind that the best ones merge, those get a second panel."""
    values = [row[selection.criterion] for row in selection._rows.values() if not row["flaw"]]

    def limits_of(best: list[float]) -> tuple[float, float]:
        margin = max(0.06 * (best[-1] - best[0]), 0.5)
        return best[0] - margin, best[-1] + margin

    whole, close = limits_of(values), limits_of(values[:_CLOSE_RIVALS])
    if ax:
        _draw_criteria(ax, selection, whole)
        ax.legend(frameon=False)
        return _figure_of(ax)
    both = close[1] - close[0] < 0.2 * (whole[1] - whole[0])
    figure = _new_figure(9.5 if both else 7.5, 4.6)
    figure.suptitle(selection._heading(), x=0.01, ha="left")
    _draw_criteria(first := figure.add_subplot(1, 1 + both, 1), selection, whole)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    if both:
        _draw_criteria(second := figure.add_subplot(1, 2, 2), selection, close)
        second.set_ylabel("")
        first.set_title("all fits", loc="left", fontsize="medium")
        second.set_title("close to the best", loc="left", fontsize="medium")
    return figure
