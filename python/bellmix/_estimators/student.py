"""The estimator whose components are Student's t."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from bellmix._capi.mixture import DF_AUTO
from bellmix._estimators.gaussian import GaussianMixture, derive
from bellmix._input.arguments import Freeze, RandomState
from bellmix._input.arrays import Float64Array, as_doubles
from bellmix._model.handle import Model
from bellmix.typing import Algorithm, CovarianceType, InitParams, Missing

if TYPE_CHECKING:
    from typing_extensions import Self


class StudentMixture(GaussianMixture):
    """A mixture of Student's t, for clusters with heavy tails. It runs on the CPU.

    It has the other arguments, the attributes and the methods of `GaussianMixture`, but takes no
    missing values or factors. Its `covariances_` are scale matrices: for df > 2, a component's
    covariance is df / (df - 2) times that.

    Parameters
    ----------
    df : float or "auto", default="auto"
        The degrees of freedom of every component. "auto" estimates each one's, from 1 to 1,000.

    Attributes
    ----------
    df_ : float64 array of shape (k,)

    Examples
    --------
    >>> from bellmix import StudentMixture
    >>> model = StudentMixture(df=1).fit([[-2], [-1], [0], [1], [2], [1000]])
    >>> model.means_.round().item()
    0.0
    """

    df: float | Literal["auto"]
    df_: Float64Array

    def __init__(
        self,
        n_components: int = 1,
        df: float | Literal["auto"] = "auto",
        *,
        covariance_type: CovarianceType = "full",
        algorithm: Algorithm = "auto",
        tol: float | Literal["auto"] = "auto",
        reg_covar: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        n_init: int = 1,
        init_params: InitParams = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        labels_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        device: str | None = None,
        n_threads: int | None = None,
        freeze: Freeze = (),
        missing: Missing = "error",
        noise: bool = False,
        learning_decay: float = 0.7,
    ) -> None:
        # Each argument is kept under its own name, and nothing else is done.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    @classmethod
    def from_parameters(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance_type: CovarianceType = "full",
        df: ArrayLike = 4,
        *,
        loadings: ArrayLike | None = None,
    ) -> Self:
        """Make a fitted mixture. `df` is one number, which later fits keep, or one for each."""
        mixture = super().from_parameters(
            weights, means, covariances, covariance_type, loadings=loadings
        )
        given, k = as_doubles(df, "df"), mixture.n_components
        if given.shape not in ((), (1,), (k,)):
            raise ValueError(f"df must be one number or have the shape ({k},), not {given.shape}")
        mixture.df_ = np.full(k, given)
        mixture.df = "auto" if given.ndim else float(given)
        mixture._model()  # which checks them
        return mixture

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        mixture = super()._from_model(model)
        if model.fixed_df:
            mixture.df = float(mixture.df_[0])
        return mixture

    def _derived(self, model: Model) -> GaussianMixture:
        return derive(self, model, StudentMixture)

    def _c_df(self) -> float:
        return DF_AUTO if isinstance(self.df, str) else self.df
