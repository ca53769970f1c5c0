"""Fisher vectors, against the other systems' own output and the plain formulas."""

import hypothesis
import numpy as np
import pytest
import skimage.feature
from hypothesis import strategies as st

from bellmix import fisher_vector
from reference import FLOATS, Evaluation, by_component, moved, random_case

G = [0.25, 0.75], [[0, 0], [2, 1]], [[1, 1], [4, 0.25]], "diag"
POINTS = np.array([[1, 1], [0, 0.5], [3, 2]])
MEANS, VARIANCES = (
    [0.089691, 0.235015, -0.191203, 0.552706],
    [-0.1937, -0.151185, -0.382492, 0.574124],
)
PUBLISHED = [
    ({"convention": "vlfeat"}, MEANS + VARIANCES),
    (
        {"improved": True},
        [0.194532, 0.314893, -0.284029, 0.482906, -0.285878, -0.252563, -0.401723, 0.492173],
    ),
    (
        {"convention": "yael"},
        [
            0.239322,
            0.15535,
            0.407058,
            -0.331173,
            0.957314,
            -0.335499,
            -0.261859,
            -0.662495,
            0.994412,
        ],
    ),
    ({"convention": "skimage"}, [-0.119661, 0.069086, *MEANS, *np.negative(VARIANCES)]),
]


def plain(X, model, convention, parts=None, raw=False, hard=False):
    """The vector before any power or normalisation."""
    n, w = len(X), model.weights_
    responsibilities = Evaluation(model, X).responsibilities
    if hard:
        responsibilities = np.eye(len(w))[responsibilities.argmax(1)]
    if convention == "vlfeat":
        responsibilities = responsibilities * (responsibilities >= 1e-6)
    sd = np.sqrt(by_component(model, model.covariances_))
    z = (X.astype(np.float64)[:, None] - model.means_) / sd
    counts = responsibilities.sum(0)
    first, second = (
        np.einsum("ij,ijd->jd", responsibilities, z),
        np.einsum("ij,ijd->jd", responsibilities, z**2 - 1),
    )
    U, V = first / np.sqrt(w)[:, None], second / np.sqrt(2 * w)[:, None]
    if convention == "yael":
        pooled = (second / sd).sum(1, keepdims=True)
        terms = {
            "weights": ((counts / w - counts[0] / w[0]) / np.sqrt(n * (1 / w + 1 / w[0])))[1:],
            "means": first / sd if raw else U / n**0.5,
            "variances": second / sd if raw else V / n**0.5,
            "pooled": pooled
            if raw
            else pooled * sd[:, :1] / np.sqrt(2 * z[:, 0].size * w[:, None]),
        }
    else:
        sign = -1 if convention == "skimage" else 1
        terms = {"weights": (counts / n - w) / w**0.5, "means": U / n, "variances": sign * V / n}
    parts = parts or ["weights", "means", "variances"][convention == "vlfeat" :]
    second_order = [terms[part] for part in ("variances", "pooled") if part in parts]
    blocks = [terms[part] for part in ("weights", "means") if part in parts]
    blocks += [np.hstack(second_order)] if second_order else []
    return np.concatenate([block.ravel() for block in blocks])


def assert_close(got, want, dtype):
    """Against the largest term, or what one row adds to a term if that is more."""
    bound = {"float32": 1e-4, "float64": 1e-9}[dtype] * np.abs(want).max(initial=0.01)
    assert got.dtype == dtype
    np.testing.assert_allclose(got, want, rtol=0, atol=bound)


@pytest.mark.parametrize(("options", "want"), PUBLISHED)
def test_the_systems_own_vectors(given, dtype, options, want):
    got = fisher_vector(POINTS.astype(dtype), given(*G), **options)
    np.testing.assert_allclose(got, want, rtol=0, atol=1.5e-6)


@pytest.mark.parametrize("options", [{}, {"improved": True}, {"improved": True, "alpha": 0.7}])
def test_scikit_images_vectors_of_sift(mixture, device, data_dir, dtype, options):
    X = np.fromfile(data_dir / "vectors/astronaut-sift.bvecs", np.uint8).reshape(-1, 132)[:, 4:]
    X = X.astype(np.float64)
    plain = {"algorithm": "em", "reg_covar": 10, "max_iter": 5}
    model = mixture(16, covariance_type="diag", device="cpu", **plain).fit(X)
    model.set_params(device=device)
    sets = [X, X[:1], X[100:300]]
    got = fisher_vector([each.astype(dtype) for each in sets], model, "skimage", **options)
    want = [skimage.feature.fisher_vector(each, model.to_sklearn(), **options) for each in sets]
    np.testing.assert_allclose(got, want, rtol=0, atol={"float32": 1e-4, "float64": 1e-8}[dtype])


@hypothesis.settings(max_examples=40, derandomize=True, database=None, deadline=None)
@hypothesis.given(st.data())
def test_every_option_at_any_shape_scale_and_offset(device, data):
    draw, flag = data.draw, st.booleans()
    sizes = draw(st.lists(st.sampled_from([0, 1, 7, 33, 300]), min_size=1, max_size=5))
    d, k = draw(st.sampled_from([1, 2, 5, 16, 37, 130])), draw(st.integers(1, 40))
    covariance_type = draw(st.sampled_from(["diag", "spherical"]))
    model, X = random_case(d * k, sum(sizes), d, k, covariance_type, draw(st.sampled_from([1, 9])))
    scale, offset = 10.0 ** draw(st.integers(-6, 6)), draw(st.sampled_from([0, 1e4]))
    dtype = draw(st.sampled_from(FLOATS))
    model = moved(model, scale, offset * scale).set_params(device=device)
    sets = np.split(((X + offset) * scale).astype(dtype), np.cumsum(sizes)[:-1])
    convention = draw(st.sampled_from(["yael", "skimage", "vlfeat"]))
    names = ["weights", "means", "variances", "pooled"][
        convention == "vlfeat" : 3 + (convention == "yael")
    ]
    options = {
        "parts": draw(st.none() | st.sets(st.sampled_from(names), min_size=1)),
        "raw": convention == "yael" and draw(flag),
        "hard": dtype == "float64" and draw(flag),
    }
    for rows, got in zip(sets, fisher_vector(sets, model, convention, **options), strict=True):
        want = plain(rows, model, convention, **options) if len(rows) else np.zeros_like(got)
        assert_close(got, want, dtype)


@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
@pytest.mark.parametrize("hard", [False, True])
def test_large_and_small_sets_give_the_same_bits_on_any_threads(
    monkeypatch, device, isa, dtype, hard
):
    if device != "cpu" and isa != "avx2":
        pytest.skip("the instruction set matters only to the CPU")
    monkeypatch.setenv("BELLMIX_ISA", isa)
    model, X = random_case(0, 3000, 24, 96, "diag", separation=25)
    sets = np.split(X.astype(dtype), [10, 10, 1900, 1901, 2000, 2300, 2350, 2700])
    got = [
        fisher_vector(sets, model.set_params(device=device, n_threads=n), hard=hard)
        for n in (1, 2, 5)
    ]
    assert got[0].tobytes() == got[1].tobytes() == got[2].tobytes()
    for index in (0, 3, 5):
        assert_close(got[0][index], plain(sets[index], model, "vlfeat", hard=hard), dtype)


@pytest.mark.parametrize(("d", "k"), [(2, 5), (64, 129), (64, 301)])
def test_vlfeat_leaves_out_slight_responsibilities(given, dtype, d, k):
    """The rows lie at the first mean, and the other responsibilities lie on both sides of 1e-6."""
    responsibilities = np.r_[1, np.resize([1.1e-6, 0.9e-6], k - 1)]
    means = np.sqrt(-2 * np.log(responsibilities))[:, None] * np.eye(d)[np.arange(k) % d]
    model = given(np.full(k, 1 / k), means, np.ones((k, d)), "diag")
    terms = fisher_vector(np.zeros((70, d), dtype), model, parts=["variances"]).reshape(k, d)
    np.testing.assert_array_equal(terms.any(1), responsibilities > 1e-6)


def test_the_power_and_the_norm_are_separate(given):
    model = given(*G)
    bare = fisher_vector(POINTS, model)
    rooted = fisher_vector(POINTS, model, signed_power=True, alpha=0.25)
    np.testing.assert_allclose(rooted, np.sign(bare) * abs(bare) ** 0.25)
    unit = fisher_vector(POINTS, model, normalize=True)
    np.testing.assert_allclose(unit, bare / np.linalg.norm(bare))


@pytest.mark.parametrize("convention", ["vlfeat", "yael", "skimage"])
def test_a_component_of_no_weight_has_terms_of_zero(given, convention):
    weight = 9e-7 if convention == "vlfeat" else 0
    model = given([weight, 0.25, 0.75], [[1, 1], *G[1]], [[1e-9, 1e-9], *G[2]], "diag")
    got = fisher_vector(POINTS, model, convention, improved=True)
    parts = {"parts": ["means", "variances"]}
    assert np.isfinite(got).all()
    blocks = fisher_vector(POINTS, model, convention, **parts).reshape(2, 3, 2)
    assert not blocks[:, 0].any()
    np.testing.assert_allclose(
        blocks[:, 1:].ravel(), fisher_vector(POINTS, given(*G), convention, **parts)
    )


def test_the_forms_of_many_sets(given):
    model, single = given(*G), POINTS.astype(np.float32)
    want = np.tile(fisher_vector(POINTS.tolist(), model), (2, 1))
    for sets in np.stack([POINTS] * 2), (POINTS, single), iter([POINTS.tolist()] * 2):
        np.testing.assert_array_equal(fisher_vector(sets, model), want)
    np.testing.assert_allclose(fisher_vector(POINTS, model.to_sklearn()), want[0])
    assert fisher_vector([], model).shape == (0, 8)
    parts = np.array(["means", "variances"])
    np.testing.assert_array_equal(fisher_vector(POINTS, model, parts=parts), want[0])
    assert fisher_vector([np.empty((0, 2)), single], model, improved=True).dtype == np.float32


def test_faults_are_named(given):
    model, incomplete = given(*G), np.array([[0, 0], [0, np.nan]])
    for X, options, message in [
        ([POINTS, POINTS, incomplete, incomplete], {}, "set 2: .*NaN at row 1, column 1"),
        ([POINTS, np.r_[np.zeros((9000, 2)), incomplete]], {}, "set 1: .*NaN at row 9001"),
        ([POINTS, np.zeros((2, 3))], {}, "set 1: X has 3 features"),
        (np.float32([[1e30, 0]]), {}, "overflow"),
        (POINTS, {"convention": "opencv"}, "convention must be one of"),
        (POINTS, {"parts": ["weights"]}, "no terms for the weights"),
        (POINTS, {"parts": ["pooled"]}, "only the yael"),
        (POINTS, {"parts": []}, "no terms"),
        (POINTS, {"raw": True}, "only the yael"),
        (POINTS, {"alpha": 0}, "alpha is 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            fisher_vector(X, model, **options)
    with pytest.raises(ValueError, match="the model's is full"):
        fisher_vector(POINTS, given([1], [[0, 0]], [np.eye(2)]))
