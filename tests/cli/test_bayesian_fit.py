"""fit --weight-prior."""

import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose

PRIOR = "--weight-prior", "dirichlet-distribution"


def test_it_ends_where_scikit_learn_does(bellmix, faithful):
    numbers = "--weight-concentration", 0.01, "--mean-precision", 0.5, "--degrees-of-freedom", 3
    line = "fit", faithful, "-k", 6, *PRIOR, *numbers, "--tol", 1e-9, "--reg-covar", 0
    fit = bellmix.json(*line, "--algorithm", "em", "--max-iter", 1000)
    assert "went unused" in bellmix.notes
    theirs = sklearn.mixture.BayesianGaussianMixture(
        n_components=6,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=0.01,
        mean_precision_prior=0.5,
        degrees_of_freedom_prior=3,
        tol=1e-9,
        max_iter=1000,
        reg_covar=0,
        random_state=0,
    ).fit(pd.read_csv(faithful)[fit["columns"]])
    assert_allclose(fit["lower_bound"], theirs.lower_bound_, 1e-9)
    assert_allclose(np.sort(fit["weights"]), np.sort(theirs.weights_), 1e-5)
    assert bellmix.json(*line)["lower_bound"] > theirs.lower_bound_ + 1


def test_it_carries_on_from_a_checkpoint_of_the_same_prior(bellmix, penguins):
    fit = "fit", penguins, "-k", 5, "--columns", "3..6", "--algorithm", "em"
    whole = bellmix.json(*fit, *PRIOR)
    bellmix(*fit, *PRIOR, "--max-iter", 3, "--checkpoint", "state")
    assert "or prior" in bellmix.error(*fit, "--checkpoint", "state")
    assert bellmix.json(*fit, *PRIOR, "--checkpoint", "state") == whole
    assert "after iteration 3" in bellmix.notes


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--mean-precision", 2), 2, "needs --weight-prior"),
        ((*PRIOR, "--weight-concentration", 0), 2, "more than 0"),
        ((*PRIOR, "--degrees-of-freedom", 0.5), 1, "more than 1"),
        ((*PRIOR, "--freeze", "means"), 1, "cannot freeze"),
    ],
)
def test_bad_options_are_refused(bellmix, faithful, options, status, cause):
    assert cause in bellmix.error("fit", faithful, "-k", 2, *options, status=status)
