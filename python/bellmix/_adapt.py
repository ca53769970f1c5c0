"""MAP adaptation."""

from __future__ import annotations

from collections.abc import Collection
from ctypes import POINTER, c_double, c_size_t, c_uint
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from bellmix import _capi
from bellmix._arguments import check_amount, check_choices
from bellmix._capi import PARAMETER_NAMES, STATUS, Compute, Handle, declare, lib
from bellmix._inference import InferringMixture
from bellmix._model import Model

if TYPE_CHECKING:
    from bellmix._gaussian_mixture import GaussianMixture


class AdaptOptions(_capi.Sized):
    _fields_ = (
        ("size", c_size_t),
        ("update", c_uint),
        ("tau_weights", c_double),
        ("tau_means", c_double),
        ("tau_covariances", c_double),
    )


_ARGUMENTS = POINTER(_capi.Rows), POINTER(AdaptOptions), POINTER(Compute), POINTER(Handle)
declare(lib, {"bmx_adapt": (STATUS, Handle, *_ARGUMENTS)})


class AdaptingMixture(InferringMixture):
    """A mixture that can serve as a background model."""

    def adapt(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        update: str | Collection[str] = ("weights", "means"),
        tau_weights: float = 10,
        tau_means: float = 10,
        tau_covariances: float = 50,
    ) -> GaussianMixture:
        """Return a new mixture: this one moved towards X by a MAP step, with Kaldi's formulas.

        `update` names those of "weights", "means" and "covariances" that move. Each tau is the
        number of rows that the present parameters count for.
        """
        options = AdaptOptions(
            update=check_choices(update, "update", PARAMETER_NAMES),
            tau_weights=check_amount(tau_weights, "tau_weights"),
            tau_means=check_amount(tau_means, "tau_means"),
            tau_covariances=check_amount(tau_covariances, "tau_covariances"),
        )
        _, rows = self._prepare(X, sample_weight)
        model, handle = self._model(), Handle()
        with self._computation(rows) as compute:
            lib.bmx_adapt(model.handle, rows.struct, options, compute, handle)
        return self._derived(Model(handle))
