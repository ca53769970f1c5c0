"""The estimator that fits by variational Bayes."""

from __future__ import annotations

from ctypes import pointer
from typing import TYPE_CHECKING, Literal

import sklearn.mixture
from numpy.typing import ArrayLike

from bellmix._capi.forms import component_shape
from bellmix._capi.mixture import WEIGHT_PRIORS, FitOptions, Prior, Representation
from bellmix._estimators.base import Mixture
from bellmix._estimators.gaussian import GaussianMixture, derive
from bellmix._estimators.scikit_learn import from_sklearn, to_sklearn
from bellmix._input.arguments import RandomState, check_arguments
from bellmix._input.arrays import Rows, address, as_doubles
from bellmix._model.fit import Report
from bellmix._model.handle import Model, Parameters
from bellmix._model.posterior import variational_model
from bellmix._model.summary import Numbers
from bellmix.typing import Algorithm, CovarianceType, InitParams, Missing, WeightPrior

if TYPE_CHECKING:
    from typing_extensions import Self


class BayesianGaussianMixture(Mixture):
    """A mixture fitted by variational Bayes, in place of scikit-learn's class of this name.

    Components that the rows do not need end with almost no weight, so `n_components`, k, is only
    a limit. Arguments and attributes that are not described here are `GaussianMixture`'s.

    As in scikit-learn, scoring and prediction use expected log densities under the posterior.
    `sample`, `save`, `marginal`, `condition`, `regress` and `impute` use the ordinary mixture of
    `weights_`, `means_` and `covariances_`.

    Parameters
    ----------
    tol : float or "auto", default="auto"
        A number stops the fit when an iteration changes the lower bound, which is a total over the
        rows, by less, or by no more than rounding explains.
    weight_concentration_prior_type : {"dirichlet_process", "dirichlet_distribution"}
        The first, the default, breaks a stick and so favours the earlier components.
    weight_concentration_prior : float, default=1 / k
        Less leaves fewer components in use.
    mean_precision_prior : float, default=1
        How many rows `mean_prior` counts for.
    mean_prior : array-like of shape (d,), default=the mean of X
    degrees_of_freedom_prior : float, default=d
        More than d - 1.
    covariance_prior : float or array-like, default=the covariance of X
        Of shape (d, d) for full and tied covariance, (d,) for diag, and a float for spherical.

    Attributes
    ----------
    weight_concentration_ : array of shape (k,), or a pair of them
        The Dirichlet distribution's parameters, or those of the sticks' beta distributions.
    mean_precision_ : array of shape (k,)
    degrees_of_freedom_ : array of shape (k,), or a float for tied covariance
    weight_concentration_prior_, mean_precision_prior_, degrees_of_freedom_prior_ : float
    mean_prior_, covariance_prior_ : arrays
        The priors that the fit used.
    lower_bound_ : float
        The bound on the log evidence, up to a constant.

    Examples
    --------
    >>> from bellmix import BayesianGaussianMixture
    >>> X = [[x / 50] for x in range(50)] + [[100 + x / 50] for x in range(50)]
    >>> model = BayesianGaussianMixture(n_components=5, random_state=0).fit(X)
    >>> int((model.weights_ > 0.1).sum())
    2
    """

    def __init__(
        self,
        *,
        n_components: int = 1,
        covariance_type: CovarianceType = "full",
        algorithm: Algorithm = "auto",
        tol: float | Literal["auto"] = "auto",
        reg_covar: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        n_init: int = 1,
        init_params: InitParams = "kmeans",
        weight_concentration_prior_type: WeightPrior = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: ArrayLike | None = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        device: str | None = None,
        n_threads: int | None = None,
        missing: Missing = "error",
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.algorithm = algorithm
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.device = device
        self.n_threads = n_threads
        self.missing = missing

    @classmethod
    def from_sklearn(cls, fitted: sklearn.mixture.BayesianGaussianMixture) -> Self:
        """Copy the arguments and the fit of a `sklearn.mixture.BayesianGaussianMixture`."""
        return from_sklearn(fitted, sklearn.mixture.BayesianGaussianMixture, cls)

    def to_sklearn(self) -> sklearn.mixture.BayesianGaussianMixture:
        """Return scikit-learn's estimator, with copies of the fit and the arguments that it has."""
        return to_sklearn(self, sklearn.mixture.BayesianGaussianMixture)

    def _derived(self, model: Model) -> GaussianMixture:
        return derive(self, model)

    def _scoring_model(self) -> Model:
        model = self._model()
        check_arguments(self, "weight_concentration_prior_type")
        return variational_model(self, model)

    def _summarize(self, rows: Rows) -> Numbers:
        """A variational fit has no information criteria."""
        return super()._summarize(rows) | dict.fromkeys(("bic", "aic", "icl"), float("nan"))

    def _record(self, model: Model, report: Report) -> None:
        super()._record(model, report)
        for name, value in report.posterior.items():
            setattr(self, name, value)

    def _options(self, n_columns: int, names: list[str] | None) -> FitOptions:
        options = super()._options(n_columns, names)
        prior = Prior(
            weight_prior=WEIGHT_PRIORS.index(self.weight_concentration_prior_type),
            weight_concentration=self.weight_concentration_prior or 0,
            mean_precision=self.mean_precision_prior or 0,
            degrees_of_freedom=self.degrees_of_freedom_prior or 0,
        )
        one_covariance = component_shape(self.covariance_type, n_columns)
        for member, shape in ("mean", (n_columns,)), ("covariance", one_covariance):
            name = f"{member}_prior"
            if getattr(self, name) is not None:
                array = as_doubles(getattr(self, name), name, shape)
                setattr(prior, member, address(array))
                setattr(prior, name, array)  # which keeps it alive
        options.prior = pointer(prior)
        return options

    def _warm_parameters(self, n_columns: int) -> Parameters:
        super()._warm_parameters(n_columns)  # raises unless the shapes agree
        model = self._scoring_model()
        return Parameters(
            self.covariance_type,
            (model.n_components, n_columns),
            Representation.PRECISION_FACTORS,
            unnormalized=True,
            weights=model.weights(),
            means=model.means(),
            covariances=model.covariances(Representation.PRECISION_FACTORS),
            log_determinants=model.log_determinants(),
            reg_covar=model.reg_covar(),
        )
