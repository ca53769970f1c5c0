"""What stands for a missing value is never fitted silently."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture, NullValueWarning
from bellmix._input import arrays
from reference import normal

pytestmark = pytest.mark.filterwarnings("error::bellmix.NullValueWarning")

CLEAN = pd.DataFrame(normal(0, (50, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    "fit",
    [
        lambda X: GaussianMixture().fit(X),
        lambda X: GaussianMixture().fit_predict(X),
        lambda X: GaussianMixture().partial_fit(X),
        lambda X: GaussianMixture().fit(CLEAN).partial_fit(X),
        lambda X: GaussianMixture().fit(CLEAN).adapt(X),
        lambda X: BayesianGaussianMixture().fit(X),
        lambda X: bellmix.select(X, 1),
    ],
)
def test_every_way_of_fitting_names_the_column_and_the_remedy(fit):
    X = CLEAN.copy()
    X.loc[7, "b"] = -99999
    with pytest.warns(NullValueWarning, match="-99999 in column 'b'.*marginalize") as caught:
        fit(X)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", ["float32", "float64", "int16"])
def test_only_codes_that_are_far_off_and_count(kind):
    X = (normal(0, (300, 3)) * [10, 10, 600]).astype(kind)
    X[5, 1:] = -999
    with pytest.warns(NullValueWarning, match="holds -999 in column 1, far"):
        GaussianMixture().fit(X)
    GaussianMixture().fit(X, sample_weight=np.arange(300) != 5).score(X)


def test_a_matrix_for_a_gpu_copies_only_the_columns_in_doubt(monkeypatch):
    torch = pytest.importorskip("torch")
    X = normal(0, (300, 4)) * [1, 1, 600, 1]
    X[5, 1:], X[6, 3] = -999, np.nan
    monkeypatch.setattr(arrays, "is_on_gpu", torch.is_tensor)
    got, want = (arrays.Rows(rows).null_state() for rows in (torch.tensor(X), X))
    assert not got[[0, 2]].any()
    assert_array_equal(got[[1, 3]], want[[1, 3]])


TIMES = np.array([["2020-01-01"], ["NaT"], ["2020-01-05"]], "datetime64[ns]")


@pytest.mark.parametrize(
    "X",
    [
        TIMES,
        TIMES - TIMES[0],
        [list(row) for row in TIMES],
        np.array([[time] for time in TIMES[:, 0]], object),
        pd.DataFrame(TIMES),
        pd.DataFrame(TIMES - TIMES[0]),
        pd.Series(TIMES[:, 0]).dt.tz_localize("UTC").to_frame(),
        pl.DataFrame({"t": TIMES[:, 0]}),
    ],
)
def test_nat_is_a_missing_value(X):
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        GaussianMixture().fit(X)
    model = GaussianMixture(missing="marginalize", tol=1e-12).fit(X)
    assert_allclose(model.covariances_.item() ** 0.5, 2 * 86400e9, rtol=1e-4)
    assert_allclose(model.impute(X)[1], model.means_[0])


def test_nat_in_other_arguments():
    with pytest.raises(ValueError, match="nan"):
        GaussianMixture(means_init=TIMES[1:2]).fit(TIMES[::2])
    with pytest.raises(ValueError, match="weight of row 1 is nan"):
        GaussianMixture().fit([[0], [1], [2]], sample_weight=(TIMES - TIMES[0])[:, 0])
