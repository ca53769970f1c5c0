"""Fisher vectors."""

from collections.abc import Collection, Iterable, Iterator
from ctypes import POINTER, c_bool, c_double, c_int, c_size_t, c_uint, c_void_p
from typing import Any

import numpy as np
import sklearn.mixture
from numpy.typing import ArrayLike

from bellmix import _capi
from bellmix._capi import STATUS, Compute, Handle, declare, lib, members
from bellmix._estimators.base import Mixture
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._input.arguments import check_amount, check_choice, check_choices
from bellmix._input.arrays import FloatArray, Rows, address, is_bare
from bellmix._input.columns import check_names, check_width
from bellmix._input.dlpack import to_host
from bellmix._input.tensors import like_input
from bellmix.typing import FisherConvention, FisherPart

_CONVENTIONS = ("vlfeat", "yael", "skimage")
_PARTS = ("weights", "means", "variances", "pooled")
_FLOAT64, _FLOAT32 = map(_capi.DTYPES.index, ("float64", "float32"))


class FisherOptions(_capi.Sized):
    _fields_ = members(
        (c_int, "convention"),
        (c_uint, "parts"),
        (c_bool, "raw hard signed_power normalize"),
        (c_double, "alpha"),
    )


_SETS, _OPTIONS = (POINTER(_capi.Rows), c_size_t), POINTER(FisherOptions)
declare(
    {
        "bmx_fisher_length": (STATUS, Handle, _OPTIONS, POINTER(c_size_t)),
        "bmx_fisher_vectors": (STATUS, Handle, *_SETS, _OPTIONS, POINTER(Compute), c_void_p),
    }
)


def _holds_sets(X: Any) -> bool:
    if isinstance(X, (list, tuple)):
        return not X or np.ndim(X[0]) == 2
    return getattr(X, "ndim", 2) == 3


def _as_rows(sets: list[Any], mixture: Mixture, n_columns: int) -> list[Rows]:
    converted = []
    for index, X in enumerate(sets):
        try:
            check_names(mixture, X)
            converted.append(Rows(X, min_rows=0))
            check_width(mixture, converted[-1].n_columns, n_columns)
        except ValueError as error:
            if len(sets) == 1:
                raise
            raise ValueError(f"set {index}: {error}") from None
    return converted


def _are_alike(sets: list[Any]) -> bool:
    """Whether they are float arrays that differ only in their place and length."""
    first = sets[0]
    return all(
        is_bare(X)
        and X.dtype == first.dtype
        and X.shape[1:] == first.shape[1:]
        and X.flags.c_contiguous
        and X.flags.aligned
        for X in sets
    ) and first.dtype in (np.float32, np.float64)


def _describe(sets: list[Any], mixture: Mixture, n_columns: int) -> tuple[list[Rows], Any]:
    """Rows to keep alive, and a bmx_rows for each set, all of one type."""
    array_type = _capi.Rows * len(sets)
    if len(sets) > 1 and _are_alike(sets):
        # Converting each would take a quarter of a small set's time. With two, errors name a set.
        rows = _as_rows(sets[:2], mixture, n_columns)
        structs = array_type.from_buffer_copy(bytes(rows[0].struct) * len(sets))
        for struct, X in zip(structs, sets, strict=True):
            struct.data, struct.n_rows = X.ctypes.data, len(X)
        return rows, structs
    rows = _as_rows(sets, mixture, n_columns)
    if len({each.device for each in rows}) > 1:
        raise ValueError("the sets are not all on one device")
    dtypes = {each.struct.dtype for each in rows if each.n_rows} or {rows[0].struct.dtype}
    if len(dtypes) > 1:
        rows = [Rows(np.asarray(to_host(each), np.float64), min_rows=0) for each in sets]
    for each in rows:  # the type of an empty set does not count
        each.struct.dtype = _FLOAT32 if dtypes == {_FLOAT32} else _FLOAT64
    return rows, array_type(*(each.struct for each in rows))


def fisher_vector(
    X: ArrayLike | Iterable[ArrayLike],
    model: Mixture | sklearn.mixture.GaussianMixture,
    convention: FisherConvention = "vlfeat",
    *,
    improved: bool = False,
    signed_power: bool = False,
    normalize: bool = False,
    alpha: float = 0.5,
    hard: bool = False,
    parts: FisherPart | Collection[FisherPart] | None = None,
    raw: bool = False,
) -> FloatArray:
    """Encode a set of descriptors, or each of many sets, as a Fisher vector.

    Parameters
    ----------
    X : array of shape (n, d), or many of them as a list, an iterator or a 3-D array
        Many small sets are much faster in one call than in one each. An empty set gives zeros.
    model : a fitted mixture with diag or spherical covariance, bellmix's or scikit-learn's
        Its `device` and `n_threads` say where the work runs.
    convention : {"vlfeat", "yael", "skimage"}, default="vlfeat"
        Whose order, signs and scaling to follow.
    improved : bool, default=False
        Both of the next two.
    signed_power : bool, default=False
        Take each value v to sign(v) * abs(v) ** alpha.
    normalize : bool, default=False
        Then scale the vector to length 1.
    alpha : float, default=0.5
        Above 0 and at most 1.
    hard : bool, default=False
        Give each descriptor whole to its likeliest component, as VLFeat's "fast" flag does.
    parts : collection of {"weights", "means", "variances", "pooled"}, optional
        The terms to give. By default, the first three, or the middle two for "vlfeat". Only
        "yael" has "pooled".
    raw : bool, default=False
        For "yael": do not divide by the Fisher information.

    Returns
    -------
    array of shape (length,) for one set, or (n_sets, length) for many
        float32 if the descriptors are, otherwise float64. It is a PyTorch tensor if they are, and
        otherwise NumPy's.
    """
    mixture = model if isinstance(model, Mixture) else GaussianMixture.from_sklearn(model)
    bits = 0 if parts is None else check_choices(parts, "parts", _PARTS)
    if parts is not None and not bits:
        raise ValueError("parts names no terms")
    options = FisherOptions(
        convention=check_choice(convention, "convention", _CONVENTIONS),
        parts=bits,
        raw=raw,
        hard=hard,
        signed_power=signed_power or improved,
        normalize=normalize or improved,
        alpha=check_amount(alpha, "alpha"),
    )
    fitted, length = mixture._model(), c_size_t()
    lib.bmx_fisher_length(fitted.handle, options, length)

    given: Any = list(X) if isinstance(X, Iterator) else X
    many = _holds_sets(given)
    sets = list(given) if many else [given]
    if not sets:
        return like_input(np.empty((0, length.value)), given)
    rows, structs = _describe(sets, mixture, fitted.n_columns)
    vectors = np.empty((len(sets), length.value), _capi.DTYPES[structs[0].dtype])
    with mixture._computation(rows[0]) as compute:
        lib.bmx_fisher_vectors(
            fitted.handle, structs, len(sets), options, compute, address(vectors)
        )
    return like_input(vectors if many else vectors[0], sets[0])
