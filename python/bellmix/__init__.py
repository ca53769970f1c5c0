"""Gaussian mixtures, fast and exact.

`from bellmix import GaussianMixture` takes the place of scikit-learn's class.
"""

from bellmix import _capi, integer, pwl
from bellmix._archive import read_archive
from bellmix._bayesian_mixture import BayesianGaussianMixture
from bellmix._fisher import fisher_vector
from bellmix._gaussian_mixture import GaussianMixture, load
from bellmix._graph import Graph, Program
from bellmix._select import select
from bellmix._selection import Selection
from bellmix._tensors import log_softmax, logsumexp, softmax, squared_difference

__all__ = [
    "BayesianGaussianMixture",
    "GaussianMixture",
    "Graph",
    "Program",
    "Selection",
    "fisher_vector",
    "integer",
    "load",
    "log_softmax",
    "logsumexp",
    "pwl",
    "read_archive",
    "select",
    "softmax",
    "squared_difference",
]
__version__: str = _capi.lib.bmx_version().decode()

# Pickles name the class by its module, and the private ones may move.
GaussianMixture.__module__ = BayesianGaussianMixture.__module__ = __name__
Selection.__module__ = __name__


def __getattr__(name: str) -> object:
    """Import `bellmix.dask` on first use, since Dask is optional."""
    if name == "dask":
        import bellmix.dask

        return bellmix.dask
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
