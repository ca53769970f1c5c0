"""Makes scikit-learn's own mixtures run on the library, and undoes that.

The classes stay, and a few of their methods are replaced. So it does not matter who holds a class
already, and subclasses, pickles and registries that go by the class know no difference.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any

import sklearn.mixture
from joblib.parallel import LokyBackend

from bellmix._estimators.bayesian import BayesianGaussianMixture
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.student import StudentMixture
from bellmix._patch.methods import Replacements

_COUNTERPARTS = {
    sklearn.mixture.GaussianMixture: GaussianMixture,
    sklearn.mixture.BayesianGaussianMixture: BayesianGaussianMixture,
}

_lock = threading.Lock()
_undo: ExitStack | None = None  # while patched


def patch_sklearn() -> None:
    """Make scikit-learn's `GaussianMixture` and `BayesianGaussianMixture` fit and score by bellmix.

    This reaches every package that uses them, whenever it was imported, and joblib's workers.
    The classes keep their arguments, defaults and attributes, so a fit is plain EM, though from
    bellmix's own start. A subclass that overrides a private step stays with scikit-learn's code.
    bellmix's two classes count as scikit-learn's for `isinstance`. A second call does nothing.

    Examples
    --------
    >>> import bellmix, sklearn.mixture
    >>> bellmix.patch_sklearn()
    >>> sklearn.mixture.GaussianMixture().fit([[1], [3]]).means_.tolist()
    [[2.0]]
    >>> bellmix.unpatch_sklearn()
    """
    global _undo
    with _lock, ExitStack() as undo:
        if _undo is not None:
            return
        for theirs, ours in _COUNTERPARTS.items():
            for name, method in Replacements(theirs, ours).methods().items():
                _replace(undo, theirs, name, method)
            _count_as_subclass(undo, theirs, ours)
        _reach_workers(undo)
        _undo = undo.pop_all()


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`, if it was called. Models that were fitted meanwhile go on working."""
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
            _undo = None


def _replace(undo: ExitStack, cls: type, name: str, value: object) -> None:
    if name in vars(cls):
        undo.callback(setattr, cls, name, vars(cls)[name])
    else:
        undo.callback(delattr, cls, name)
    setattr(cls, name, value)


def _count_as_subclass(undo: ExitStack, theirs: type, ours: type) -> None:
    """By a hook, since nothing undoes `theirs.register(ours)`."""

    def hook(cls: type, other: type) -> Any:
        is_gaussian = issubclass(other, ours) and not issubclass(other, StudentMixture)
        return True if cls is theirs and is_gaussian else NotImplemented

    def forget_answers() -> None:
        for cls in theirs.__mro__:
            if clear := getattr(cls, "_abc_caches_clear", None):
                clear()

    undo.callback(forget_answers)
    _replace(undo, theirs, "__subclasshook__", classmethod(hook))
    forget_answers()


def _reach_workers(undo: ExitStack) -> None:
    """joblib's workers are new processes. Left alone, they would make a fit depend on n_jobs."""
    name = "submit" if hasattr(LokyBackend, "submit") else "apply_async"  # before joblib 1.5
    original = getattr(LokyBackend, name)

    @wraps(original)
    def submit(backend: Any, func: Callable[[], object], *args: Any, **kwargs: Any) -> Any:
        return original(backend, partial(_run_patched, func), *args, **kwargs)

    _replace(undo, LokyBackend, name, submit)


def _run_patched(tasks: Callable[[], object]) -> object:
    """A worker outlives its tasks, so it is patched only while they run."""
    if _undo is not None:
        return tasks()
    patch_sklearn()
    try:
        return tasks()
    finally:
        unpatch_sklearn()
