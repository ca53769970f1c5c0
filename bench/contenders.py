"""One EM iteration in each library.

Each function takes a model and rows, and returns a call that does one iteration from that model
and gives the mean log density it found.
"""

from collections.abc import Callable

import numpy as np

from bellmix import GaussianMixture

Step = Callable[[], float]


def bellmix_step(model: GaussianMixture, X: np.ndarray) -> Step:
    """A whole public call, which also checks the rows and converts the model in and out."""
    fresh = GaussianMixture(
        model.n_components,
        covariance_type=model.covariance_type,
        reg_covar=model.reg_covar,
        max_iter=1,
        weights_init=model.weights_,
        means_init=model.means_,
        precisions_init=model.precisions_,
    )
    return lambda: fresh.fit(X).lower_bound_


def sklearn_step(model: GaussianMixture, X: np.ndarray) -> Step:
    """Only the body of its loop: `fit` would add a second E-step."""
    theirs = model.to_sklearn()

    def step() -> float:
        for name in ("weights_", "means_", "precisions_cholesky_"):
            setattr(theirs, name, getattr(model, name).astype(X.dtype))
        lower_bound, log_responsibilities = theirs._e_step(X)
        theirs._m_step(X, log_responsibilities)
        return float(lower_bound)

    return step


def torchgmm_step(model: GaussianMixture, X: np.ndarray) -> Step:
    """Only the body of its loop, on all rows at once, without Lightning's trainer."""
    import torch  # slow to import, and only this contender's process needs it
    from torchgmm.bayes.gmm.lightning_module import GaussianMixtureLightningModule
    from torchgmm.bayes.gmm.model import GaussianMixtureModel, GaussianMixtureModelConfig

    rows = torch.from_numpy(X)
    torch.set_default_dtype(rows.dtype)
    config = GaussianMixtureModelConfig(*model.means_.shape, model.covariance_type)
    theirs = GaussianMixtureModel(config)
    loop = GaussianMixtureLightningModule(theirs, covariance_regularization=model.reg_covar)

    def step() -> float:
        theirs.component_probs.copy_(torch.from_numpy(model.weights_))
        theirs.means.copy_(torch.from_numpy(model.means_))
        theirs.precisions_cholesky.copy_(torch.from_numpy(model.precisions_cholesky_))
        loop.metric_nll.reset()
        loop.on_train_epoch_start()
        loop.nonparametric_training_step(rows, 0)
        loop.nonparametric_training_epoch_end()
        return -float(loop.metric_nll.compute())

    return step


def onedal_step(model: GaussianMixture, X: np.ndarray) -> Step:
    """Intel's `em_gmm`, held to one iteration. The density is NaN where it refuses the model."""
    import daal4py  # only this contender's process needs it

    theirs = daal4py.em_gmm(
        model.n_components,
        fptype="float" if X.dtype == np.float32 else "double",
        maxIterations=1,
        regularizationFactor=model.reg_covar,
        covarianceStorage="full" if model.covariance_type == "full" else "diagonal",
    )
    weights, means, *covariances = (
        np.atleast_2d(values).astype(X.dtype)
        for values in (model.weights_, model.means_, *model.covariances_)
    )

    def step() -> float:
        try:
            return theirs.compute(X, weights, means, covariances).goalFunction.item() / len(X)
        except RuntimeError:
            return np.nan

    return step


CONTENDERS = {
    "bellmix": bellmix_step,
    "scikit-learn": sklearn_step,
    "torchgmm": torchgmm_step,
    "oneDAL": onedal_step,
}
