"""bootstrap, lrt and predict --uncertainty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    ("form", "n_lines"), [("VEV", 12), ("diag", 10), ("tied", 9), ("spherical", 8)]
)
def test_each_parameter_gets_a_line(bellmix, faithful, form, n_lines):
    fit = bellmix.json("fit", faithful, "-k", 2, "--covariance", form, "-o", "m.bmx")
    table = bellmix.csv("bootstrap", "m.bmx", faithful, "--replicates", 200)
    assert len(table) == n_lines
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()
    assert_allclose(table.upper - table.lower, 3.92 * table.standard_error, rtol=0.2)
    means = table[table.parameter == "mean"]
    assert list(means.column) == ["eruptions", "waiting"] * 2
    assert list(means.estimate) == list(np.ravel(fit["means"]))
    assert table.estimate.iloc[-1] == np.ravel(fit["covariances"])[-1]
    assert table.component.isna().sum() == 3 * (form == "tied")
    assert table.other_column.notna().sum() == {"VEV": 2, "tied": 1}.get(form, 0)


def test_lrt_prints_each_test(bellmix, faithful):
    options = "--covariance", "EEE", "--replicates", 19, "--max-components", 3
    table = bellmix.csv("lrt", faithful, *options)
    assert list(table.p_value) == [0.05, 0.05]
    assert_allclose(table.statistic, [299.22, 27.74], atol=0.02)  # from mclust's BICs
    assert "stop at 3 components, which is --max-components" in bellmix.notes


def test_mistakes_are_named(bellmix, faithful, model, penguins):
    assert "repeat the rows" in bellmix.error("lrt", faithful, "--weights", "waiting", status=2)
    assert "alpha is 5" in bellmix.error("lrt", faithful, "--alpha", 5)
    assert "confidence is 95" in bellmix.error("bootstrap", model, penguins, "--confidence", 95)
    assert "bill_length_mm" in bellmix.error("bootstrap", model, faithful)


def test_uncertainty_is_the_other_components_probability(bellmix, model, penguins):
    table = bellmix.csv("predict", model, penguins, "--missing", "drop", "--uncertainty", "--proba")
    assert list(table) == ["component", "uncertainty", "p0", "p1", "p2"]
    others = np.sort(table[["p0", "p1", "p2"]])[:, :2].sum(1)
    assert_allclose(table.uncertainty, others, rtol=1e-12)
    alone = bellmix.csv("predict", model, penguins, "--missing", "drop", "--uncertainty")
    assert alone.equals(table[["component", "uncertainty"]])


def test_labels_stay_with_their_rows(bellmix, penguins):
    bellmix("fit", penguins, "-k", 2, "--columns", "3..6", "--labels", "sex", "-o", "m.bmx")
    table = bellmix.csv("bootstrap", "m.bmx", penguins, "--labels", "sex", "--replicates", 400)
    assert table.standard_error[0] == pytest.approx(0.5 / 340**0.5, rel=0.12)
    assert "no finished fit" in bellmix.error("bootstrap", "m.bmx", penguins)
