"""The picture of a mixture: its rows' points under the library's shapes."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from bellmix._plot import INK, colour_of, figure_of, new_figure, printable, style_axes
from bellmix._plot.scene import Scene, Shape

_FEW_COMPONENTS, _MANY_COMPONENTS = 6, 64
_LEGEND_LINES, _LEGEND_COLUMNS, _LEGEND_INCHES = 17, 3, 1.3
_TURN = np.linspace(0, 2 * math.pi, 121)


def _draw_mean(ax: Axes, scene: Scene, mean: Shape, colour: str) -> None:
    """A large panel numbers the means, unless a few colours tell them apart."""
    if len(scene.shown) != 2 or (
        not scene.class_column and scene.model.n_components <= _FEW_COMPONENTS
    ):
        ax.plot(mean.x, mean.y, "o", color=colour, markeredgecolor=INK, markersize=5)
        return
    ax.plot(mean.x, mean.y, "o", color=colour, markerfacecolor="white", markersize=11)
    place: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    ax.text(mean.x[0], mean.y[0], str(mean.number), size=7, clip_on=True, **place)


def _draw_shapes(ax: Axes, scene: Scene, shapes: list[Shape]) -> None:
    width = 0.5 if scene.model.n_components > _MANY_COMPONENTS else 1.2
    ink = 1.3 if len(scene.shown) <= 2 else 0.9
    below: Any = 0
    for shape in shapes:
        kind, number, x, y = shape
        # Where the colours stand for classes, the components have none.
        colour = "#555555" if scene.class_column and kind != "bars" else colour_of(number)
        if kind == "bars":
            ax.stairs(y[:-1], x, baseline=below, fill=True, color=colour, alpha=0.45, linewidth=0)
            below = y[:-1]
        elif kind == "curve":
            ax.plot(x, y, color=colour, linewidth=0.6 if scene.class_column else width)
        elif kind == "ellipse":
            turn = np.array([np.ones_like(_TURN), np.cos(_TURN), np.sin(_TURN)])
            ax.plot(x @ turn, y @ turn, color=colour, linewidth=width)
        elif kind == "mean":
            _draw_mean(ax, scene, shape, colour)
        else:
            ax.plot(x, y, color=INK, linewidth=ink * (1 - number / 160))


def _draw_panel(ax: Axes, scene: Scene, a: int, b: int) -> None:
    """Shown column b against a."""
    if a != b:
        points = scene.rows[: scene.n_points]
        width = 400 if len(scene.shown) == 2 else 520 / len(scene.shown)
        size = np.clip(width / math.sqrt(max(len(points), 1)) / 3, 1.6, 4.2)
        colours = [colour_of(group) for group in scene.groups[: scene.n_points]]
        ax.scatter(points[:, a], points[:, b], s=size**2, c=colours, alpha=0.6, linewidths=0)
    shapes, top = scene.draw(a, b)
    _draw_shapes(ax, scene, shapes)
    ax.set(xlim=scene.limits[a], ylim=(0, top) if a == b else scene.limits[b])


def _draw_grid(figure: Figure, scene: Scene) -> None:
    m = len(scene.names)
    for b in range(m):
        for a in range(b + 1):
            ax = figure.add_subplot(m, m, b * m + a + 1)
            _draw_panel(ax, scene, a, b)
            y_label = None if a else scene.names[b] if b else "density"
            style_axes(ax, scene.names[a] if b == m - 1 else None, y_label)
            ax.locator_params(nbins=4)
            ax.tick_params(labelbottom=b == m - 1, labelleft=a == 0 < b)
            ax.xaxis.offsetText.set_visible(b == m - 1)
            ax.yaxis.offsetText.set_visible(a == 0 < b)


def _caption(scene: Scene) -> str:
    alone = len(scene.names) == 1
    rows, (low, high) = scene.rows if alone else scene.rows[: scene.n_points], scene.limits.T
    outside = ((rows < low) | (rows > high)).any(axis=1).sum()
    drawn = f"A sample of {len(rows)} of " * (len(rows) < scene.n_rows) + f"{scene.n_rows} rows"
    drawn += f" ({outside} off the scale)" * int(outside > 0)
    drawn += ". " if scene.class_column else ", by likeliest component. "
    lines = "Each ellipse holds 95% of its component."
    if alone:
        lines = "The black line is the mixture's density."
    elif scene.contours:
        lines = "Contours hold 25, 50, 75 and 95% of the components."
    return drawn * (scene.n_rows > 0) + lines


def _legend_entries(scene: Scene) -> list[tuple[str, str]]:
    """Each has a colour and a text."""
    weights = (f"{j}: {weight:.1%}" for j, weight in enumerate(scene.model.weights()))
    texts = scene.classes if scene.class_column else weights
    entries = [(colour_of(group), printable(text, 40)) for group, text in enumerate(texts)]
    if scene.class_column and (scene.groups < 0).any():
        entries.append((colour_of(-1), "unknown"))
    if not scene.class_column and scene.noise_weight:
        entries.append((colour_of(-1), f"noise: {scene.noise_weight:.1%}"))
    if len(entries) > (room := _LEGEND_LINES * _LEGEND_COLUMNS):
        entries[room - 1 :] = [("none", f"and {len(entries) - room + 1} more")]
    return entries


def _add_legend(owner: Axes | Figure, scene: Scene, **place: Any) -> None:
    colours, texts = zip(*_legend_entries(scene), strict=True)
    legend: Legend = owner.legend(
        [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours],
        ["x"] * len(texts),  # matplotlib would drop a class that starts with an underscore
        title=printable(scene.class_column or "component: weight", 24),
        ncols=math.ceil(len(texts) / _LEGEND_LINES),
        frameon=False,
        columnspacing=0.5,
        handletextpad=0.2,
        labelspacing=0.3,
        **place,
    )
    legend.get_title().set_parse_math(False)
    for label, text in zip(legend.get_texts(), texts, strict=True):
        label.set(text=text, parse_math=False)


def draw_mixture(scene: Scene, ax: Axes | None) -> Figure:
    m, k = len(scene.names), scene.model.n_components
    if ax:
        figure = figure_of(ax)
        _add_legend(ax, scene)
    else:
        side = max(8, 1.6 * m)
        texts = [text for _, text in _legend_entries(scene)]
        inches = math.ceil(len(texts) / _LEGEND_LINES) * (0.4 + 0.075 * max(map(len, texts)))
        wider = max(inches - _LEGEND_INCHES, 0)
        figure = new_figure(side + wider, 0.9 * side if m > 2 else 3.4 + 1.1 * m)
        parts = f"{k} component{'s' * (k > 1)}" + " and noise" * (scene.noise_weight > 0)
        figure.suptitle(f"{parts}, {scene.model.covariance_type} covariance", x=0.01, ha="left")
        figure.supxlabel(_caption(scene), x=0.01, ha="left", fontsize="small")
        if m > 2:
            engine: Any = figure.get_layout_engine()
            engine.set(rect=(0, 0, side / (side + wider), 1))
            _draw_grid(figure, scene)
            _add_legend(figure, scene, loc="upper right", bbox_to_anchor=(0.99, 0.96))
            return figure
        ax = figure.add_subplot()
        _add_legend(ax, scene, loc="upper left", bbox_to_anchor=(1, 1))
    _draw_panel(ax, scene, 0, m - 1)
    style_axes(ax, scene.names[0], scene.names[1] if m == 2 else "density")
    return figure
