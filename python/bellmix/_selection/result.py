"""The result of `select`, and its views."""

from __future__ import annotations

import html
import math
from typing import TYPE_CHECKING, TypedDict

from bellmix._capi.forms import COVARIANCE_TYPES, FORMS, describe
from bellmix._estimators.gaussian import GaussianMixture
from bellmix.typing import CovarianceType, Criterion

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Candidate(TypedDict):
    """The best fit found for one number of components and covariance type."""

    n_components: int
    covariance_type: CovarianceType
    bic: float
    aic: float
    icl: float
    log_likelihood: float
    n_parameters: int
    n_iter: int
    converged: bool
    n_dropped: int
    collapsed: bool
    flaw: str | None


_ACROSS = 5  # forms that fit in 80 columns
_COLLAPSED = "collapsed on repeated values or too few rows, so never chosen"


class Selection:
    """What `bellmix.select` found. It prints as a grid of the criterion.

    Attributes
    ----------
    best : GaussianMixture
        The chosen model, fitted.
    table : list of dict
        Every fit, best first, with those that have a flaw last. `pandas.DataFrame(table)` takes
        it. The keys are n_components, covariance_type, bic, aic, icl, log_likelihood,
        n_parameters, n_iter, converged, n_dropped (starts that collapsed on repeated values),
        collapsed (true if no start gave a sound fit), and flaw: why it may not be chosen, or None.
    criterion : {"bic", "aic", "icl"}
        What the table is ranked by.
    """

    def __init__(
        self,
        criterion: Criterion,
        table: list[Candidate],
        mixtures: list[GaussianMixture | None],
    ) -> None:
        self.criterion = criterion
        self.table = table
        self._rows: dict[tuple[int, str], Candidate] = {
            (row["n_components"], row["covariance_type"]): row for row in table
        }
        self._mixtures = dict(zip(self._rows, mixtures, strict=True))
        self._chosen = table[0]
        self.best = self.model(table[0]["n_components"], table[0]["covariance_type"])

    def model(self, n_components: int, covariance_type: CovarianceType) -> GaussianMixture:
        """Return the fit behind any row of the table."""
        name = COVARIANCE_TYPES[FORMS[covariance_type]] if covariance_type in FORMS else ""
        mixture = self._mixtures.get((n_components, name))
        if mixture is None:
            raise ValueError(f"no fit has {n_components!r} {covariance_type!r} components")
        return mixture

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the criterion against the number of components, and return matplotlib's figure."""
        from bellmix._plot.criteria import draw_selection  # not sooner: matplotlib is optional

        return draw_selection(self, ax)

    def _shape(self) -> tuple[list[int], list[str]]:
        """The numbers of components, and the types from the fewest parameters to the most."""
        types = [name for name in COVARIANCE_TYPES if any(name == key[1] for key in self._rows)]
        types.sort(key=lambda name: describe(name, k=3, d=100).n_parameters)
        return sorted({k for k, _ in self._rows}), types

    def _heading(self) -> str:
        k, name = self._chosen["n_components"], self._chosen["covariance_type"]
        return f"{self.criterion.upper()} chooses {k} component{'s' * (k > 1)}, {name} covariance"

    def _number(self, row: Candidate) -> str:
        return "-" if math.isnan(row[self.criterion]) else f"{row[self.criterion]:.2f}"

    def _key(self, chosen: str, collapsed: str) -> str:
        key = f"Lower is better. {chosen} chosen"
        if any(row["collapsed"] for row in self._rows.values()):
            return f"{key}; {collapsed} {_COLLAPSED}"
        if dropped := sum(row["n_dropped"] for row in self._rows.values()):
            return f"{key}. Starts dropped for collapsing on repeated values: {dropped}"
        return key

    def __repr__(self) -> str:
        def cell(row: Candidate) -> str:
            mark = "*" if row is self._chosen else "!" if row["collapsed"] else " "
            return self._number(row) + mark

        counts, types = self._shape()
        grid = []
        for first in range(0, len(types), _ACROSS):
            some = types[first : first + _ACROSS]
            lines = [["k", *(f"{name} " for name in some)]]
            lines += [[str(k), *(cell(self._rows[k, name]) for name in some)] for k in counts]
            widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
            grid += [""] * (first > 0)
            grid += ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
        return "\n".join([self._heading(), *grid, self._key("*", "!")])

    def _repr_html_(self) -> str:
        def cell(row: Candidate) -> str:
            if row["flaw"]:
                return f'<td title="{html.escape(row["flaw"])}"><s>{self._number(row)}</s></td>'
            behind = row[self.criterion] - self._chosen[self.criterion]
            shade = f"background: rgba(0, 114, 178, {0.35 / (1 + behind / 10):.3f})"
            number = f"<b>{self._number(row)}</b>" if row is self._chosen else self._number(row)
            return f'<td style="{shade}" title="{behind:+.2f}">{number}</td>'

        counts, types = self._shape()
        head = "".join(f"<th>{name}</th>" for name in ["k", *types])
        body = "".join(
            f"<tr><th>{k}</th>{''.join(cell(self._rows[k, name]) for name in types)}</tr>"
            for k in counts
        )
        key = self._key("<b>Bold</b>:", "<s>struck out</s>:")
        return (
            f'<div><p><b>{self._heading()}</b></p><table style="text-align: right">'
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
            f"<p><small>{key}</small></p></div>"
        )
