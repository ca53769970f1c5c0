"""The 14 covariance forms in plain NumPy float64, from Celeux and Govaert's formulas."""

import numpy as np

from bellmix import GaussianMixture

CONSTRAINED = ("EII", "EEI", "VEI", "EVI", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV")
ALIASES = {"VVV": "full", "VVI": "diag", "EEE": "tied", "VII": "spherical"}


def layout(form):
    return "spherical" if form[1] == "I" else "diag" if form[2] == "I" else "full"


def matrices(model):
    """A constrained model's covariances as (k, d, d)."""
    (k, d), covariances = model.means_.shape, model.covariances_
    return covariances if covariances.ndim == 3 else covariances.reshape(k, -1, 1) * np.eye(d)


def plain(model):
    """The same mixture in the form that is its layout."""
    parameters = model.weights_, model.means_, model.covariances_
    return GaussianMixture.from_parameters(*parameters, layout(model.covariance_type))


def volumes(covariances):
    return np.exp(np.linalg.slogdet(covariances)[1] / covariances.shape[1])[:, None, None]


def misfit(covariances, weights, scatters):
    """What an M-step minimises."""
    traces = np.trace(np.linalg.solve(covariances, scatters), axis1=1, axis2=2)
    return weights @ (np.linalg.slogdet(covariances)[1] + traces)


def scaled(letters, weights, scatters):
    """The likeliest covariances of those volumes and shapes, with no change of axes."""
    if letters == "VV":
        return scatters
    if letters == "EV":
        return scatters / volumes(scatters) * (weights @ volumes(scatters).ravel())
    scales = np.ones((len(weights), 1, 1))
    for _ in range(500 if letters == "VE" else 0):
        common = np.tensordot(weights, scatters / scales, 1)
        scales = (np.linalg.inv(common) * scatters).sum((1, 2), keepdims=True) / len(common)
    return scales * np.tensordot(weights, scatters / scales, 1)


def along(axes, letters, weights, scatters):
    """The likeliest covariances with these axes, which are columns."""
    turned = axes.swapaxes(-1, -2) @ scatters @ axes * np.eye(scatters.shape[1])
    return axes @ scaled(letters, weights, turned) @ axes.swapaxes(-1, -2)


def constrain(form, weights, scatters):
    """For all but EVE and VVE, which have no formula."""
    eye = np.eye(scatters.shape[1])
    if form == "EII":
        return scaled("EE", weights, (scatters * eye).sum((1, 2), keepdims=True) / len(eye) * eye)
    if form in ("VEE", "EVV"):
        return scaled(form[:2], weights, scatters)
    return along(
        eye if form[2] == "I" else np.linalg.eigh(scatters)[1], form[:2], weights, scatters
    )


def eigenvalues(matrix):
    """Unlike eigvalsh, this keeps the digits of small ones where scales differ widely."""
    order = np.argsort(-matrix.diagonal())
    return np.linalg.svd(np.linalg.cholesky(matrix[order][:, order]), compute_uv=False) ** 2


def assert_in_form(model, tolerance=1e-8):
    form, covariances = model.covariance_type, matrices(model)
    shapes = covariances / volumes(covariances)
    equal = [np.log(volumes(covariances))] if form[0] == "E" else []
    if form[1] == "E":
        equal.append(np.log([*map(eigenvalues, shapes)]) if form[2] == "V" else shapes)
    for values in equal:
        assert np.ptp(values, axis=0).max() <= tolerance * max(np.abs(values).max(), 1)
    if form[2] == "E":
        products = shapes[:, None] @ shapes
        assert np.abs(products - products.swapaxes(0, 1)).max() <= tolerance * products.max()
