"""Covariance forms: their names, layouts and shapes, from the library's table."""

from functools import lru_cache

from bellmix._capi import lib
from bellmix._capi.mixture import FormInfo


@lru_cache
def _describe(form: int, k: int = 1, d: int = 1) -> FormInfo:
    info = FormInfo()
    lib.bmx_form_describe(form, k, d, info)
    return info


# mclust's forms, and then factor covariance.
COVARIANCE_TYPES: tuple[str, ...] = tuple(
    _describe(form).name.decode() for form in range(lib.bmx_form_count() + 1)
)

# Each form's number, by its name and by mclust's, which differ for the first four.
FORMS = {name: form for form, name in enumerate(COVARIANCE_TYPES)}
FORMS |= {_describe(form).code.decode(): form for form in FORMS.values()}


def describe(covariance_type: str, k: int = 1, d: int = 1) -> FormInfo:
    return _describe(FORMS[covariance_type], k, d)


def layout_of(covariance_type: str) -> str:
    """The form that stores its covariances in the same way, and constrains them no further."""
    return COVARIANCE_TYPES[int(describe(covariance_type).layout)]


LAYOUTS = tuple(name for name in COVARIANCE_TYPES if layout_of(name) == name)


def covariances_shape(covariance_type: str, k: int, d: int) -> tuple[int, ...]:
    """The shape of a mixture's covariances, precisions and precision factors."""
    info = describe(covariance_type, k, d)
    return tuple(info.shape[: info.n_axes])


def is_shared(covariance_type: str) -> bool:
    """Whether one covariance is stored for all the components."""
    return covariances_shape(covariance_type, 1, 1) == covariances_shape(covariance_type, 2, 1)


def component_shape(covariance_type: str, d: int) -> tuple[int, ...]:
    """The shape of one component's covariance: (d, d), (d,) or ()."""
    return covariances_shape(covariance_type, 1, d)[0 if is_shared(covariance_type) else 1 :]
