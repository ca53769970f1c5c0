"""The picture of a mixture: histograms and ellipses over its rows."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bellmix._input.arrays import Float64Array
from bellmix._plot import COLOURS, INK, colour_of, figure_of, new_figure, style_axes
from bellmix._plot.scene import Scene

_RADIUS = math.sqrt(-2 * math.log(0.05))  # 95% of a Gaussian in two columns lies within it


def _observed(scene: Scene, a: int) -> Float64Array:
    values: Float64Array = scene.rows[~np.isnan(scene.rows[:, a]), a]
    return np.sort(values)


def _limits(scene: Scene, a: int) -> tuple[float, float]:
    """An axis for the components and the rows, less those over 2 (q99 - q01) from [q01, q99]."""
    values = _observed(scene, a)
    if len(values):
        first, last = values[len(values) // 100], values[-1 - len(values) // 100]
        allowance = 2 * (last - first) or math.inf
        values = values[(values >= first - allowance) & (values <= last + allowance)]
    least = min(0.02, 0.5 / len(scene.weights)) if scene.n_rows else 0
    visible = scene.weights >= least * scene.weights.sum()
    spans = (2.5 if scene.n_rows else 3.2) * np.sqrt(scene.covariances[visible, a, a])
    ends = np.concatenate(
        [values, scene.means[visible, a] - spans, scene.means[visible, a] + spans]
    )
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
    for c, colour in enumerate(COLOURS[: len(scene.weights)]):
        own = seen & (scene.labels % len(COLOURS) == c)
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
            ax.plot(own[j], curve, color=colour_of(j), linewidth=1.1)
        x = np.union1d(x, own.clip(*limits))
    total = densities(x).sum(axis=0)
    ax.plot(x, total, color=INK, linewidth=1.3 if alone else 0.9)
    top = max(tallest, min(total.max(), 2 * tallest)) if 0 < tallest < math.inf else total.max()
    ax.set(xlim=limits, ylim=(0, 1.04 * top))


def _draw_pair(ax: Axes, scene: Scene, a: int, b: int) -> None:
    points, few = scene.rows[: scene.n_points], len(scene.weights) <= 2 * len(COLOURS)
    width = 400 if len(scene.names) == 2 else 520 / len(scene.names)
    size = np.clip(width / math.sqrt(max(len(points), 1)) / 3, 1.6, 4.2)
    colours = [colour_of(label) for label in scene.labels[: scene.n_points]]
    ax.scatter(points[:, a], points[:, b], s=size**2, c=colours, alpha=0.55, linewidths=0)
    turn = np.linspace(0, 2 * math.pi, 121)
    for j, (mean, covariance) in enumerate(zip(scene.means, scene.covariances, strict=True)):
        across, up = np.sqrt(covariance[[a, b], [a, b]])
        lag = math.acos(np.clip(covariance[a, b] / across / up, -1, 1))
        x, y = _RADIUS * across * np.cos(turn), _RADIUS * up * np.cos(turn - lag)
        ax.plot(mean[a] + x, mean[b] + y, color=colour_of(j), linewidth=1.3 if few else 0.5)
        if few:
            ax.plot(mean[a], mean[b], "o", color=colour_of(j), markeredgecolor=INK, markersize=5)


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
            style_axes(ax, scene.names[a] if b == m - 1 else None, y_label)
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
        for j, (colour, weight) in enumerate(zip(COLOURS, scene.weights, strict=False))
    ]
    if k > len(entries):
        entries.append(Line2D([], [], linestyle="", label=f"and {k - len(entries)} more"))
    legend: dict[str, Any] = {"handles": entries, "title": "component: weight", "frameon": False}
    side = max(8, 1.6 * m)
    figure = figure_of(ax) if ax else new_figure(side, 0.9 * side if m > 2 else 3.2 + 1.2 * m)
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
    style_axes(ax, scene.names[0], scene.names[1] if m == 2 else "density")
    return figure
