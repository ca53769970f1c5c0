"""Pictures through matplotlib, and their common style. They match the command's."""

from ctypes import c_uint32
from functools import cache

from bellmix._capi import lib
from bellmix._capi.display import COLOURS

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pictures need matplotlib: pip install 'bellmix[plot]'") from error

INK = "#222222"


@cache
def _colours() -> list[str]:
    lib.bmx_colours(COLOURS, colours := (c_uint32 * COLOURS)())
    return [f"#{colour:06x}" for colour in colours]


def colour_of(index: int) -> str:
    """Grey for a row of no group."""
    return _colours()[index % COLOURS] if index >= 0 else "#999999"


def printable(text: str, most: int = 60) -> str:
    """Users' text with no control characters, which would spoil an SVG file, and cut short."""
    text = "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def new_figure(width: float, height: float) -> Figure:
    from matplotlib import pyplot  # not sooner: given axes, a caller may be avoiding it

    return pyplot.figure(figsize=(width, height), layout="constrained")


def figure_of(ax: Axes) -> Figure:
    figure = ax.figure.figure
    while not isinstance(figure, Figure):
        figure = figure.figure
    return figure


def style_axes(ax: Axes, x_label: str | None, y_label: str | None) -> None:
    ax.grid(color="#e9e9e9")
    ax.set_axisbelow(True)
    ax.spines[:].set_color("#999999")
    ax.tick_params(length=0, labelsize="small")
    ax.set_xlabel(printable(x_label or ""), parse_math=False)
    ax.set_ylabel(printable(y_label or ""), parse_math=False)
