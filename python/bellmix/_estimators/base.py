"""The base class of the estimators."""

from __future__ import annotations

import math
import os
import zlib
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, DensityMixin

from bellmix._capi import Compute, c_string, lib
from bellmix._capi.computation import Listener
from bellmix._capi.forms import FORMS
from bellmix._capi.mixture import (
    ALGORITHMS,
    COLLAPSED,
    PARAMETER_NAMES,
    STARTS,
    STARVED,
    AdaptOptions,
    FitOptions,
)
from bellmix._estimators import attributes
from bellmix._estimators.progress import show_progress
from bellmix._estimators.scikit_learn import refuse_overrides
from bellmix._input.arguments import (
    RandomState,
    c_number,
    check_amount,
    check_arguments,
    check_choice,
    check_choices,
    check_count,
    draw_seed,
)
from bellmix._input.arrays import Float64Array, FloatArray, IndexArray, Rows
from bellmix._input.columns import Columns, check_names, check_same_names, check_width, column_names
from bellmix._input.dlpack import to_host
from bellmix._input.errors import Errors
from bellmix._input.nulls import warn_about_nulls
from bellmix._input.tensors import AnyTensor, in_transform, is_tensor, needs_gradient, uncompiled
from bellmix._model import inference
from bellmix._model.fit import Report, run_fit, warn_about
from bellmix._model.handle import MODEL_FORMATS, Model, Parameters, c_names
from bellmix._model.inference import Moments
from bellmix._model.summary import Numbers, Summary, describe, no_rows, summarize
from bellmix._pickles import upgrade
from bellmix.typing import (
    Algorithm,
    CovarianceType,
    InitParams,
    Missing,
    ModelFormat,
    ParameterName,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from torch.distributions import MixtureSameFamily
    from typing_extensions import Self, Unpack

    import bellmix

# A fit keeps its summary if rows times columns times components is at most this.
_CHEAP_SUMMARY = 2_000_000


class Mixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """What every estimator does. A subclass has the constructor, and extends `_options`.

    Per-row results are float32 for float32 rows, else float64, and are tensors if the rows are.
    `columns` and `target` are one column or several, each a number from 0 or a name in
    `feature_names_in_`. Whatever scores rows takes their `errors` or `error_covariances` too, as
    `fit` does.
    """

    n_components: int
    algorithm: Algorithm
    tol: float | Literal["auto"]
    reg_covar: float | Literal["auto"]
    max_iter: int | Literal["auto"]
    n_init: int
    init_params: InitParams
    warm_start: bool
    verbose: int
    verbose_interval: int
    random_state: RandomState
    device: str | None
    n_threads: int | None
    missing: Missing
    covariance_type: CovarianceType
    weights_: Float64Array
    means_: Float64Array
    covariances_: Float64Array
    precisions_: Float64Array
    precisions_cholesky_: Float64Array
    noise_weight_: float = 0.0
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    _seen = (0, 0.0)  # the number of batches behind the parameters, and their total weight
    _added_variances: Float64Array | None = None  # the fit's reg_covar or floor for each column
    _weight_sum = 1.0  # of the weights that the library gave
    _summary: tuple[int, Numbers] | None = None  # of the fit, after its parameters' checksum
    _had_labels = _had_errors = False  # whether the rows of the fit did
    _cache: Any = None  # see attributes.py

    def __sklearn_is_fitted__(self) -> bool:
        return attributes.has_parameters(self)

    def __getstate__(self) -> dict[str, Any]:
        attributes.settle_edits(self)
        return {name: value for name, value in super().__getstate__().items() if name != "_cache"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade(type(self), state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "marginalize"
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        labels: ArrayLike | None = None,
        errors: ArrayLike | None = None,
        error_covariances: ArrayLike | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Fit the mixture to X, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight` holds frequencies: a row of weight 3 counts as three rows. A fit that
        fails or is interrupted leaves the estimator as it was.

        `labels` holds the component that each row is known to belong to, or -1 if that is unknown.

        `errors` holds each value's standard error, in the shape of X, or else `error_covariances`
        holds a matrix for each row. The mixture is then that of the true values.

        With `checkpoint`, each iteration is saved in that file, and the same call carries on from
        there. `random_state` must then be an int.
        """
        if checkpoint is not None and not isinstance(self.random_state, Integral):
            raise ValueError(
                "a checkpoint needs an int random_state, to carry on with the same one"
            )
        path = None if checkpoint is None else c_string(checkpoint)
        given = Errors(errors=errors, error_covariances=error_covariances)
        self._fit(X, sample_weight, checkpoint=path, labels=labels, **given)
        return self

    def fit_predict(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        labels: ArrayLike | None = None,
        **errors: Unpack[Errors],
    ) -> IndexArray:
        """Do `fit`, then return `predict(X)`."""
        rows = self._fit(X, sample_weight, labels=labels, **errors)
        return self._labels(self._scoring_model(), rows)

    @overload
    def score_samples(self, X: AnyTensor, **errors: Unpack[Errors]) -> AnyTensor: ...
    @overload
    def score_samples(self, X: ArrayLike, **errors: Unpack[Errors]) -> FloatArray: ...
    @uncompiled
    def score_samples(self, X: Any, **errors: Unpack[Errors]) -> Any:
        """Return each row's log density, of shape (n_samples,).

        If X is a PyTorch tensor that needs a gradient, the result carries one back to it.
        """
        if not (is_tensor(X) and (needs_gradient(X) or in_transform())):
            return self._log_densities(X, **errors)
        from bellmix._torch.scores import LogDensity  # not sooner: PyTorch is optional

        # The gradient is of the mixture as it is now, whatever happens to it before backward().
        settings = self._scoring_model(), self.missing, self.device, self.n_threads, errors
        gradient = partial(inference.log_density_gradient, *settings)
        return LogDensity.apply(X, partial(self._log_densities, **errors), gradient)

    @overload
    def predict(self, X: AnyTensor, **errors: Unpack[Errors]) -> AnyTensor: ...
    @overload
    def predict(self, X: ArrayLike, **errors: Unpack[Errors]) -> IndexArray: ...
    @uncompiled
    def predict(self, X: Any, **errors: Unpack[Errors]) -> Any:
        """Return each row's likeliest component, or -1 for noise. Ties go to the lower index."""
        return self._labels(*self._prepare(X, **errors))

    @overload
    def predict_proba(self, X: AnyTensor, **errors: Unpack[Errors]) -> AnyTensor: ...
    @overload
    def predict_proba(self, X: ArrayLike, **errors: Unpack[Errors]) -> FloatArray: ...
    @uncompiled
    def predict_proba(self, X: Any, **errors: Unpack[Errors]) -> Any:
        """Return each component's responsibility for each row: (n_samples, n_components).

        What they leave of 1 is the noise's, if there is a noise component.
        """
        return self._by_component(X, "responsibilities", errors)

    @overload
    def predict_log_proba(self, X: AnyTensor, **errors: Unpack[Errors]) -> AnyTensor: ...
    @overload
    def predict_log_proba(self, X: ArrayLike, **errors: Unpack[Errors]) -> FloatArray: ...
    @uncompiled
    def predict_log_proba(self, X: Any, **errors: Unpack[Errors]) -> Any:
        """Return the logarithms of `predict_proba`, which stay accurate where it underflows."""
        return self._by_component(X, "log_responsibilities", errors)

    @overload
    def mahalanobis(self, X: AnyTensor, **errors: Unpack[Errors]) -> AnyTensor: ...
    @overload
    def mahalanobis(self, X: ArrayLike, **errors: Unpack[Errors]) -> FloatArray: ...
    @uncompiled
    def mahalanobis(self, X: Any, **errors: Unpack[Errors]) -> Any:
        """Return each row's distance (not squared) to each component: (n_samples, n_components)."""
        return self._by_component(X, "mahalanobis", errors)

    @uncompiled
    def top_components(
        self, X: ArrayLike, n: int, **errors: Unpack[Errors]
    ) -> tuple[IndexArray, FloatArray]:
        """Return each row's `n` likeliest components, best first, and their log joint densities.

        Both arrays have the shape (n_samples, n). A log joint density is the logarithm of the
        component's weight times its density at the row.
        """
        model, rows = self._prepare(X, **errors)
        n = check_count(n, "n", model.n_components)
        indices, log_joint = rows.new_result(n, dtype=np.int64), rows.new_result(n)
        with self._computation(rows) as compute:
            model.evaluate(rows, compute, n, top_components=indices, top_log_joint=log_joint)
        return indices, log_joint

    def score(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        **errors: Unpack[Errors],
    ) -> float:
        """Return the mean log density of the rows, weighted by `sample_weight`. `y` is ignored."""
        model, rows = self._prepare(X, sample_weight, **errors)
        with self._computation(rows) as compute:
            log_likelihood, total_weight = model.log_likelihood(rows, compute)
        if total_weight == 0:
            raise ValueError("every sample_weight is zero")
        return log_likelihood / total_weight

    def sample(self, n_samples: int = 1) -> tuple[Float64Array, IndexArray]:
        """Draw rows under `random_state`; return them and their components, sorted by component."""
        model = Model.create(attributes.current_parameters(self, "covariances_"))
        check_arguments(self, "random_state")
        if isinstance(n_samples, (float, np.floating)) and float(n_samples).is_integer():
            n_samples = int(n_samples)  # scikit-learn takes sample(1e4)
        n_samples = check_count(n_samples, "n_samples")
        rows, labels = model.sample(n_samples, draw_seed(self.random_state))
        order = np.argsort(labels, kind="stable")
        return rows[order], labels[order]

    def marginal(self, columns: Columns) -> bellmix.GaussianMixture:
        """Return the mixture of these columns alone, in this order."""
        return self._derived(inference.marginal(self._model(), columns))

    def condition(
        self, columns: Columns, values: ArrayLike | Mapping[str, float]
    ) -> bellmix.GaussianMixture:
        """Return the mixture of the other columns, in their order, given a value for each of these.

        Its weights are the components' responsibilities for the values. If the model's columns have
        names, a dict, a series or a frame of one row gives its values by name.
        """
        return self._derived(inference.condition(self._model(), columns, values))

    @overload
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: Literal[False] = False
    ) -> FloatArray: ...
    @overload
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: Literal[True]
    ) -> Moments: ...
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: bool = False
    ) -> FloatArray | Moments:
        """Return the mean of the `target` columns, given each row's values for all the others.

        X holds just those others, in the model's order, or is a frame that has them by name. The
        result has a column for each target, in the order listed. With `return_variance`, their
        variances follow, in the same shape.
        """
        model = self._model()
        targets = inference.column_indices(target, model)
        rows = self._rows(inference.predictors(model, X, targets))
        call = partial(lib.bmx_regress, model.handle, targets, len(targets))
        with self._computation(rows) as compute:
            return inference.moments(call, rows, compute, len(targets), return_variance, X)

    @overload
    def impute(self, X: ArrayLike, *, return_variance: Literal[False] = False) -> FloatArray: ...
    @overload
    def impute(self, X: ArrayLike, *, return_variance: Literal[True]) -> Moments: ...
    def impute(self, X: ArrayLike, *, return_variance: bool = False) -> FloatArray | Moments:
        """Return a copy of X with each NaN replaced by its mean given the rest of its row.

        This works whatever `missing` is. With `return_variance`, the variance of every value
        follows, in the same shape: 0 where the value was observed.
        """
        model = self._model()
        check_names(self, X)
        rows = Rows(to_host(X))
        check_width(self, rows.n_columns, model.n_columns)
        call = partial(lib.bmx_impute, model.handle)
        with self._computation(rows) as compute:
            return inference.moments(call, rows, compute, rows.n_columns, return_variance, X)

    @overload
    def denoise(
        self, X: ArrayLike, *, return_variance: Literal[False] = False, **errors: Unpack[Errors]
    ) -> FloatArray: ...
    @overload
    def denoise(
        self, X: ArrayLike, *, return_variance: Literal[True], **errors: Unpack[Errors]
    ) -> Moments: ...
    def denoise(
        self, X: ArrayLike, *, return_variance: bool = False, **errors: Unpack[Errors]
    ) -> FloatArray | Moments:
        """Return the mean of each row's true values, given the row and its measurement errors.

        Missing values are filled too. With `return_variance`, the variances follow.
        """
        model, rows = self._prepare(to_host(X), **errors)
        if not rows.has_errors():
            raise TypeError("denoise needs errors or error_covariances")
        call = partial(lib.bmx_impute, model.handle)
        with self._computation(rows) as compute:
            return inference.moments(call, rows, compute, rows.n_columns, return_variance, X)

    def adapt(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        update: ParameterName | Collection[ParameterName] = ("weights", "means"),
        tau_weights: float = 10,
        tau_means: float = 10,
        tau_covariances: float = 50,
    ) -> bellmix.GaussianMixture:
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
        model = self._model()
        warn_about_nulls(rows, model.column_names(), stacklevel=2)
        with self._computation(rows) as compute:
            adapted = Model.made_by(lib.bmx_adapt, model.handle, rows.struct, options, compute)
        return self._derived(adapted)

    def summary(
        self,
        X: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **errors: Unpack[Errors],
    ) -> Summary:
        """Return text to read: the parameter count, BIC, ICL, sizes, means and deviations.

        Its numbers are attributes too. Without X, they are those of the rows that were fitted,
        if the table was small and the algorithm "auto".
        """
        model = self._model()
        if X is not None:
            rows = self._prepare(X, sample_weight, **errors)[1]
            rows.refuse_chunks("a summary")
            return describe(model, self._summarize(rows))
        if sample_weight is not None or errors:
            raise ValueError(f"{next(iter(errors), 'sample_weight')} needs X")
        if self._summary and self._summary[0] == self._checksum():
            return describe(model, self._summary[1])
        return describe(model, no_rows(model, self._count_parameters(model)))

    def plot(
        self,
        X: ArrayLike | None = None,
        *,
        columns: Columns | None = None,
        sample_weight: ArrayLike | None = None,
        contours: bool = False,
        color_by: ArrayLike | str | None = None,
        limits: Mapping[Any, tuple[float | None, float | None]] | None = None,
        max_points: int = 3000,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the components over the rows of X, and return matplotlib's figure.

        One column gives a histogram with the density, two the rows with 95% ellipses, and more a
        grid of both. `columns` holds names or indices; by default, the six that best tell the
        components apart are shown, or two on a given `ax`. Of more than `max_points` rows, a sample
        is drawn. `sample_weight` weights the histograms.

        `contours` draws those of the density in place of the ellipses. `color_by` colours the rows
        by known classes: one for each row, or the name of a column of X. `limits` gives some
        columns' axes their ends, as in {"mass": (0, None)}.
        """
        from bellmix._plot.mixture import draw_mixture  # not sooner: matplotlib is optional
        from bellmix._plot.scene import Scene, split_frame

        max_points = check_count(max_points, "max_points")
        scene = Scene(self._model(), columns, ax is not None, contours)
        if isinstance(color_by, str):
            X, color_by = split_frame(X, color_by, attributes.fitted_names(self))
        if X is not None:
            scene.add_rows(X, self.predict(X), sample_weight, max_points, color_by)
        elif color_by is not None:
            raise ValueError("color_by needs X")
        scene.set_limits(limits)
        return draw_mixture(scene, ax)

    def save(self, path: str | os.PathLike[str], format: ModelFormat = "auto") -> None:
        """Write the parameters and column names to a file, whole or not at all.

        `format` is "bmx", "json", "kaldi", "kaldi-text" or "yael"; the last three have no place
        for names. "auto" goes by the end of the path: .json; .dubm, .ubm, .mdl or .kaldi; .txt;
        .gmm or .yael; and "bmx" for any other. `bellmix.load`, the `bellmix` command and the C
        library read them all.
        """
        model, code = self._model(), check_choice(format, "format", MODEL_FORMATS)
        lib.bmx_model_save_as(model.handle, c_string(path), code)

    def to_torch(self, dtype: Any = None, device: Any = None) -> MixtureSameFamily:
        """Return a mixture of `torch.distributions`, whose `log_prob` is `score_samples`.

        It holds copies of the parameters: by default in `torch.float64`, and on the CPU.
        """
        from bellmix._torch.distribution import to_distribution  # not sooner: PyTorch is optional

        return to_distribution(self._scoring_model(), dtype, device)

    def _record(self, model: Model, report: Report) -> None:
        attributes.set_parameters(self, model)
        self.converged_ = report.converged
        self.n_iter_ = len(report.lower_bounds)
        self.lower_bound_ = report.lower_bound
        self.lower_bounds_ = list(report.lower_bounds)
        conditions = np.frombuffer(report.conditions or bytes(model.n_components), np.uint8)
        self.collapsed_ = conditions & COLLAPSED > 0
        self.starved_ = conditions & STARVED > 0
        self._seen = report.n_batches, report.total_weight
        self._had_labels, self._had_errors = report.had_labels, report.had_errors
        self._summary = None

    def _count_parameters(self, model: Model) -> int:
        return int(lib.bmx_model_n_parameters(model.handle))

    def _summarize(self, rows: Rows) -> Numbers:
        model = self._scoring_model()
        with self._computation(rows) as compute:
            return summarize(model, self._count_parameters(model), rows, compute)

    def _keep_summary(self, rows: Rows) -> None:
        numbers = self._summarize(rows)
        self._summary = self._checksum(), numbers

    def _checksum(self) -> int:
        names = *attributes.PARAMETER_ATTRIBUTES[:3], *attributes.FAMILY_ATTRIBUTES
        arrays = (np.asarray(getattr(self, name, 0), float) for name in names)
        return zlib.crc32(b"".join(array.tobytes() for array in arrays))

    def _fit(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None,
        is_final: bool = True,
        checkpoint: bytes | None = None,
        labels: ArrayLike | None = None,
        **errors: Unpack[Errors],
    ) -> Rows:
        check_arguments(self)
        refuse_overrides(self)
        names = column_names(X)
        if self.warm_start:
            check_same_names(X, attributes.fitted_names(self), "X")
        rows = self._rows(X, sample_weight, min_rows=2 if is_final else 1)
        rows.add_errors(errors)
        options = self._options(rows.n_columns, names)
        self._add_labels(options, rows, labels)
        warn_about_nulls(rows, names, stacklevel=3)
        display = show_progress(self.verbose, self.verbose_interval, self.max_iter)
        with (
            display if self.verbose else nullcontext() as listener,
            self._computation(rows, listener) as compute,
        ):
            model, report = run_fit(rows, options, compute, checkpoint)
        warn_about(report, self.tol, self.max_iter, is_final)
        self._record(model, report)
        on_cpu = rows.struct.data and not rows.device and self.device in (None, "cpu")
        is_cheap = rows.n_rows * rows.n_columns * model.n_components <= _CHEAP_SUMMARY
        if on_cpu and is_cheap and self.algorithm == "auto":
            self._keep_summary(rows)
        return rows

    def _options(self, n_columns: int, names: list[str] | None) -> FitOptions:
        options = FitOptions(
            n_components=self.n_components,
            covariance=FORMS[self.covariance_type],
            start=STARTS.index(self.init_params),
            restarts=self.n_init,
            seed=draw_seed(self.random_state),
            algorithm=ALGORITHMS.index(self.algorithm),
            max_iter=c_number(self, "max_iter"),
            tol=c_number(self, "tol"),
            previous_lower_bound=-math.inf,
            reg_covar=c_number(self, "reg_covar"),
            column_names=c_names(names),
        )
        if self._is_warm():
            options.init = self._warm_parameters(n_columns).pointer()
            options.restarts = 1
            # scikit-learn's tied Bayesian fit leaves an array of one value.
            options.previous_lower_bound = np.ravel(getattr(self, "lower_bound_", -math.inf))[0]
        return options

    def _is_warm(self) -> bool:
        return self.warm_start and hasattr(self, "converged_")

    def _add_labels(self, options: FitOptions, rows: Rows, labels: ArrayLike | None) -> None:
        if labels is not None:
            options.labels = rows.labels(labels, "labels")

    def _warm_parameters(self, n_columns: int) -> Parameters:
        parameters = attributes.current_parameters(self)
        check_width(self, n_columns, parameters.n_columns)
        if parameters.n_components != self.n_components:
            raise ValueError(
                f"warm_start cannot go from {parameters.n_components} components "
                f"to n_components={self.n_components}"
            )
        return parameters

    def _derived(self, model: Model) -> bellmix.GaussianMixture:
        """An ordinary mixture of the model, with this one's settings."""
        raise NotImplementedError

    def _computation(
        self, rows: Rows, listener: Listener | None = None
    ) -> AbstractContextManager[Compute]:
        check_arguments(self, "device", "n_threads")
        return rows.computation(self.device, self.n_threads, listener)

    def _rows(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, min_rows: int = 1
    ) -> Rows:
        check_arguments(self, "missing")
        return Rows(X, sample_weight, min_rows, self.missing)

    def _model(self) -> Model:
        return attributes.current_model(self)

    def _scoring_model(self) -> Model:
        return self._model()

    def _prepare(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, **errors: Unpack[Errors]
    ) -> tuple[Model, Rows]:
        refuse_overrides(self)
        model = self._scoring_model()
        check_names(self, X)
        rows = self._rows(X, sample_weight)
        check_width(self, rows.n_columns, model.n_columns)
        rows.add_errors(errors)
        return model, rows

    def _fill(self, model: Model, rows: Rows, output: str, result: NDArray[Any]) -> NDArray[Any]:
        with self._computation(rows) as compute:
            model.evaluate(rows, compute, 0, **{output: result})
        return result

    def _log_densities(self, X: ArrayLike, **errors: Unpack[Errors]) -> FloatArray:
        model, rows = self._prepare(X, **errors)
        return self._fill(model, rows, "log_density", rows.new_result())

    def _labels(self, model: Model, rows: Rows) -> IndexArray:
        return self._fill(model, rows, "labels", rows.new_result(dtype=np.int64))

    def _by_component(self, X: ArrayLike, output: str, errors: Errors) -> FloatArray:
        model, rows = self._prepare(X, **errors)
        return self._fill(model, rows, output, rows.new_result(model.n_components))
