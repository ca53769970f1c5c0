"""Choosing k and the covariance type."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

import bellmix
from bellmix import GaussianMixture
from reference import by_component, normal

MCLUST_NAMES = {"spherical": "VII", "diag": "VVI", "tied": "EEE", "full": "VVV"}


def choice(selection):
    return selection.best.n_components, selection.best.covariance_type


def rows_of(selection):
    return {(row["n_components"], row["covariance_type"]): row for row in selection.table}


def covariances(model):
    covariance = by_component(model, model.covariances_)
    return (
        covariance
        if covariance.ndim == 3
        else np.array([np.diag(variances) for variances in covariance])
    )


def log_joint(model, X):
    """By SciPy, over the columns that each row has."""
    out = np.tile(np.log(model.weights_), (len(X), 1))
    for seen in np.unique(~np.isnan(X), axis=0):
        rows = (~np.isnan(X) == seen).all(1)
        for j, (mean, matrix) in enumerate(zip(model.means_, covariances(model), strict=True)):
            if seen.any():
                gaussian = multivariate_normal(mean[seen], matrix[np.ix_(seen, seen)])
                out[rows, j] += gaussian.logpdf(X[rows][:, seen])
    return out


def three_clusters(n=100):
    return normal(0, (3 * n, 2)) + np.repeat([[0, 0], [10, 0], [0, 10]], n, axis=0)


def test_picks_three_and_returns_every_score():
    selection = bellmix.select(three_clusters(), range(1, 7))
    assert selection.best.n_components == 3
    assert len(rows_of(selection)) == len(pd.DataFrame(selection.table)) == 24
    bics = [row["bic"] for row in selection.table if not row["flaw"]]
    assert bics == sorted(bics)
    assert selection.best.bic(three_clusters()) == pytest.approx(bics[0], rel=1e-12)
    assert selection.best.converged_
    assert (np.diff(selection.best.weights_.astype("float32")) <= 0).all()


# The best of mclust 6.0.0's mclustBIC over VII, VVI, EEE and VVV, with its sign changed.
@pytest.mark.parametrize(
    ("name", "theirs"),
    [("faithful", 2314.3163), ("iris", 574.0178), ("acidity", 392.0723), ("wine", 6969.373)],
)
def test_is_as_good_as_mclust(table, name, theirs):
    X = table(name)
    selection = bellmix.select(X)
    best = selection.best
    assert best.bic(X) <= theirs + 1e-4
    assert best.weights_.min() * len(X) > 2
    standardised = covariances(best) / np.outer(X.std(0), X.std(0))
    assert np.linalg.eigvalsh(standardised).min() > 1e-3


@pytest.mark.parametrize("name", ["faithful", "iris"])
def test_matches_or_beats_each_cell_of_mclust(table, data_dir, name):
    theirs = pd.read_csv(data_dir / f"tables/mclust-bic-{name}.csv")
    for row in bellmix.select(table(name), range(1, 6)).table:
        bic = -theirs[MCLUST_NAMES[row["covariance_type"]]][row["n_components"] - 1]
        assert row["bic"] <= bic + 0.01, row


def test_reaches_the_optimum_that_mclust_stops_short_of(table):
    selection = bellmix.select(table("faithful"), 3, "tied")
    assert selection.table[0]["log_likelihood"] == pytest.approx(-1126.3159, abs=1e-4)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    d=st.integers(1, 4),
    has_missing=st.booleans(),
    weighted=st.booleans(),
    criterion=st.sampled_from(["bic", "aic", "icl"]),
)
def test_the_table_agrees_with_scipy(seed, d, has_missing, weighted, criterion):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(80, d)) + 3 * rng.integers(2, size=(80, 1))) * 10.0 ** rng.integers(
        2, size=d
    )
    X[has_missing & (rng.random(X.shape) < 0.1)] = np.nan
    weights = rng.integers(4, size=80) if weighted else np.ones(80)
    selection = bellmix.select(
        X, [3, 1, 2, 2], criterion=criterion, sample_weight=weights, missing="marginalize"
    )
    assert len(selection.table) == 12
    values = [row[criterion] for row in selection.table if not row["flaw"]]
    assert values == sorted(values)
    for (k, covariance_type), row in rows_of(selection).items():
        if row["collapsed"]:
            continue
        joint = log_joint(selection.model(k, covariance_type), X)
        free = {"full": k * d * (d + 1) / 2, "tied": d * (d + 1) / 2, "diag": k * d}
        p = k - 1 + k * d + free.get(covariance_type, k)
        total, penalty = weights @ logsumexp(joint, axis=1), p * np.log(weights.sum())
        want = [
            p,
            total,
            penalty - 2 * total,
            2 * p - 2 * total,
            penalty - 2 * weights @ joint.max(1),
        ]
        got = [row[key] for key in ("n_parameters", "log_likelihood", "bic", "aic", "icl")]
        assert got == pytest.approx(want, rel=1e-10)


def test_icl_prefers_clusters_that_do_not_overlap(table):
    assert bellmix.select(table("faithful"), range(1, 5), criterion="icl").best.n_components == 2


def test_finds_clusters_in_a_column_that_k_means_cannot_see():
    X = normal(0, (300, 3)) * [1e-3, 1e3, 1e3]
    X[:, 0] += np.repeat([0, 0.01, 0.02], 100)
    selection = bellmix.select(X, range(1, 6))
    assert np.sort(selection.best.means_[:, 0]) == pytest.approx([0, 0.01, 0.02], abs=5e-4)


def test_whole_weights_are_repeated_rows(blobs):
    weights = np.arange(300) % 3
    weighted = bellmix.select(blobs, range(1, 4), sample_weight=weights)
    repeated = bellmix.select(blobs.repeat(weights, axis=0), range(1, 4))
    assert choice(weighted) == choice(repeated)
    assert weighted.table[0]["bic"] == pytest.approx(repeated.table[0]["bic"], abs=1e-3)


@pytest.mark.parametrize("n", [100, 1500])
def test_threads_do_not_change_the_bits(n):
    X = three_clusters(n)
    one, many = (bellmix.select(X, range(2, 5), n_threads=count) for count in (1, 5))
    assert one.table == many.table
    assert np.array_equal(one.best.covariances_, many.best.covariances_)


def test_a_small_far_cluster_survives_the_sample(dtype):
    X = np.vstack([normal(0, (30000, 2)), 5 + normal(1, (10000, 2)), normal(2, (12, 2)) - 40])
    selection = bellmix.select(X.astype(dtype), range(1, 6), ["diag"])
    assert selection.best.weights_ * len(X) == pytest.approx([30000, 10000, 12], rel=0.01)
    assert not any(row["n_dropped"] for row in selection.table)


def test_counts_need_not_be_neighbours():
    X = normal(0, (480, 2)) + 12 * np.indices((4, 4)).reshape(2, -1).T.repeat(30, axis=0)
    best = bellmix.select(X, [2, 4, 16, 32], "spherical").best
    assert best.weights_ == pytest.approx([1 / 16] * 16, abs=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("reg_covar", ["auto", 0])
def test_a_point_mass_is_marked_at_any_scale(scale, reg_covar):
    X = scale * np.vstack([np.zeros((50, 3)), 5 + normal(0, (50, 3))])
    selection = bellmix.select(X, [1, 2], reg_covar=reg_covar)
    assert choice(selection) == (2, "tied")
    for row in selection.table[5:]:
        assert row["collapsed"]
        assert row["flaw"].startswith("repeated values in column")


def test_a_start_that_collapses_gives_way_to_one_that_does_not():
    X = np.vstack([np.full((60, 2), 0.3), normal(0, (300, 2))])
    selection = bellmix.select(X, [1, 2])
    assert selection.best.n_components == 1
    assert rows_of(selection)[2, "spherical"]["n_dropped"] > 0


@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_tight_cluster_is_not_collapsed(width, scale):
    X = scale * np.vstack([0.3 + width * normal(1, (60, 2)), normal(0, (300, 2))])
    selection = bellmix.select(X, [1, 2], ["full"])
    assert selection.best.weights_ * 360 == pytest.approx([300, 60], abs=1)


def test_thin_lines_are_not_collapsed_but_exact_ones_are():
    t, noise = normal(0, 200), normal(1, 200)
    slopes = np.repeat([1, -0.7], 100)
    thin = bellmix.select(np.c_[t, slopes * t + 1e-4 * noise], [1, 2], "full")
    exact = bellmix.select(np.c_[t, slopes * t], [1, 2], "full")
    assert np.linalg.eigvalsh(thin.best.covariances_)[:, 0].max() < 2e-6
    assert np.linalg.eigvalsh(exact.best.covariances_).min() > 0.01


@pytest.mark.parametrize("step", [1e-4, 1, 1e4])
def test_rounding_makes_no_clusters(step):
    X = step * np.round(1.2 * normal(0, (400, 2)))
    assert bellmix.select(X, range(1, 7)).best.n_components == 1


def test_clusters_survive_rounding():
    assert bellmix.select(np.round(0.7 * three_clusters()), range(1, 6)).best.n_components == 3


@pytest.mark.parametrize(("n", "d"), [(30, 1), (40, 2), (60, 5)])
def test_chance_in_a_few_rows_makes_no_clusters(n, d):
    chosen = [bellmix.select(normal(seed, (n, d)), range(1, 5), "full").best for seed in range(6)]
    assert min(n * best.weights_.min() for best in chosen) > 2 * (d + 1)


def test_a_gross_outlier_does_not_hide_the_clusters():
    best = bellmix.select(np.vstack([three_clusters(), [[999, 999]]]), range(1, 6)).best
    assert best.weights_ * 301 == pytest.approx([100, 100, 100, 1], abs=0.01)


@pytest.mark.parametrize("scale", [1, 1e7])
@pytest.mark.parametrize("extra", ["constant", "sum"])
def test_a_redundant_column_collapses_nothing(extra, scale, dtype):
    X = scale * three_clusters()
    X = np.c_[X, X.sum(1) if extra == "sum" else np.full(300, 2013.0)].astype(dtype)
    selection = bellmix.select(X, range(1, 5))
    assert selection.best.n_components == 3
    assert not any(row["flaw"] for row in selection.table if row["n_components"] <= 3)


def test_identical_rows_are_one_component():
    assert bellmix.select(np.ones((20, 2))).best.n_components == 1


def test_more_columns_than_rows_rule_out_matrices():
    selection = bellmix.select(normal(0, (12, 30)), [1, 2])
    for (_, covariance_type), row in rows_of(selection).items():
        assert covariance_type in ("diag", "spherical") or row["flaw"] == "too few rows"


def test_more_components_than_rows_are_listed_last():
    selection = bellmix.select(normal(0, (5, 1)), range(1, 8), "full")
    assert [row["flaw"] for row in selection.table[5:]] == ["more components than rows"] * 2
    assert np.isnan(selection.table[-1]["bic"])
    assert not selection.table[-1]["collapsed"]
    with pytest.raises(ValueError, match="no fit has 7"):
        selection.model(7, "full")


def test_nothing_to_choose_names_the_cause():
    X = pd.DataFrame({"size": normal(0, 200), "flag": np.arange(200) % 2})
    X["size"] += 30 * X["flag"]
    with pytest.raises(ValueError, match=r'every fit collapsed.*column "flag"'):
        bellmix.select(X, 2, "diag")


def test_the_best_carries_the_arguments_and_names(blobs):
    frame = pd.DataFrame(blobs, columns=["a", "b"])
    selection = pickle.loads(pickle.dumps(bellmix.select(frame, [3], random_state=4, n_threads=1)))
    best = selection.best
    assert type(best) is GaussianMixture
    assert (best.random_state, best.n_threads, list(best.feature_names_in_)) == (4, 1, ["a", "b"])
    assert best.lower_bound_ == pytest.approx(best.score(frame), abs=1e-6)
    assert best.set_params(warm_start=True).fit(frame).n_iter_ <= 2
    assert "*" in repr(selection).splitlines()[2]


def test_an_unconverged_choice_warns(blobs):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert bellmix.select(blobs, 3, max_iter=2).best.n_iter_ == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_components": []}, ValueError, "n_components"),
        ({"n_components": [0, 1]}, ValueError, "n_components"),
        ({"n_components": 2.5}, ValueError, "n_components"),
        ({"n_components": range(1, 10**12)}, ValueError, "1024"),
        ({"n_components": [10**7]}, ValueError, "limit"),
        ({"n_components": [301]}, ValueError, "300 rows"),
        ({"covariance_types": ["round"]}, ValueError, "covariance_types"),
        ({"covariance_type": "full"}, TypeError, "covariance_types"),
        ({"criterion": "mdl"}, ValueError, "criterion"),
        ({"means_init": [[0, 0]]}, TypeError, "means_init"),
        ({"freeze": ["means"]}, TypeError, "freeze"),
        ({"n_init": 10**9}, ValueError, "restarts are too many"),
        ({"tol": -1}, ValueError, "tol"),
        ({"max_iter": 0}, ValueError, "max_iter"),
        ({"sample_weight": np.full(300, 1 / 300)}, ValueError, "counts of rows"),
        ({"sample_weight": np.zeros(300)}, ValueError, "weight is not zero"),
        ({"device": "abacus"}, RuntimeError, "abacus"),
    ],
)
def test_bad_arguments(blobs, arguments, error, message):
    with pytest.raises(error, match=message):
        bellmix.select(blobs, **arguments)


def test_holes_are_refused_unless_asked_for(blobs):
    blobs[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7, column 1"):
        bellmix.select(blobs)
    blobs[:, 1] = np.nan
    with pytest.raises(ValueError, match="column 1"):
        bellmix.select(blobs, missing="marginalize")


@pytest.mark.parametrize("weight", [None, 3])
def test_the_chosen_mixture_remembers_its_rows_in_partial_fit(weight):
    X = normal(0, (500, 1))
    best = bellmix.select(X, 1, "full", sample_weight=weight, learning_decay=1).best
    total = 500 * (weight or 1)
    want = (total * X.mean() + 100) / (total + 1)
    assert best.partial_fit([[100]]).means_.item() == pytest.approx(want, rel=1e-12)
