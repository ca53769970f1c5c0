"""Importing this teaches skl2onnx to convert bellmix's estimators, alone or in a pipeline.

A mixture gets the outputs that skl2onnx gives scikit-learn's: `label`, `probabilities` and, with
the option `score_samples`, its log densities. `MixtureClassifier` gets a classifier's.
"""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

try:
    from skl2onnx import update_registered_converter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "bellmix.onnx needs skl2onnx: pip install 'bellmix[onnx]'", name=error.name
    ) from error
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)

from bellmix._classifier import MixtureClassifier
from bellmix._estimators.bayesian import BayesianGaussianMixture
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.student import StudentMixture
from bellmix.onnx._densities import log_joint, normalize
from bellmix.onnx._nodes import Nodes


def _parse_mixture(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_alias(type(model)), model)
    operator.inputs = inputs
    wanted = {"label": Int64TensorType, "probabilities": _result_type(inputs[0])}
    if scope.get_options(model, {"score_samples": False})["score_samples"]:
        wanted["score_samples"] = wanted["probabilities"]
    for name, kind in wanted.items():
        operator.outputs.append(scope.declare_local_variable(name, kind()))
    return operator.outputs


def _mixture_shapes(operator: Any) -> None:
    n_rows = _check(operator)
    widths = 1, len(operator.raw_operator.means_), 1
    for output, width in zip(operator.outputs, widths, strict=False):
        output.type.shape = [n_rows, width]


def _convert_mixture(scope: Any, operator: Any, container: Any) -> None:
    mixture, nodes = operator.raw_operator, Nodes(scope, container)
    joint = log_joint(nodes, mixture, nodes.to_float64(operator.inputs[0]))
    probabilities, log_density = normalize(nodes, joint)
    labels = nodes.add("ArgMax", joint, axis=1)
    if mixture.noise_weight_:
        components = np.arange(len(mixture.means_))
        labels = nodes.add("Gather", np.append(components, -1), labels)
        probabilities = nodes.add("Gather", probabilities, components, axis=1)
    for output, value in zip(operator.outputs, (labels, probabilities, log_density), strict=False):
        nodes.write(output, value)


def _classifier_shapes(operator: Any) -> None:
    n_rows, classes = _check(operator), _classes(operator.raw_operator)
    label_type = Int64TensorType if classes.dtype == np.int64 else StringTensorType
    operator.outputs[0].type = label_type([n_rows])
    operator.outputs[1].type = _result_type(operator.inputs[0])([n_rows, len(classes)])


def _convert_classifier(scope: Any, operator: Any, container: Any) -> None:
    classifier, nodes = operator.raw_operator, Nodes(scope, container)
    rows = nodes.to_float64(operator.inputs[0])
    densities = [normalize(nodes, log_joint(nodes, each, rows))[1] for each in classifier.mixtures_]
    with np.errstate(divide="ignore"):
        log_priors = np.log(classifier.priors_)
    joint = nodes.add("Add", nodes.add("Concat", *densities, axis=1), log_priors)
    likeliest = nodes.add("ArgMax", joint, axis=1, keepdims=0)
    nodes.write(operator.outputs[0], nodes.add("Gather", _classes(classifier), likeliest))
    nodes.write(operator.outputs[1], normalize(nodes, joint)[0])


def _classes(classifier: MixtureClassifier) -> Any:
    """ONNX's classifiers have strings or int64. A fit has seen to it that numbers are whole."""
    is_text = isinstance(classifier.classes_[0], str)
    return classifier.classes_.astype(object if is_text else np.int64)


def _result_type(rows: Any) -> Any:
    return FloatTensorType if isinstance(rows.type, FloatTensorType) else DoubleTensorType


def _check(operator: Any) -> Any:
    """Raise unless the estimator can be converted for its input. Return the number of rows."""
    estimator = operator.raw_operator
    check_is_fitted(estimator)
    name = type(estimator).__name__
    if estimator.missing != "error":
        raise ValueError(
            f"an ONNX graph cannot take missing values, as this {name} does. To convert it for "
            "complete rows, first call set_params(missing='error')."
        )
    if len(operator.inputs) != 1:
        raise ValueError(
            f"{name} takes one matrix, not {len(operator.inputs)} inputs. Give an array in place "
            "of a frame, or put a ColumnTransformer before it."
        )
    kind = operator.inputs[0].type
    mixture = estimator.mixtures_[0] if isinstance(estimator, MixtureClassifier) else estimator
    width = np.shape(mixture.means_)[1]
    if isinstance(kind, StringTensorType) or list(kind.shape[1:]) not in ([width], [None]):
        raise ValueError(f"this {name} takes numbers of shape (n, {width}), not {kind}")
    return operator.inputs[0].get_first_dimension()


def _alias(cls: type) -> str:
    return f"Bellmix{cls.__name__}"


def _mixture_classes() -> list[type]:
    """skl2onnx goes by the exact class, so Dask's are listed too, if Dask is installed."""
    classes: list[type] = [GaussianMixture, BayesianGaussianMixture, StudentMixture]
    with suppress(ImportError):
        on_dask = import_module("bellmix.dask")
        classes += on_dask.GaussianMixture, on_dask.StudentMixture
    return classes


for _class in _mixture_classes():
    update_registered_converter(
        _class,
        _alias(_class),
        _mixture_shapes,
        _convert_mixture,
        parser=_parse_mixture,
        options={"score_samples": [True, False]},
    )
update_registered_converter(
    MixtureClassifier,
    _alias(MixtureClassifier),
    _classifier_shapes,
    _convert_classifier,
    options={
        "zipmap": [True, False, "columns"],
        "output_class_labels": [False, True],
        "nocl": [False],
    },
)
