"""A mixture's densities as ONNX nodes.

They are float64 whatever the rows are, and subtract each mean before they square anything. In
float32, or with the square multiplied out, rows far from zero would lose their digits.
"""

import copy

import numpy as np

from bellmix._capi.forms import layout_of
from bellmix._estimators.base import Mixture
from bellmix._input.arrays import Float64Array, as_doubles
from bellmix.onnx._nodes import Nodes


def log_joint(nodes: Nodes, mixture: Mixture, rows: str) -> str:
    """log(weight * density) for each row and component, and in a last column for any noise."""
    mixture = copy.copy(mixture)  # whose attributes agree, whichever of them were edited
    if hasattr(mixture, "feature_names_in_"):
        del mixture.feature_names_in_
    mixture.device = "cpu"
    means = as_doubles(mixture.means_, "means_")
    # A component's value at its own mean holds all its constants, which only the library knows.
    peaks = mixture.predict_log_proba(means).diagonal() + mixture.score_samples(means)
    distances = _squared_distances(nodes, mixture, means, rows)
    if hasattr(mixture, "df_"):
        df = as_doubles(mixture.df_, "df_")
        logs = nodes.add("Log", nodes.add("Add", nodes.add("Div", distances, df), 1.0))
        falls = nodes.add("Mul", logs, (df + means.shape[1]) / 2)
    else:
        falls = nodes.add("Mul", distances, 0.5)
    joint = nodes.add("Sub", peaks, falls)
    if not mixture.noise_weight_:
        return joint
    lower, upper = as_doubles(mixture.noise_box_, "noise_box_")
    noise = np.log(mixture.noise_weight_) - np.log(upper - lower).sum()
    return nodes.add("Pad", joint, np.array([0, 0, 0, 1]), noise)


def normalize(nodes: Nodes, joint: str) -> tuple[str, str]:
    """The softmax of each row, and a column of the logarithms of their sums of exponentials."""
    largest = nodes.reduce_rows("ReduceMax", joint)
    terms = nodes.add("Exp", nodes.add("Sub", joint, largest))
    sums = nodes.reduce_rows("ReduceSum", terms)
    return nodes.add("Div", terms, sums), nodes.add("Add", nodes.add("Log", sums), largest)


def _squared_distances(nodes: Nodes, mixture: Mixture, means: Float64Array, rows: str) -> str:
    factors = as_doubles(mixture.precisions_cholesky_, "precisions_cholesky_")
    layout = layout_of(mixture.covariance_type)
    if layout == "tied":  # whiten the rows once
        centre = means.mean(axis=0)
        rows = nodes.add("MatMul", nodes.add("Sub", rows, centre), factors)
        means, factors = (means - centre) @ factors, np.ones(len(means))
    arrays = [means, factors]
    if hasattr(mixture, "loadings_"):
        arrays += _low_rank_whitening(as_doubles(mixture.loadings_, "loadings_"), factors)

    def distance(rows: str, mean: str, factor: str, *low_rank: str) -> str:
        z = nodes.add("MatMul" if layout == "full" else "Mul", nodes.add("Sub", rows, mean), factor)
        if low_rank:
            down, up = low_rank
            z = nodes.add("Sub", z, nodes.add("MatMul", nodes.add("MatMul", z, down), up))
        return nodes.reduce_rows("ReduceSumSquare", z, keepdims=False)

    return nodes.columns(distance, rows, *arrays)


def _low_rank_whitening(loadings: Float64Array, factors: Float64Array) -> list[Float64Array]:
    """For each component, matrices `down` and `up` such that z - z @ down @ up is white.

    z is a row that the diagonal has scaled. With the loadings so scaled written as U S V, its
    covariance is I + V' S^2 V, whose inverse square root is I - V' (1 - 1 / sqrt(1 + S^2)) V.
    """
    _, s, v = np.linalg.svd(loadings * factors[:, None, :], full_matrices=False)
    return [v.transpose(0, 2, 1), (1 - 1 / np.hypot(1, s))[:, :, None] * v]
