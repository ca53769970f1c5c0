"""What each argument may be. scikit-learn's own checks would take longer than a small fit."""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypedDict

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import InvalidParameterError

from bellmix._capi import MISSING
from bellmix._capi.forms import FORMS
from bellmix._capi.mixture import ALGORITHMS, AUTO, PARAMETER_NAMES, STARTS, WEIGHT_PRIORS
from bellmix.typing import Algorithm, CovarianceType, InitParams, Missing, ParameterName

RandomState = int | np.random.RandomState | None
CovarianceTypes = CovarianceType | Literal["all"] | Iterable[CovarianceType | Literal["all"]]
Freeze = ParameterName | Collection[ParameterName] | Mapping[ParameterName, Collection[int]]


class CommonArguments(TypedDict, total=False):
    """The keywords that any function which makes estimators passes on to them."""

    reg_covar: float | Literal["auto"]
    missing: Missing
    random_state: RandomState
    device: str | None
    n_threads: int | None
    verbose: int


class EstimatorArguments(CommonArguments, total=False):
    """Those, and the others that are not about one start."""

    algorithm: Algorithm
    tol: float | Literal["auto"]
    max_iter: int | Literal["auto"]
    n_init: int
    init_params: InitParams
    verbose_interval: int
    noise: bool
    n_factors: int | None
    learning_decay: float
    df: float | Literal["auto"]


# How to describe the values allowed, and a test for them.
_Rule = tuple[str, Callable[[Any], bool]]


def _is_whole(value: Any, low: int, high: int = sys.maxsize) -> bool:
    return isinstance(value, (int, Integral)) and low <= int(value) <= high


def _is_amount(value: Any) -> bool:
    return isinstance(value, (float, Real)) and 0 <= float(value) < math.inf


def _is_one_of(value: Any, choices: Collection[str]) -> bool:
    return isinstance(value, str) and value in choices


def _as_names(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


def _is_some_of(value: Any, choices: Collection[str]) -> bool:
    names = _as_names(value)
    return isinstance(names, Collection) and all(_is_one_of(name, choices) for name in names)


def _whole(low: int) -> _Rule:
    return f"an int of at least {low}", lambda value: _is_whole(value, low)


def _one_of(choices: Collection[str]) -> _Rule:
    return f"one of {list(choices)}", lambda value: _is_one_of(value, choices)


def _or_auto(rule: _Rule) -> _Rule:
    allowed, test = rule
    return f"'auto' or {allowed}", lambda value: _is_one_of(value, ["auto"]) or test(value)


_AMOUNT: _Rule = ("a finite number of at least 0", _is_amount)
_BOOL: _Rule = ("True or False", lambda value: isinstance(value, (bool, np.bool_)))
_POSITIVE_OR_NONE: _Rule = (
    "None or a finite number above 0",
    lambda value: value is None or (_is_amount(value) and value > 0),
)

_RULES: dict[str, _Rule] = {
    "n_components": _whole(1),
    "covariance_type": _one_of(FORMS),
    "algorithm": _one_of(ALGORITHMS),
    "tol": _or_auto(_AMOUNT),
    "reg_covar": _or_auto(_AMOUNT),
    "max_iter": _or_auto(_whole(0)),
    "n_init": _whole(1),
    "init_params": _one_of(STARTS),
    "random_state": (
        "None, an int from 0 to 2**32 - 1, or a numpy.random.RandomState",
        lambda value: (
            value is None
            or _is_whole(value, 0, 2**32 - 1)
            or isinstance(value, np.random.RandomState)
        ),
    ),
    "warm_start": _BOOL,
    "noise": _BOOL,
    "n_factors": (
        "None or an int of at least 1",
        lambda value: value is None or _is_whole(value, 1),
    ),
    "df": _or_auto(("a finite number above 0", lambda value: _is_amount(value) and value > 0)),
    "verbose": (
        "a bool or an int of at least 0",
        lambda value: _is_whole(value, 0) or isinstance(value, np.bool_),
    ),
    "verbose_interval": _whole(1),
    "device": (
        "None or a name such as 'cpu'",
        lambda value: value is None or isinstance(value, str),
    ),
    "n_threads": (
        "None or an int of at least 1",
        lambda value: value is None or _is_whole(value, 1),
    ),
    "freeze": (
        f"a collection of names from {list(PARAMETER_NAMES)}, or a dict from those to components",
        lambda value: _is_some_of(value, PARAMETER_NAMES),
    ),
    "missing": _one_of(MISSING),
    "learning_decay": ("a number from 0 to 1", lambda value: _is_amount(value) and value <= 1),
    "weight_concentration_prior_type": _one_of(WEIGHT_PRIORS),
    "weight_concentration_prior": _POSITIVE_OR_NONE,
    "mean_precision_prior": _POSITIVE_OR_NONE,
    "degrees_of_freedom_prior": _POSITIVE_OR_NONE,
}


def check_arguments(estimator: object, *names: str) -> None:
    """Check the named constructor arguments, or else all of them."""
    for name in names or [name for name in _RULES if name in vars(estimator)]:
        allowed, test = _RULES[name]
        value = getattr(estimator, name)
        if not test(value):
            owner = type(estimator).__name__
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {allowed}, not {value!r}."
            )


def check_count(value: Any, name: str, most: int = sys.maxsize) -> int:
    """Check a method's argument that counts something."""
    if not _is_whole(value, 1, most):
        allowed = "of at least 1" if most == sys.maxsize else f"from 1 to {most}"
        raise InvalidParameterError(f"{name} must be an int {allowed}, not {value!r}.")
    return int(value)


def check_threads(n_threads: Any) -> int:
    """A function's `n_threads` as the library takes it."""
    return 0 if n_threads is None else check_count(n_threads, "n_threads")


def check_amount(value: Any, name: str) -> float:
    """Check a method's argument that is a finite number of at least 0."""
    if not _is_amount(value):
        raise InvalidParameterError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def check_choice(value: Any, name: str, choices: Sequence[str]) -> int:
    """The place of a method's argument among its choices."""
    if not _is_one_of(value, choices):
        raise InvalidParameterError(f"{name} must be one of {list(choices)}, not {value!r}.")
    return choices.index(value)


def check_choices(value: Any, name: str, choices: Sequence[str]) -> int:
    """A bit for each choice that a method's argument names."""
    if not _is_some_of(value, choices):
        raise InvalidParameterError(f"{name} must be names from {list(choices)}, not {value!r}.")
    return sum({1 << choices.index(each) for each in _as_names(value)})


def check_freeze(freeze: Any, k: int) -> tuple[int, bytes | None]:
    """The bits of what is frozen in all k components, and those of each, if that is a dict."""
    bits = check_choices(freeze, "freeze", PARAMETER_NAMES)
    if not isinstance(freeze, Mapping):
        return bits, None
    bits, each = 0, bytearray(k)
    for name, listed in freeze.items():
        if not isinstance(listed, Collection) or not all(
            _is_whole(j, 0, k - 1) and not isinstance(j, bool) for j in listed
        ):
            raise InvalidParameterError(
                f"freeze[{name!r}] must list components from 0 to {k - 1}, not {listed!r}."
            )
        bit = 1 << PARAMETER_NAMES.index(name)
        if len(set(listed)) == k:
            bits |= bit
        else:
            for j in listed:
                each[j] |= bit
    return bits, bytes(each) if any(each) else None


def c_number(estimator: object, name: str) -> Any:
    """The argument's value for the library, which has numbers that stand for "auto"."""
    value = getattr(estimator, name)
    return AUTO[name] if isinstance(value, str) else value


def draw_seed(random_state: RandomState) -> int:
    """The library's seed: an int itself, as in `bellmix fit --seed`, or else a draw."""
    if isinstance(random_state, (int, Integral)):
        return int(random_state)
    return int(check_random_state(random_state).randint(sys.maxsize))
