"""The multivariate Student's t, which torch.distributions lacks."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import torch
from torch.distributions import Chi2, Distribution, constraints


class MultivariateStudentT(Distribution):  # type: ignore[misc]
    """loc + L z sqrt(df / c), for a standard normal z and a chi-squared c of df degrees.

    `scale` is L: lower triangular if `triangular`, and otherwise its diagonal alone. `df` has the
    batch's shape, and `loc` that and the columns.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {
        "df": constraints.positive,
        "loc": constraints.real_vector,
    }
    support = constraints.real_vector
    has_rsample = True

    def __init__(self, df: Any, loc: Any, scale: Any, triangular: bool) -> None:
        self.df, self.loc, self.scale, self.triangular = df, loc, scale, triangular
        super().__init__(df.shape, loc.shape[-1:])

    def expand(self, batch_shape: Any, _instance: Any = None) -> MultivariateStudentT:
        loc = self.loc.expand(*batch_shape, -1)
        return MultivariateStudentT(self.df.expand(batch_shape), loc, self.scale, self.triangular)

    @property
    def mean(self) -> Any:
        return self.loc.masked_fill(self.df[..., None] <= 1, math.nan)

    @property
    def variance(self) -> Any:
        df, squares = self.df[..., None], self.scale.square()
        finite = (squares.sum(-1) if self.triangular else squares) * df / (df - 2)
        return finite.masked_fill(df <= 2, math.inf).masked_fill(df <= 1, math.nan)

    def rsample(self, sample_shape: Any = ()) -> Any:
        z = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        e = torch.einsum("...ab,...b->...a", self.scale, z) if self.triangular else self.scale * z
        return self.loc + e * (self.df / Chi2(self.df).rsample(sample_shape)).sqrt()[..., None]

    def log_prob(self, value: Any) -> Any:
        if self._validate_args:
            self._validate_sample(value)
        e, df, d = value - self.loc, self.df, self.loc.shape[-1]
        if self.triangular:
            # Solving for each row would copy the matrices once for each.
            identity = torch.eye(d, dtype=self.scale.dtype, device=self.scale.device)
            inverse = torch.linalg.solve_triangular(self.scale, identity, upper=False)
            z = torch.einsum("...ab,...b->...a", inverse.to(e.dtype), e)
            diagonal = self.scale.diagonal(dim1=-2, dim2=-1)
        else:
            z, diagonal = e / self.scale, self.scale
        log_norm = _log_gamma_ratio(df / 2, d / 2) - d / 2 * (math.pi * df).log()
        tail = (df + d) / 2 * (z.square().sum(-1) / df).log1p()
        return log_norm - diagonal.log().sum(-1) - tail


def _log_gamma_ratio(a: Any, b: float) -> Any:
    """log(gamma(a + b) / gamma(a)). For a large a, the difference cancels; Stirling's does not."""
    x = a.double()
    stirling = (x + b - 0.5) * (b / x).log1p() + b * (x.log() - 1) - b / (12 * x * (x + b))
    return torch.where(x < 1e3, (x + b).lgamma() - x.lgamma(), stirling).to(a.dtype)
