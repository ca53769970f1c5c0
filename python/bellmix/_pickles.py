"""Opens the pickles of earlier releases. tests/samples holds some of each."""

import sys
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

# Constructor arguments that an estimator's pickle lacks, with the value that keeps its behaviour.
_ADDED_ARGUMENTS: dict[str, Any] = {
    "algorithm": "em",
    "labels_init": None,
    "noise": False,
    "n_factors": None,
}

# Attributes that a fitted estimator's pickle may lack, each as a function of its state.
_ADDED_ATTRIBUTES: dict[str, Callable[[dict[str, Any]], Any]] = {
    # Release 0.1.0 took weights of any sum. Only the library's own fits have _added_variances.
    "_weight_sum": lambda state: np.sum(state["weights_"]) if "_added_variances" in state else 1.0,
    "_had_labels": lambda state: False,
    "_had_errors": lambda state: False,
    "_summary": lambda state: None,
    "collapsed_": lambda state: np.zeros(len(state["weights_"]), bool),
    "starved_": lambda state: np.zeros(len(state["weights_"]), bool),
}

# Release 0.1.0 pickled public functions, as in a FunctionTransformer, under these modules' names.
for _name in ("_archive", "_fisher", "_gaussian_mixture", "_graph", "_select", "_tensors"):
    sys.modules[f"bellmix.{_name}"] = sys.modules["bellmix"]


def upgrade(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's pickled state, with what has been added since."""
    added = {
        name: value
        for name, value in _ADDED_ARGUMENTS.items()
        if name not in state and any(name in signature(base).parameters for base in cls.__mro__)
    }
    if "converged_" in state:
        added |= {
            name: make(state) for name, make in _ADDED_ATTRIBUTES.items() if name not in state
        }
    return added | state
