"""The E-step, merging and the M-step, called as a C program would, against one iteration."""

import ctypes

import numpy as np
import pytest

from bellmix import GaussianMixture, _capi
from bellmix._input.arrays import Rows
from bellmix._model.handle import Model
from reference import BOUNDS, assert_same_fit, moved, one_step, random_case


class UpdateOptions(_capi.Sized):
    _fields_ = (("reg_covar", ctypes.c_double), ("freeze", ctypes.c_uint))


def call(name, *arguments):
    pointers = [ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments]
    _capi.check_status(_capi.lib[name](*pointers))


def step_in_batches(mixture, batches):
    """Each batch gets statistics of its own, which are merged into the first's."""
    model, compute = mixture._model(), _capi.Compute(device=mixture.device.encode())
    stats, following = [_capi.Handle() for _ in batches], _capi.Handle()
    for handle, rows in zip(stats, map(Rows, batches), strict=True):
        call("bmx_stats_create", model.handle, ctypes.byref(handle))
        call("bmx_accumulate", model.handle, rows.struct, compute, handle)
    for handle in stats[1:]:
        call("bmx_merge", stats[0], handle)
    options = UpdateOptions(reg_covar=1e-6)
    call("bmx_update", model.handle, stats[0], options, compute, ctypes.byref(following), None)
    for handle in stats:
        _capi.lib["bmx_stats_free"](handle)
    return GaussianMixture._from_model(Model(following))


@pytest.mark.parametrize("shift", [0, 1e4])
def test_any_batch_size_gives_the_whole_update(shift, covariance_type, dtype, device):
    model, X = random_case(0, 10_000, 11, 5, covariance_type)
    model, X = moved(model, 1, shift).set_params(device=device), (X + shift).astype(dtype)
    batched = step_in_batches(model, np.split(X, [1, *range(999, 10_000, 999)]))
    assert_same_fit(batched, one_step(model, X, 1e-6), BOUNDS[dtype].m_step)


def test_chunks_that_each_hold_one_cluster_all_count(covariance_type, dtype, device):
    model, X = random_case(0, 1000, 11, 2, covariance_type, separation=50)
    model, X = model.set_params(device=device), X.astype(dtype)
    batched = step_in_batches(model, [X[::2], X[1::2]])
    assert_same_fit(batched, one_step(model, X, 1e-6), BOUNDS[dtype].m_step)
