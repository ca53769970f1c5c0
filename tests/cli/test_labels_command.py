"""fit with --labels, --labels-init and --freeze-only."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

MEASURED = "-k", 3, "--columns", "3..6", "--missing", "drop"


def test_classes_become_components_in_order(bellmix, penguins):
    frame = pd.read_csv(penguins)
    means = frame.groupby("species")[list(frame.columns[2:6])].mean()
    fit = bellmix.json("fit", penguins, *MEASURED, "--labels", "species")
    assert fit["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert "342 of 342 rows have labels; from 0, the components are Adelie" in bellmix.notes
    assert_allclose(fit["means"], means)
    start = "fit", penguins, *MEASURED, "--labels-init", "species"
    assert_allclose(bellmix.json(*start, "--max-iter", 0)["means"], means)
    assert bellmix.json(*start)["log_likelihood"] > fit["log_likelihood"] + 1


def test_numbers_sort_by_value_and_are_not_fitted(bellmix):
    x = np.random.default_rng(0).normal(np.tile([0, 20], 30))
    labels = ["10", "9", "10.0", "-1", "NA", ""] * 10
    bellmix.write("x,class\n" + "".join(f"{a},{b}\n" for a, b in zip(x, labels, strict=True)))
    fit = bellmix.json("fit", "data.csv", "-k", 2, "--labels", "class")
    assert (fit["columns"], fit["classes"]) == (["x"], ["9", "10"])
    assert "30 of 60 rows" in bellmix.notes
    assert_allclose(np.ravel(fit["means"]), [x[1::2].mean(), x[::2].mean()])


def test_single_components_are_frozen(bellmix, penguins):
    arguments = "fit", penguins, *MEASURED, "--labels-init", "species"
    start = bellmix.json(*arguments, "--max-iter", 0)
    fit = bellmix.json(*arguments, "--freeze", "means", "--freeze-only", "0,2")
    assert [a == b for a, b in zip(fit["means"], start["means"], strict=True)] == [1, 0, 1]
    assert round(fit["aic"] / 2 + fit["log_likelihood"]) == 2 + 4 + 30


def test_mistakes_are_named(bellmix, penguins):
    fit = "fit", penguins, "-k", 2, "--columns", "3..6"
    assert 'line 278, column 1 (species): "Chinstrap" makes 3 classes, but -k is 2' in (
        bellmix.error(*fit, "--labels", "species")
    )
    assert "--labels" in bellmix.error(*fit, "--labels", "kind")
    assert "one column" in bellmix.error(*fit, "--labels", "sex,year")
    assert "not both" in bellmix.error(*fit, "--labels", "sex", "--labels-init", "sex", status=2)
    assert "from 0 to 1" in bellmix.error(*fit, "--freeze", "means", "--freeze-only", "0,2")
    assert "needs --freeze" in bellmix.error(*fit, "--freeze-only", "0", status=2)
