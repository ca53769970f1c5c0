"""The picture of a `Selection`: its criterion against the number of components."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bellmix._capi.forms import COVARIANCE_TYPES
from bellmix._plot import INK, colour_of, figure_of, new_figure, style_axes

_MARKERS = "os^D"
_RING: dict[str, Any] = {"marker": "o", "markersize": 13, "color": INK, "fillstyle": "none"}
_CLOSE_RIVALS = 8


def _draw_criteria(ax: Axes, selection: Any, limits: tuple[float, float]) -> None:
    counts, types = selection._shape()
    for name in types:
        rows = [selection._rows[k, name] for k in counts]
        values = np.array([row[selection.criterion] for row in rows])
        flawed = np.array([row["flaw"] is not None for row in rows])
        form = COVARIANCE_TYPES.index(name)
        marker = _MARKERS[form % len(_MARKERS)]
        style: dict[str, Any] = {"color": colour_of(form), "marker": marker, "markersize": 5.5}
        ax.plot(counts, np.where(flawed, math.nan, values), label=name, linewidth=1.3, **style)
        ax.plot(np.compress(flawed, counts), values[flawed], ls="", mfc="white", **style)
    chosen = selection._chosen
    ax.plot(chosen["n_components"], chosen[selection.criterion], ls="", label="chosen", **_RING)
    if collapsed := [r[selection.criterion] for r in selection._rows.values() if r["collapsed"]]:
        hidden = sum(not limits[0] <= value <= limits[1] for value in collapsed)
        label = "collapsed" + f" ({hidden} off the scale)" * (hidden > 0)
        ax.plot([], [], "o", color=INK, mfc="white", label=label)
    ax.set(xlim=(counts[0] - 0.45, counts[-1] + 0.45), ylim=limits)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    style_axes(ax, "number of components", f"{selection.criterion.upper()} (lower is better)")


def draw_selection(selection: Any, ax: Axes | None) -> Figure:
    """If the worst fits are so far behind that the best ones merge, those get a second panel."""
    values = [row[selection.criterion] for row in selection._rows.values() if not row["flaw"]]

    def limits_of(best: list[float]) -> tuple[float, float]:
        margin = max(0.06 * (best[-1] - best[0]), 0.5)
        return best[0] - margin, best[-1] + margin

    whole, close = limits_of(values), limits_of(values[:_CLOSE_RIVALS])
    if ax:
        _draw_criteria(ax, selection, whole)
        ax.legend(frameon=False, ncols=1 + len(selection._shape()[1]) // 6)
        return figure_of(ax)
    both = close[1] - close[0] < 0.2 * (whole[1] - whole[0])
    figure = new_figure(9.5 if both else 7.5, 4.6)
    figure.suptitle(selection._heading(), x=0.01, ha="left")
    _draw_criteria(first := figure.add_subplot(1, 1 + both, 1), selection, whole)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    if both:
        _draw_criteria(second := figure.add_subplot(1, 2, 2), selection, close)
        second.set_ylabel("")
        first.set_title("all fits", loc="left", fontsize="medium")
        second.set_title("close to the best", loc="left", fontsize="medium")
    return figure
