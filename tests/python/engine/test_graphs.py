"""Compiled graphs."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from reference import random_case
from tensor_reference import assert_accurate, assert_same_values, logits, quantized_truth


def posterior_graph(model, shape, dtype):
    graph = bellmix.Graph()
    joint = graph.mixture("joint", graph.input("rows", shape, dtype), model)
    graph.output(joint)
    graph.output(graph.softmax("posteriors", joint))
    graph.output(graph.logsumexp("density", joint))
    return graph


def log_joint(model, X):
    k, d = model.means_.shape
    covariances = model.covariances_
    if model.covariance_type in ("diag", "spherical"):
        covariances = covariances.reshape(k, -1, 1) * np.eye(d)
    covariances = np.broadcast_to(covariances, (k, d, d))
    centred = X.astype(np.float64) - model.means_[:, None]
    distances = (centred @ np.linalg.inv(covariances) * centred).sum(-1).T
    return np.log(model.weights_) - (distances + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (700, 3, 5), (301, 20, 37)])
def test_posteriors(n, d, k, covariance_type, dtype, device):
    model, X = random_case(0, 2 * n, d, k, covariance_type)
    atol, rtol, posterior_atol = (1e-3, 4e-6, 5e-4) if dtype == "float32" else (1e-9, 1e-12, 1e-9)
    with posterior_graph(model, (None, d), dtype).compile(n, device) as program:
        for rows in np.split(X.astype(dtype), 2):
            got, want = program.run({"rows": rows}), log_joint(model, rows)
            density = np.logaddexp.reduce(want, axis=1)
            assert all(array.dtype == dtype for array in got.values())
            assert_allclose(got["joint"], want, atol=atol, rtol=rtol)
            assert_allclose(got["density"], density, atol=atol, rtol=rtol)
            assert_allclose(got["posteriors"], np.exp(want - density[:, None]), atol=posterior_atol)


def test_yael_posteriors(device):
    model = bellmix.GaussianMixture.from_parameters(
        [0.25, 0.75], [[0, 0], [2, 1]], [[1, 1], [4, 0.25]], "diag"
    )
    program = posterior_graph(model, (None, 2), "float32").compile(3, device)
    model.means_ += 1  # the program keeps the model as it was, and needs neither it nor the graph
    del model
    gc.collect()
    got = program.run({"rows": [[1, 1], [0, 0.5], [3, 2]]})
    assert_allclose(got["posteriors"][:, 0], [0.122001, 0.444329, 0.004179], atol=1e-6)
    assert_allclose(got["density"], [-2.120449, -2.537981, -4.246372], atol=2e-6)


def test_a_bad_row_spoils_only_itself(covariance_type, device):
    model, X = random_case(1, 60, 5, 4, covariance_type)
    X = X.astype(np.float32).reshape(3, 20, 5)
    program = posterior_graph(model, (3, None, 5), "float32").compile(20, device)
    clean = program.run({"rows": X})["joint"]
    X[0, 3, 1], X[2, 19, 4] = np.nan, np.inf
    got, bad = program.run({"rows": X})["joint"], ~np.isfinite(X).all(-1)
    assert not np.isfinite(got[bad]).any()
    assert_allclose(got[~bad], clean[~bad], rtol=1e-6)


@pytest.mark.parametrize("name", ["float16", "float32"])
def test_a_chain_equals_its_calls(name, device):
    graph = bellmix.Graph()
    graph.input("x", (None, 1, 6), name)
    graph.input("centres", (9, 6), name)
    graph.squared_difference("gaps", "x", "centres")
    graph.logsumexp("far", "gaps", keepdims=True)
    graph.output(graph.log_softmax("y", "far", axis=(0, -2)))
    program, out = graph.compile(50, device), np.empty((50, 9, 1), name)
    for seed in (0, 1):
        x, centres = logits(seed, (50, 1, 6), name, 2), logits(9, (6, 9), name, 2).T
        assert program.run({"centres": centres, "x": x}, {"y": out})["y"] is out
        far = bellmix.logsumexp(
            np.ascontiguousarray((x - centres) ** 2), device=device, keepdims=True
        )
        assert_accurate("log_softmax", out, far, (0, 1))


def test_batch_last_and_long_groups(device):
    graph = bellmix.Graph()
    graph.output(graph.softmax("y", graph.input("x", (40, 50, 30, None)), axis=(0, 1, 2)))
    for batch in (1, 9):
        x = logits(batch, (40, 50, 30, batch), "float32")
        assert_accurate("softmax", graph.compile(batch, device).run({"x": x})["y"], x, (0, 1, 2))


def test_quantized(device):
    graph = bellmix.Graph()
    graph.input("a", (None, 7), "int8", scale=0.5)
    graph.input("b", (7,), "int8", scale=0.25, zero_point=-8)
    graph.output(graph.squared_difference("y", "a", "b", scale=2, zero_point=-128))
    a, b = logits(0, (5, 7), "int8", 30), logits(1, 7, "int8", 30)
    got = graph.compile(5, device).run({"a": a, "b": b})["y"]
    assert_same_values(got, quantized_truth(a, b, (0.5, 0.25, 2), (0, -8, -128)))


def test_empty_batch(device):
    model, X = random_case(0, 10, 3, 4, "diag")
    graph = posterior_graph(model, (None, 3), "float64")
    graph.output(graph.logsumexp("totals", "joint", axis=0))
    got = graph.compile(0, device).run({"rows": X[:0]})
    assert got["posteriors"].shape == (0, 4)
    assert_array_equal(got["totals"], [-np.inf] * 4, strict=True)


def test_a_bayesian_mixture_scores_in_a_graph_as_it_does_alone(device):
    X = np.random.default_rng(0).normal(size=(30, 2))
    model = bellmix.BayesianGaussianMixture(n_components=3, random_state=0).fit(X)
    with posterior_graph(model, (None, 2), "float64").compile(len(X), device) as program:
        results = program.run({"rows": X})
    assert_allclose(results["posteriors"], model.predict_proba(X), rtol=0, atol=1e-9)
    assert_allclose(results["density"], model.score_samples(X), rtol=0, atol=1e-9)
