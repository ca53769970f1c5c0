"""Pictures through matplotlib, and their common style. They match the command's."""

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pictures need matplotlib: pip install 'bellmix[plot]'") from error

# Okabe and Ito's palette, with a darker yellow, then eight more.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#b5a800", "#444444", "#7b3294", "#8c510a", "#a50f15", "#7fbc41"),
    *("#e7298a", "#00565e", "#9e9ac8", "#999999"),
)
INK = "#222222"


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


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
    ax.set_xlabel(x_label or "", parse_math=False)
    ax.set_ylabel(y_label or "", parse_math=False)
