"""The estimator that fits by EM."""

from __future__ import annotations

import math
from ctypes import c_double
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import sklearn.mixture
from numpy.typing import ArrayLike

from bellmix._capi import lib
from bellmix._capi.forms import covariances_shape
from bellmix._capi.mixture import Criteria, FitOptions, Representation
from bellmix._estimators.attributes import whole_parameters
from bellmix._estimators.base import Mixture
from bellmix._estimators.scikit_learn import from_sklearn, refuse_overrides, to_sklearn
from bellmix._input.arguments import Freeze, RandomState, c_number, check_arguments, check_freeze
from bellmix._input.arrays import Float64Array, Rows, as_doubles
from bellmix._input.columns import check_same_names, column_names
from bellmix._input.errors import Errors
from bellmix._input.nulls import warn_about_nulls
from bellmix._model.fit import Report, run_step
from bellmix._model.handle import Model, Parameters
from bellmix.typing import Algorithm, CovarianceType, InitParams, Missing

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_NO_FIT = Report(converged=False, lower_bound=-math.inf, lower_bounds=[])


class GaussianMixture(Mixture):
    """A mixture of Gaussians fitted by EM, in place of `sklearn.mixture.GaussianMixture`.

    Below, k is the number of components and d the number of columns.

    Parameters
    ----------
    n_components : int, default=1
        k.
    covariance_type : {"full", "tied", "diag", "spherical"} or mclust's name, default="full"
        A matrix for each component, one matrix for all, a variance for each component and
        column, or a variance for each component. Covariances and precisions then have the shape
        (k, d, d), (d, d), (k, d) or (k,). mclust's 14 names, such as "VEV", say whether the
        components' volumes, shapes and orientations are Equal, Variable or the Identity's.
        "factor" is a diagonal plus a matrix of rank `n_factors`, for rows of many columns.
    algorithm : {"auto", "em"}, default="auto"
        "auto" searches among many starts, and runs the best one to its optimum. "em" is plain EM
        from one kind of start, as in scikit-learn.
    tol : float or "auto", default="auto"
        A number stops the fit when an iteration changes the mean log density by less. "auto" stops
        it when what is still to come is negligible; for plain EM, it is 1e-3.
    reg_covar : float or "auto", default="auto"
        A number is added to every variance. "auto" is a floor under them, at each column's
        resolution, which leaves sound components alone.
    max_iter : int or "auto", default="auto"
        The most passes over the rows, search included. Up to 30 leaves one start and plain steps,
        and 0 gives the starting model. For plain EM, "auto" is 100.
    n_init : int, default=1
        How many times to search, or for plain EM to start. The likeliest fit is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        How the first start picks k centres. The rows nearest each give that component's parameters.
    weights_init, means_init, precisions_init : array-like, optional
        Starting values, in place of the search. Given means also serve as the start's centres.
    labels_init : array-like of shape (n_samples,) or (n_samples, k), optional
        Start from these groups: each row's component, or -1 to leave it out, or responsibilities.
    random_state : int, numpy.random.RandomState or None, default=None
        Seeds the starts and `sample`. An int gives the same bits for any number of threads.
    warm_start : bool, default=False
        Carry on from the present parameters, if there are any, with one start.
    verbose : int, default=0
        1 shows a progress bar and prints each start's course; 2 adds lower bounds and times.
    verbose_interval : int, default=10
        Iterations between printed lines.
    device : str, optional
        A name that `bellmix devices` lists. By default, the work runs where the data is.
    n_threads : int, optional
        The most CPU threads to use. By default, OpenMP's limit, which `OMP_NUM_THREADS` and
        threadpoolctl set.
    freeze : collection of {"weights", "means", "covariances"}, default=()
        Parameters that keep their starting values. A dict such as {"means": [0]} names the
        components in which they do.
    missing : {"error", "marginalize"}, default="error"
        What a NaN in X means: a mistake, or a value missing at random. Rows are then fitted and
        scored by the columns that they have.
    noise : bool, default=False
        Adds a constant density beside the Gaussians, for outliers and clutter. Its label is -1.
    n_factors : int, optional
        For `covariance_type="factor"`, which needs it: q, below d and at most 128.
    learning_decay : float, default=0.7
        For `partial_fit`: batch t moves the statistics t ** -learning_decay of the way to its own.
        1 weighs all rows alike, and lower values forget old ones sooner.

    Attributes
    ----------
    weights_ : float64 array of shape (k,)
    means_ : float64 array of shape (k, d)
    covariances_, precisions_ : float64 arrays
        Each is the other's inverse.
    precisions_cholesky_ : float64 array
        Upper triangular U with precision = U @ U.T, or else 1 / standard deviation. Any of these
        five may be assigned or edited. When one of the last three is, the other two follow it at
        the model's next use.
    noise_weight_ : float
        The noise's weight, or 0. With `weights_`, it sums to 1.
    noise_box_ : float64 array of shape (2, d)
        With noise, the lower and upper corners of the box whose volume gives its density.
    loadings_ : float64 array of shape (k, q, d)
        With factors, a component's covariance is L.T @ L + diag(c), for its L here and its c in
        `covariances_`. The precisions are then those of that diagonal alone.
    converged_ : bool
        Whether the fit reached its optimum, or met a number for `tol`.
    n_iter_ : int
        How many iterations it took after the search and any steps on batches.
    lower_bounds_ : list of float
        The mean log density that each of those iterations started from.
    lower_bound_ : float
        The last of them.
    collapsed_ : bool array of shape (k,)
        The components that rest on repeated values or too few rows. A fit that has any warns with
        `bellmix.CollapseWarning`.
    starved_ : bool array of shape (k,)
        Those that hold less than half a row.
    n_features_in_ : int
        d.
    feature_names_in_ : array of str
        The column names, if the data had any.

    Examples
    --------
    >>> from bellmix import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[-1], [1], [99], [101]])
    >>> sorted(model.means_.round(6).ravel().tolist())
    [0.0, 100.0]
    """

    n_factors: int | None = None
    loadings_: Float64Array

    def __init__(
        self,
        n_components: int = 1,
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
        n_factors: int | None = None,
        learning_decay: float = 0.7,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.algorithm = algorithm
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.labels_init = labels_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.device = device
        self.n_threads = n_threads
        self.freeze = freeze
        self.missing = missing
        self.noise = noise
        self.n_factors = n_factors
        self.learning_decay = learning_decay

    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        **errors: Unpack[Errors],
    ) -> Self:
        """Learn from one more batch of a stream, by stepwise online EM. `y` is ignored.

        A mixture that has no parameters, nor all three starting ones, gets a whole fit to its first
        batch. After that each batch, of any size, takes one step. The stream should be shuffled.
        """
        check_arguments(self)
        refuse_overrides(self)
        inits = self.weights_init, self.means_init, self.precisions_init
        if self.__sklearn_is_fitted__():
            model, rows = self._prepare(X, sample_weight, **errors)
        elif self.noise or self._c_df() or self.n_factors or any(init is None for init in inits):
            self._fit(X, sample_weight, is_final=False, **errors)
            return self
        else:
            rows = self._rows(X, sample_weight)
            rows.add_errors(errors)
            model = Model.create(self._given_parameters(rows.n_columns, column_names(X)))
        if model.n_components != self.n_components:
            raise ValueError(
                f"partial_fit cannot go from {model.n_components} components "
                f"to n_components={self.n_components}"
            )
        warn_about_nulls(rows, model.column_names(), stacklevel=2)
        options = FitOptions(
            reg_covar=c_number(self, "reg_covar"), noise=self.noise, df=self._c_df()
        )
        options.freeze, options.freeze_each = check_freeze(self.freeze, model.n_components)
        with self._computation(rows) as compute:
            result = run_step(model, rows, options, compute, self.learning_decay, self._seen)
        self._record(*result)
        return self

    def bic(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, **errors: Unpack[Errors]
    ) -> float:
        """Return the Bayesian information criterion; lower is better.

        Frozen parameters are not counted. With `sample_weight`, the number of rows is the sum of
        the weights, and weights that cannot be counts of rows are refused.
        """
        return float(self._criteria(X, sample_weight, errors).bic)

    def aic(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, **errors: Unpack[Errors]
    ) -> float:
        """Return Akaike's information criterion; lower is better. Otherwise it is as `bic`."""
        return float(self._criteria(X, sample_weight, errors).aic)

    @classmethod
    def from_parameters(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance_type: CovarianceType = "full",
        *,
        loadings: ArrayLike | None = None,
    ) -> Self:
        """Make a fitted mixture from copies of its parameters, in the attributes' shapes."""
        check_arguments(cls(covariance_type=covariance_type), "covariance_type")
        arrays = {"weights": weights, "means": means, "covariances": covariances}
        parameters = whole_parameters(
            covariance_type, Representation.COVARIANCES, arrays, loadings_=loadings
        )
        return cls._from_model(Model.create(parameters))

    @classmethod
    def from_sklearn(cls, fitted: sklearn.mixture.GaussianMixture) -> Self:
        """Copy the arguments and the fit of a `sklearn.mixture.GaussianMixture`."""
        return from_sklearn(fitted, sklearn.mixture.GaussianMixture, cls)

    def to_sklearn(self) -> sklearn.mixture.GaussianMixture:
        """Return a `sklearn.mixture.GaussianMixture` with copies of the arguments and the fit.

        The arguments that it lacks are left out, and those that are "auto" take its defaults.
        A covariance form that it lacks becomes the one that has the same shapes.
        """
        return to_sklearn(self, sklearn.mixture.GaussianMixture)

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        mixture = cls(model.n_components, covariance_type=model.covariance_type)
        mixture._record(model, _NO_FIT)
        mixture.noise = mixture.noise_weight_ > 0
        if model.covariance_type == "factor":
            mixture.n_factors = mixture.loadings_.shape[1]
        return mixture

    def _c_df(self) -> float:
        """The library's `df`, which is 0 for Gaussians."""
        return 0

    def _derived(self, model: Model) -> GaussianMixture:
        return derive(self, model)

    def _options(self, n_columns: int, names: list[str] | None) -> FitOptions:
        options = super()._options(n_columns, names)
        options.freeze, options.freeze_each = check_freeze(self.freeze, self.n_components)
        options.noise, options.df = self.noise, self._c_df()
        options.n_factors = self.n_factors or 0
        given = None if options.init else self._given_parameters(n_columns, names)
        if given and (given.weights or given.means or given.spread):
            options.init = given.pointer()
        return options

    def _count_parameters(self, model: Model) -> int:
        frozen = check_freeze(self.freeze, model.n_components)
        return int(lib.bmx_model_free_parameters(model.handle, *frozen))

    def _criteria(self, X: ArrayLike, sample_weight: ArrayLike | None, errors: Errors) -> Criteria:
        model, rows = self._prepare(X, sample_weight, **errors)
        count, criteria = self._count_parameters(model), Criteria()
        with self._computation(rows) as compute:
            lib.bmx_information_criteria(model.handle, count, rows.struct, compute, criteria)
        return criteria

    def _add_labels(self, options: FitOptions, rows: Rows, labels: ArrayLike | None) -> None:
        super()._add_labels(options, rows, labels)
        if (groups := self.labels_init) is None or self._is_warm():
            return
        if np.ndim(groups) != 2:
            options.start_labels = rows.labels(groups, "labels_init")
            return
        rows.refuse_chunks("labels_init")
        fractions = as_doubles(groups, "labels_init", (rows.n_rows, self.n_components))
        options.start_responsibilities = (c_double * fractions.size).from_buffer_copy(
            fractions.data
        )

    def _given_parameters(self, d: int, names: list[str] | None) -> Parameters:
        check_same_names(self.means_init, names, "means_init")
        k = self.n_components
        wanted = {
            "weights": ("weights_init", (k,)),
            "means": ("means_init", (k, d)),
            "covariances": ("precisions_init", covariances_shape(self.covariance_type, k, d)),
        }
        arrays: dict[str, Any] = {
            member: as_doubles(getattr(self, name), name, shape)
            for member, (name, shape) in wanted.items()
            if getattr(self, name) is not None
        }
        return Parameters(
            self.covariance_type, (k, d), Representation.PRECISIONS, names=names, **arrays
        )


def derive(
    parent: Mixture, model: Model, cls: type[GaussianMixture] = GaussianMixture
) -> GaussianMixture:
    """An ordinary mixture of the model, with the parent's settings."""
    derived = cls._from_model(model)
    for name in ("random_state", "device", "n_threads", "missing"):
        setattr(derived, name, getattr(parent, name))
    return derived
