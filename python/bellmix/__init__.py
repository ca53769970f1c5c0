"""Gaussian mixtures, fast and exact.

`from bellmix import GaussianMixture` takes the place of scikit-learn's class.
"""

from bellmix import _capi, integer, pwl
from bellmix._bootstrap import (
    Bootstrap,
    ParameterArrays,
    RatioTest,
    bootstrap,
    likelihood_ratio_test,
)
from bellmix._classifier import MixtureClassifier
from bellmix._devices import Device, devices
from bellmix._estimators.bayesian import BayesianGaussianMixture
from bellmix._estimators.files import load
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.student import StudentMixture
from bellmix._fisher_vector import fisher_vector
from bellmix._input.nulls import NullValueWarning
from bellmix._kaldi import read_archive
from bellmix._many.fit import fit_many
from bellmix._many.result import Fits
from bellmix._model.fit import CollapseWarning
from bellmix._model.summary import Summary
from bellmix._patch import patch_sklearn, unpatch_sklearn
from bellmix._selection.result import Selection
from bellmix._selection.search import select
from bellmix._tensor.graph import Graph, Program
from bellmix._tensor.operations import log_softmax, logsumexp, softmax, squared_difference

__all__ = [
    "BayesianGaussianMixture",
    "Bootstrap",
    "CollapseWarning",
    "Device",
    "Fits",
    "GaussianMixture",
    "Graph",
    "MixtureClassifier",
    "NullValueWarning",
    "ParameterArrays",
    "Program",
    "RatioTest",
    "Selection",
    "StudentMixture",
    "Summary",
    "bootstrap",
    "devices",
    "fisher_vector",
    "fit_many",
    "integer",
    "likelihood_ratio_test",
    "load",
    "log_softmax",
    "logsumexp",
    "patch_sklearn",
    "pwl",
    "read_archive",
    "select",
    "softmax",
    "squared_difference",
    "unpatch_sklearn",
]
__version__: str = _capi.lib.bmx_version().decode()

# Pickles name classes and functions by their module, and the private ones may move.
for _name in set(__all__) - {"integer", "pwl"}:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> object:
    """Import `bellmix.dask` on first use, since Dask is optional."""
    if name == "dask":
        import bellmix.dask

        return bellmix.dask
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
