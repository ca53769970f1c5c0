"""The values that string arguments take, as types for a checker such as mypy."""

from typing import Literal

CovarianceType = Literal[
    "full", "diag", "tied", "spherical", "factor",
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE",
    "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV",
]  # fmt: skip
Algorithm = Literal["auto", "em"]
InitParams = Literal["kmeans", "k-means++", "random_from_data", "random"]
Missing = Literal["error", "marginalize"]
ParameterName = Literal["weights", "means", "covariances"]
WeightPrior = Literal["dirichlet_process", "dirichlet_distribution"]
Criterion = Literal["bic", "aic", "icl"]
ModelFormat = Literal["auto", "bmx", "json", "kaldi", "kaldi-text", "yael"]
ArchiveFormat = Literal["auto", "ark", "scp"]
FisherConvention = Literal["vlfeat", "yael", "skimage"]
FisherPart = Literal["weights", "means", "variances", "pooled"]
PwlFunction = Literal[
    "sigmoid", "tanh", "relu", "leaky_relu", "identity", "clip", "exp", "log", "softplus"
]
