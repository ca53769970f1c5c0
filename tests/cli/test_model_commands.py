"""`score`, `predict`, `sample` and `show`."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal


@pytest.fixture
def shown(bellmix, model):
    return bellmix.json("show", model)


@pytest.fixture
def birds(penguins, shown):
    return pd.read_csv(penguins)[shown["columns"]].dropna()


def log_joint(shown, rows):
    components = zip(shown["weights"], shown["means"], shown["covariances"], strict=True)
    return np.transpose(
        [np.log(w) + multivariate_normal(m, c).logpdf(rows) for w, m, c in components]
    )


def test_score_gives_each_rows_log_density_in_order(bellmix, model, penguins, shown, birds):
    scores = bellmix.csv("score", model, penguins, "--missing", "drop")["log_density"]
    assert list(scores.index[scores.isna()]) == [3, 271]
    assert_allclose(scores.dropna(), logsumexp(log_joint(shown, birds), axis=1), atol=1e-9, rtol=0)
    assert "2 rows with missing values" in bellmix.notes


def test_predict_gives_labels_probabilities_and_kept_columns(
    bellmix, model, penguins, shown, birds
):
    out = bellmix.csv(
        "predict", model, penguins, "--missing", "drop", "--proba", "--keep", "year,1"
    )
    assert list(out) == ["year", "species", "component", "p0", "p1", "p2"]
    assert out[["year", "species"]].equals(pd.read_csv(penguins)[["year", "species"]])
    joint = log_joint(shown, birds)
    assert_array_equal(out["component"][birds.index], joint.argmax(axis=1))
    assert_allclose(out.iloc[birds.index, 3:], softmax(joint, axis=1), atol=1e-9, rtol=0)


def test_a_missing_value_can_be_an_error(bellmix, model, penguins):
    message = bellmix.error("score", model, penguins, "--missing", "error")
    assert "line 5, column 3 (bill_length_mm): the value is missing; --missing drop" in message


def test_columns_are_found_by_name_or_else_by_place(bellmix, model, birds):
    def score(frame, *options, header=True):
        return bellmix(
            "score", model, bellmix.write(frame.to_csv(index=False, header=header)), *options
        )

    expected = score(birds)
    assert score(birds.iloc[:, ::-1].assign(extra=1)) == expected
    assert score(birds.rename(columns=lambda name: name.replace("_", " ").title())) == expected
    assert score(birds.set_axis(list("abcd"), axis=1), "--columns", "a,b,c,d") == expected
    assert score(birds, header=False) == expected
    assert "taken in the model's order" in bellmix.notes


def test_other_columns_than_the_models_are_refused(bellmix, model):
    message = bellmix.error("score", model, bellmix.write("a,b,c,d\n1,2,3,4\n"))
    assert 'no column "bill_length_mm", which the model names' in message
    message = bellmix.error("score", model, bellmix.write("1,2,3\n"))
    assert "gives 3 columns, but the model has 4" in message


def test_a_model_remembers_which_unnamed_columns_it_took(bellmix):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    np.save(bellmix.folder / "rows.npy", rows)
    bellmix("fit", "rows.npy", "-k", 1, "--columns", "3,1", "-o", "m.bmx")
    out = bellmix.csv("score", "m.bmx", "rows.npy", "--keep", 2)
    expected = log_joint(bellmix.json("show", "m.bmx"), rows[:, [2, 0]])
    assert_allclose(out[["log_density"]], expected, atol=1e-9, rtol=0)
    assert_array_equal(out["x2"], rows[:, 1])


def test_no_rows_give_a_header_alone(bellmix, model, birds):
    assert bellmix("predict", model, bellmix.write(birds[:0].to_csv(index=False))) == "component\n"


def test_many_blocks_stay_in_order(bellmix):
    bellmix("fit", bellmix.write("x\n-1\n1\n"), "-k", 1, "--reg-covar", 0, "-o", "m.bmx")
    x = np.arange(150_000) / 1e4
    x[::1000] = np.nan
    text = pd.DataFrame({"id": range(len(x)), "x": x}).to_csv(index=False).encode()
    out = bellmix.csv("score", "m.bmx", "-", "--keep", "id", "--missing", "drop", stdin=text)
    assert_array_equal(out["id"], range(len(x)))
    assert_allclose(out["log_density"], -(x**2 + np.log(2 * np.pi)) / 2, rtol=1e-12)


def test_users_text_stays_text(bellmix):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "-5", 'a "b", c', "two\nlines", " é 看 ", "a;b"]
    frame = pd.DataFrame({"+name": texts, '=x,"y"': np.arange(8) ** 2})
    data = bellmix.write(frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC))
    assert bellmix.summary(data, "-o", "m.bmx")["columns"] == ['=x,"y"']
    out = csv.reader(io.StringIO(bellmix("predict", "m.bmx", data, "--keep", "+name")))
    assert [row[0] for row in out] == ["'+name", "'=1+1", "'@SUM(A1)", "'-2+3", *texts[3:]]
    drawn = bellmix("sample", "m.bmx")
    assert drawn.startswith('"\'=x,""y"""\n')
    assert len(bellmix.csv("score", "m.bmx", bellmix.write(drawn))) == 10


def test_a_sample_has_the_models_moments(bellmix, model, shown):
    drawn = bellmix.csv("sample", model, "-n", 40_000, "--labels")
    assert list(drawn) == [*shown["columns"], "component"]
    assert not drawn.duplicated().any()
    for j, rows in drawn.groupby("component")[shown["columns"]]:
        sd = np.sqrt(np.diag(shown["covariances"][j]))
        assert len(rows) / len(drawn) == pytest.approx(shown["weights"][j], abs=0.01)
        assert_allclose((rows.mean() - shown["means"][j]) / sd, 0, atol=5 / np.sqrt(len(rows)))
        assert_allclose(rows.std(), sd, rtol=5 / np.sqrt(len(rows)))


def test_a_sample_follows_its_seed(bellmix, model):
    first, again, other = (bellmix("sample", model, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("form", ["full", "diag", "tied", "spherical"])
def test_show_prints_what_fit_did_to_the_last_bit(bellmix, penguins, form):
    options = "-k", 3, "--columns", "3,4", "--missing", "drop", "--covariance", form
    fit = bellmix.json("fit", penguins, *options, "-o", "m.bmx")
    shown = bellmix.json("show", "m.bmx")
    assert shown == {key: fit[key] for key in shown}
    assert bellmix("show", "m.bmx") == bellmix("fit", penguins, *options)

    spread = np.array(fit["covariances"])
    variances = spread.diagonal(0, -2, -1) if form in ("full", "tied") else spread.reshape(3, -1)
    table = bellmix.csv("show", "m.bmx")
    assert_array_equal(table["weight"], fit["weights"])
    assert_array_equal(table.filter(like="mean_"), fit["means"])
    assert_array_equal(table.filter(like="sd_"), np.broadcast_to(np.sqrt(variances), (3, 2)))


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", "cut", None])
def test_a_bad_model_file_is_named(bellmix, model, content):
    if content is not None:
        bellmix.write(model.read_bytes()[:-9] if content == "cut" else content, "bad.bmx")
    assert "bad.bmx" in bellmix.error("show", "bad.bmx")


def test_a_model_is_not_taken_for_a_table(bellmix, model, penguins):
    for name in "-", "result.csv":
        assert "redirect" in bellmix.error("fit", penguins, "-k", 1, "-o", name)
    assert "show --json" in bellmix.error("convert", model, "-", status=2)
    assert "is a model" in bellmix.error("score", model, model)
    assert list(bellmix.folder.iterdir()) == [model]


def test_data_in_place_of_a_model_is_pointed_out(bellmix, penguins, model):
    for line in (
        ("plot", penguins),
        ("predict", penguins, model),
        ("marginal", penguins, "--columns", 1),
        ("fit", penguins, "--init", penguins),
    ):
        assert "penguins.csv looks like data, not a model" in bellmix.error(*line)
    assert "No such file" in bellmix.error("show", "absent.csv")
