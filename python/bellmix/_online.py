"""One step of online EM."""

import math
from ctypes import POINTER, c_double, c_size_t

from bellmix import _capi
from bellmix._arrays import Rows
from bellmix._capi import STATUS, Compute, FitOptions, Handle, declare, lib
from bellmix._fit import Report
from bellmix._model import Model


class Online(_capi.Sized):
    _fields_ = (
        ("size", c_size_t),
        ("learning_decay", c_double),
        ("n_steps", c_size_t),
        ("total_weight", c_double),
        ("lower_bound", c_double),
    )


_BATCH = (POINTER(_capi.Rows), POINTER(FitOptions), POINTER(Compute))
declare(lib, {"bmx_partial_fit": (STATUS, Handle, *_BATCH, POINTER(Online), POINTER(Handle))})


def run_step(
    model: Model,
    rows: Rows,
    options: FitOptions,
    compute: Compute,
    learning_decay: float,
    seen: tuple[int, float],
) -> tuple[Model, Report]:
    """`seen` is the number of batches so far, and their total weight."""
    online = Online(learning_decay=learning_decay, n_steps=seen[0], total_weight=seen[1])
    online.lower_bound = -math.inf  # stays so for a batch of no weight
    handle = Handle()
    lib.bmx_partial_fit(model.handle, rows.struct, options, compute, online, handle)
    bound = online.lower_bound
    return Model(handle), Report(False, bound, [bound], [], online.n_steps, online.total_weight)
