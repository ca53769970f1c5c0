"""A model's summary: its numbers and its text."""

import math
from ctypes import c_char_p
from typing import Any

import numpy as np

from bellmix._capi import Compute, display, lib
from bellmix._input.arrays import Float64Array, Rows, address
from bellmix._model.handle import Model, c_names

_TOTALS = ("noise_size", "total_weight", "log_likelihood", "bic", "aic", "icl")
Numbers = dict[str, Any]  # a summary's attributes, which an estimator can keep and pickle


class Summary(str):
    """The text that `summary()` gives, which also has its numbers.

    Attributes
    ----------
    n_parameters : int
        The free ones.
    sizes : float64 array of shape (k,)
        How many rows each component is the likeliest for, counted by their weights.
    noise_size : float
        The same for the noise component.
    total_weight, log_likelihood, bic, aic, icl : float
        Lower criteria are better. What is not known is NaN, here and in `sizes`.
    """

    n_parameters: int
    sizes: Float64Array
    noise_size: float
    total_weight: float
    log_likelihood: float
    bic: float
    aic: float
    icl: float

    def __repr__(self) -> str:
        return str(self)


def no_rows(model: Model, n_parameters: int) -> Numbers:
    sizes = np.full(model.n_components, math.nan)
    return dict.fromkeys(_TOTALS, math.nan) | {"n_parameters": n_parameters, "sizes": sizes}


def summarize(model: Model, n_parameters: int, rows: Rows, compute: Compute) -> Numbers:
    sizes = np.empty(model.n_components)
    found = display.Summary(n_parameters=n_parameters, sizes=address(sizes))
    lib.bmx_summarize(model.handle, rows.struct, compute, found)
    return {name: getattr(found, name) for name in (*_TOTALS, "n_parameters")} | {"sizes": sizes}


def describe(model: Model, numbers: Numbers) -> Summary:
    sizes = np.array(numbers["sizes"], np.float64)
    struct = display.Summary(**numbers | {"sizes": address(sizes)})
    advice = ""
    if math.isnan(struct.total_weight):
        struct.total_weight, advice = 0, "\nFor sizes, BIC and ICL, give the rows: summary(X)"
    names = model.column_names() or [f"column {a}" for a in range(model.n_columns)]
    text = c_char_p()
    try:
        lib.bmx_summary_text(model.handle, struct, c_names(names), text)
        summary = Summary(((text.value or b"").decode() + advice).rstrip())
    finally:
        lib.bmx_summary_text_free(text)
    vars(summary).update(numbers, sizes=sizes)
    return summary
