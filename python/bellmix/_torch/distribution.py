"""A model as a distribution of torch.distributions."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.distributions import (
    Categorical,
    Independent,
    LowRankMultivariateNormal,
    MixtureSameFamily,
    MultivariateNormal,
    Normal,
)

from bellmix._capi.forms import component_shape
from bellmix._capi.mixture import Representation
from bellmix._model.handle import Model
from bellmix._torch.student import MultivariateStudentT

_ROUNDING = 1e-11  # of a sum of weights that is meant to be 1


class WeightedMixture(MixtureSameFamily):  # type: ignore[misc]
    """A mixture whose components weigh exp(log_mass) in all, beside any noise.

    The noise has the density noise_weight / volume everywhere, and is drawn from its (2, d) box.
    Samples and moments take the weights in proportion to their sum.
    """

    def __init__(
        self,
        mixture_distribution: Any,
        component_distribution: Any,
        log_mass: float,
        noise_weight: float = 0,
        noise_box: Any = None,
    ) -> None:
        super().__init__(mixture_distribution, component_distribution)
        self.log_mass, self.noise_weight, self.noise_box = log_mass, noise_weight, noise_box

    def expand(self, batch_shape: Any, _instance: Any = None) -> WeightedMixture:
        new = self._get_checked_instance(WeightedMixture, _instance)
        vars(new).update(vars(self))
        super().expand(batch_shape, new)
        return new  # type: ignore[no-any-return]

    def log_prob(self, x: Any) -> Any:
        log_density = super().log_prob(x) + self.log_mass
        if not self.noise_weight:
            return log_density
        low, high = self.noise_box
        return log_density.logaddexp(math.log(self.noise_weight) - (high - low).log().sum())

    def sample(self, sample_shape: Any = ()) -> Any:
        rows = super().sample(sample_shape)
        if not self.noise_weight:
            return rows
        low, high = self.noise_box
        is_noise = torch.rand_like(rows[..., :1]) < self._noise_share()
        return torch.where(is_noise, low + (high - low) * torch.rand_like(rows), rows)

    @property
    def mean(self) -> Any:
        mean = super().mean
        return mean.lerp(self.noise_box.mean(0), self._noise_share()) if self.noise_weight else mean

    @property
    def variance(self) -> Any:
        plain = MixtureSameFamily(self.mixture_distribution, self.component_distribution)
        if not self.noise_weight:
            return plain.variance
        (low, high), share = self.noise_box, self._noise_share()
        between = share * (1 - share) * (plain.mean - (low + high) / 2).square()
        return (1 - share) * plain.variance + share * (high - low).square() / 12 + between

    def _noise_share(self) -> float:
        return self.noise_weight / (self.noise_weight + math.exp(self.log_mass))


def _scales(model: Model) -> tuple[Any, Any]:
    """Each covariance's Cholesky factor or deviations, and their logarithms on the diagonal."""
    factors = torch.from_numpy(model.covariances(Representation.PRECISION_FACTORS))
    if len(component_shape(model.covariance_type, 1)) < 2:
        deviations = 1 / factors.reshape(model.n_components, -1).expand(-1, model.n_columns)
        return deviations, deviations.log()
    identity = torch.eye(model.n_columns, dtype=factors.dtype, device=factors.device)
    lower = torch.linalg.solve_triangular(factors.mT, identity, upper=False)
    return lower, lower.diagonal(dim1=-2, dim2=-1).log()


def to_distribution(model: Model, dtype: Any, device: Any) -> MixtureSameFamily:
    """Copies of the parameters, in that type and on that device."""
    dtype = torch.float64 if dtype is None else dtype
    if dtype not in (torch.float32, torch.float64):
        raise TypeError(f"dtype must be torch.float32 or torch.float64, not {dtype!r}")
    tensor = partial(torch.as_tensor, dtype=dtype, device="cpu" if device is None else device)
    family, means, (scales, log_scales) = model.family(), tensor(model.means()), _scales(model)
    triangular = len(component_shape(model.covariance_type, 1)) == 2
    log_determinants = 2 * log_scales.sum(-1).numpy()
    if "df_" in family:
        components = MultivariateStudentT(tensor(family["df_"]), means, tensor(scales), triangular)
    elif "loadings_" in family:
        loadings = tensor(family["loadings_"]).mT
        components = LowRankMultivariateNormal(means, loadings, tensor(model.covariances()))
        log_determinants = model.log_determinants()
    elif triangular:
        components = MultivariateNormal(means, scale_tril=tensor(scales))
    else:
        components = Independent(Normal(means, tensor(scales)), 1)
    # A Bayesian model scores with expected log determinants. What they add goes into the weights.
    with np.errstate(divide="ignore"):
        logits = np.log(model.weights()) + (log_determinants - model.log_determinants()) / 2
    log_mass = float(np.logaddexp.reduce(logits))
    parts = Categorical(logits=tensor(logits - log_mass)), components
    if "noise_box_" in family:
        noise = family["noise_weight_"], tensor(family["noise_box_"])
        return WeightedMixture(*parts, log_mass, *noise)
    if abs(log_mass) > _ROUNDING:
        return WeightedMixture(*parts, log_mass)
    return MixtureSameFamily(*parts)
