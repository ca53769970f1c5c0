"""Missing values by default, and impute, regress, marginal and condition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
HOLED = "x,y\n0,0\n1,2\n2,1\n3,3\n4,NA\n"
EXACTLY = "--reg-covar", 0, "--tol", 1e-15


@pytest.fixture
def line(bellmix):
    """One Gaussian with mean (2, 1.9), in which y = 0.3 + 0.8 x with variance 0.45."""
    bellmix("fit", bellmix.write(HOLED), "-k", 1, *EXACTLY, "-o", "line.bmx")
    return "line.bmx"


def test_holes_are_marginalized_by_default(bellmix):
    fit = bellmix.summary(bellmix.write(HOLED), *EXACTLY)
    assert "1 cell is missing, in 1 of 5 rows" in bellmix.notes
    assert fit["n_rows"] == 5
    assert_allclose(fit["means"], [[2, 1.9]], atol=1e-6)
    assert_allclose(fit["covariances"], [[[2, 1.6], [1.6, 1.73]]], atol=1e-6)


def test_the_weather_fits_as_it_is_in_memory_or_from_disk(bellmix, data_dir):
    options = "fit", data_dir / "tables/nyc-weather.csv", "-k", 3, "--max-iter", 5
    held = bellmix.json(*options)
    assert "23974 cells are missing" in bellmix.notes
    streamed = bellmix.json(*options, "--memory", "2M")
    assert "from disk" in bellmix.notes
    assert_allclose(streamed["log_likelihood"], held["log_likelihood"], rtol=1e-9)


@pytest.mark.parametrize("n", [1, 1000])
@pytest.mark.parametrize("memory", ["1G", "1"])
def test_a_column_with_nothing_observed_is_left_out(bellmix, n, memory):
    data = bellmix.write("b,a\n" + ",1\nNA,2\n" * n)
    fit = bellmix.summary(data, "--memory", memory)
    assert "left out what is empty" in bellmix.notes
    assert fit["columns"] == ["a"]
    assert_allclose(fit["means"], [[1.5]])
    assert bellmix.summary(data, "--missing", "drop")["columns"] == ["a"]
    assert "missing in every row" in bellmix.error("fit", data, "-k", 1, "--columns", "a,b")


def test_a_column_whose_values_begin_after_the_preview_is_used(bellmix):
    data = bellmix.write("a,b\n" + "1,\n2,NA\n" * 1000 + "1,5\n2,5\n")
    assert_allclose(bellmix.summary(data)["means"], [[1.5, 5]])


def test_rows_with_nothing_observed_keep_their_places(bellmix, model):
    text = f"{','.join(MEASURES)}\n,,,\n40,,,\n,,,\nNA,NA,NA,NA\n".encode()
    scores = bellmix.csv("score", model, "-", stdin=text)["log_density"]
    assert list(scores == 0) == [True, False, True, True]
    shares = bellmix.csv("predict", model, "-", "--proba", stdin=text)
    assert_allclose(shares.iloc[0, 1:], bellmix.json("show", model)["weights"], rtol=1e-14)


@pytest.mark.parametrize("below", ["", "Source: a survey,,\r\n,,\r\n"])
@pytest.mark.parametrize("command", ["score", "predict", "impute", "regress --target y"])
def test_a_spreadsheets_unused_rows_get_no_results(bellmix, command, below):
    table = "x,y,note\r\n1,2,a\r\n,,\r\n3,,b\r\n4,7,c\r\n"
    bellmix("fit", bellmix.write(table), "-k", 1, "-o", "m.bmx")
    clean = bellmix(*command.split(), "m.bmx", "data.csv")
    assert len(clean.splitlines()) == 5
    padded = bellmix.write(table + ",,\r\n" * 3 + below)
    copied = ",,\r\n" * 3 + below if command == "impute" else ""
    assert bellmix(*command.split(), "m.bmx", padded) == clean + copied
    assert "empty rows below the data" in bellmix.notes


def test_impute_changes_nothing_but_the_holes(bellmix, model, penguins):
    before, after = pd.read_csv(penguins), bellmix.csv("impute", model, penguins)
    assert "filled 8 missing cells in 2 of 344 rows" in bellmix.notes
    shown = bellmix.json("show", model)
    means = dict(zip(MEASURES, np.dot(shown["weights"], shown["means"]), strict=True))
    pd.testing.assert_frame_equal(after, before.fillna(means), check_dtype=False, rtol=1e-12)
    assert "Adelie,Torgersen,39.1,18.7,181,3750,male,2007" in bellmix("impute", model, penguins)


def test_impute_with_variances_and_chosen_columns(bellmix, line):
    data = bellmix.write("y,note,id,x\n,a,=1+1,4\n1,b,k,2\n", "new.csv")
    out = bellmix.csv("impute", line, data, "--variance", "--keep", "id")
    assert list(out) == ["y", "id", "x", "variance_x", "variance_y"]
    assert list(out.pop("id")) == ["=1+1", "k"]
    assert_allclose(out, [[3.5, 4, 0, 0.45], [1, 2, 0, 0]], atol=1e-6)


def test_impute_reads_float32_arrays(bellmix, line):
    np.save(bellmix.folder / "x.npy", np.float32([[4, np.nan], [0.1, 7]]))
    assert_allclose(bellmix.csv("impute", line, "x.npy"), [[4, 3.5], [0.1, 7]], atol=1e-6)


def test_regress_needs_only_the_given_columns(bellmix, line):
    data = bellmix.write("id,x\na,4\nb,\nc,0\n", "new.csv")
    out = bellmix.csv("regress", line, data, "--target", "y", "--keep", "id")
    assert list(out) == ["id", "mean_y", "variance_y"]
    assert_allclose(out.iloc[:, 1:], [[3.5, 0.45], [1.9, 1.73], [0.3, 0.45]], atol=1e-6)
    out = bellmix.csv("regress", line, data, "--target", "2", "--missing", "drop")
    assert_allclose(out, [[3.5, 0.45], [np.nan, np.nan], [0.3, 0.45]], atol=1e-6)


def test_regress_gives_the_targets_in_the_order_listed(bellmix, model, penguins):
    up, down = (bellmix.csv("regress", model, penguins, "--target", t) for t in ("1,4", "4,1"))
    assert list(down)[:2] == ["mean_body_mass_g", "mean_bill_length_mm"]
    pd.testing.assert_frame_equal(down[list(up)], up)


def test_marginal_and_condition_make_models_to_sample(bellmix, line, model):
    given = bellmix.json("condition", line, "--given", "x=-1", "-o", "y.bmx")
    assert given["columns"] == ["y"]
    assert_allclose([given["means"][0], given["covariances"][0][0]], [[-0.5], [0.45]], atol=1e-6)
    assert abs(bellmix.csv("sample", "y.bmx", "-n", 2000)["y"].mean() + 0.5) < 0.05
    whole, part = bellmix.json("show", model), bellmix.json("marginal", model, "--columns", "4,1")
    assert part["columns"] == [MEASURES[3], MEASURES[0]]
    assert part["covariances"] == np.array(whole["covariances"])[:, [3, 0]][:, :, [3, 0]].tolist()


def test_unnamed_columns_keep_their_numbers(bellmix):
    bellmix("fit", bellmix.write("0,0,1\n1,2,5\n2,1,3\n3,3,0\n5,1,1\n"), "-k", 1, "-o", "m.bmx")
    assert bellmix.json("condition", "m.bmx", "--given", "2=1")["columns"] == ["x1", "x3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("condition line.bmx --given x", "COLUMN=VALUE"),
        ("condition line.bmx --given x=1,5", "decimal point"),
        ("condition line.bmx --given x=NA", 'the value "NA"'),
        ("condition line.bmx --given x=1,x=2", "names x twice"),
        ("condition line.bmx --given x=1,y=2", "none is left"),
        ("marginal line.bmx --columns z", 'no column "z"'),
        ("regress line.bmx data.csv --target x,y", "none is left"),
    ],
)
def test_bad_columns_and_values_are_refused(bellmix, line, arguments, cause):
    assert cause in bellmix.error(*arguments.split())
