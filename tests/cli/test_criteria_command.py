"""The command's BIC and AIC count what was fitted, and take row weights only as counts."""

import math

import pytest

TABLE = "x,share\n1,0.1\n2,0.2\n4,0.3\n8,0.3\n9,0.1\n"


@pytest.mark.parametrize(("frozen", "free"), [("means", 3), ("weights,covariances", 2)])
def test_frozen_parameters_are_not_counted(frozen, free, bellmix):
    fit = bellmix.json("fit", bellmix.write(TABLE), "--columns", "x", "-k", 2, "--freeze", frozen)
    assert fit["bic"] == pytest.approx(free * math.log(5) - 2 * fit["log_likelihood"])
    assert fit["aic"] == pytest.approx(2 * free - 2 * fit["log_likelihood"])


def test_proportions_give_a_fit_but_no_criterion(bellmix):
    data = bellmix.write(TABLE), "--weights", "share"
    fit = bellmix.summary(*data)
    assert (fit["bic"], fit["aic"], fit["means"]) == (None, None, [[pytest.approx(5)]])
    assert fit["log_likelihood"] < 0
    assert "no BIC or AIC: the row weights sum to 1 " in bellmix.notes
    assert "counts of rows" in bellmix.error("select", *data)
    prior = "--weight-prior", "dirichlet-process"
    assert "counts of rows" in bellmix.error("fit", *data, "-k", 2, *prior)
