"""The adapt and fisher commands. The arithmetic is tested through Python."""

import json

import numpy as np
import pytest

G = {
    "covariance_type": "diag",
    "weights": [0.25, 0.75],
    "means": [[0, 0], [2, 1]],
    "covariances": [[1, 1], [4, 0.25]],
}
TABLE = "1,1\n0,0.5\n3,2\n"
VECTOR = [0.089691, 0.235015, -0.191203, 0.552706, -0.1937, -0.151185, -0.382492, 0.574124]


@pytest.fixture
def g(bellmix):
    return bellmix.write(json.dumps(G), "g.json")


def test_adapt_to_several_files(bellmix, g):
    files = bellmix.write("1,1\n0,0.5\n"), bellmix.write("a [ 3 2 ]\n", "more.ark")
    got = bellmix.json("adapt", g, *files, "--update", "means,covariances", "-o", "out.dubm")
    assert got["weights"] == G["weights"]
    np.testing.assert_allclose(got["means"], [[0.012728, 0.03335], [1.920068, 1.057765]], atol=1e-6)
    want = [[0.991809, 0.993206], [3.890047, 0.258631]]
    np.testing.assert_allclose(got["covariances"], want, atol=1e-6)
    assert (bellmix.folder / "out.dubm").read_bytes().startswith(b"\0B<DiagGMM>")
    np.testing.assert_allclose(bellmix.json("show", "out.dubm")["covariances"], want, atol=1e-6)
    np.testing.assert_allclose(
        bellmix.csv("adapt", g, *files).weight, [0.236193, 0.763807], atol=1e-6
    )


def test_adapt_to_weighted_rows_that_exceed_memory(bellmix, g):
    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    np.save(bellmix.folder / "once.npy", np.c_[rows, np.full(len(rows), 2)])
    np.save(bellmix.folder / "twice.npy", np.r_[rows, rows])
    options = "--update", "weights,means,covariances", "--tau-means", 1000
    got = bellmix.json("adapt", g, "once.npy", "--weights", 3, "--memory", "1M", *options)
    assert "from disk" in bellmix.notes
    want = bellmix.json("adapt", g, "twice.npy", *options)
    for name in "weights", "means", "covariances":
        np.testing.assert_allclose(got[name], want[name], rtol=1e-10)


def test_a_set_is_a_file_an_entry_or_a_run(bellmix, g):
    np.save(bellmix.folder / "b.npy", np.float32([[1, 1], [0, 0.5], [3, 2]]))
    np.save(bellmix.folder / "none.npy", np.zeros((0, 2)))
    ark = bellmix.write("c [ 1 1\n0 .5\n3 2 ]\nc [ ]\n", "sets.ark")
    got = bellmix.csv("fisher", g, bellmix.write(TABLE).name, "none.npy", "b.npy", ark)
    assert got.columns.tolist() == ["key", *(f"f{i}" for i in range(8))]
    assert got.key.tolist() == ["data.csv", "none.npy", "b.npy", "c", "c"]
    np.testing.assert_allclose(got.iloc[:, 1:], np.outer([1, 0, 1, 1, 0], VECTOR), atol=1e-6)

    lines = (f"{n},{row}\n" for n in range(300) for row in [*TABLE.split(), "NA,1"])
    runs = bellmix.write("image,a,b\n" + "".join(lines))
    got = bellmix.csv("fisher", g, runs, "--by", "image", "--missing", "drop", "--memory", "20K")
    np.testing.assert_allclose(got, np.c_[range(300), [VECTOR] * 300], atol=1e-6)


def test_the_options_and_the_binary_forms(bellmix, g):
    table = bellmix.write(TABLE).name
    fvecs = bellmix.attempt("fisher", g, table, table, "--improved", "--to", "fvecs").stdout
    assert np.frombuffer(fvecs, np.int32)[::9].tolist() == [8, 8]
    np.testing.assert_allclose(
        np.frombuffer(fvecs, np.float32)[10:12], [0.194532, 0.314893], atol=1e-6
    )
    options = "--convention", "yael", "--parts", "weights", "--to", "ark"
    ark = bellmix.attempt("fisher", g, table, *options).stdout
    assert ark[:-8] == b"data.csv \0BDV \4\1\0\0\0"
    np.testing.assert_allclose(np.frombuffer(ark[-8:]), 0.239322, atol=1e-6)


def test_faults_of_fisher(bellmix, g, model):
    table = bellmix.write(TABLE * 100)
    assert "the model's is full" in bellmix.error("fisher", model, table)
    assert "only the yael" in bellmix.error("fisher", g, table, "--raw")
    assert "--alpha needs" in bellmix.error("fisher", g, table, "--alpha", 0.3, status=2)
    assert "--by" in bellmix.error("fisher", g, table, "--by", "image")
    assert "more than --memory" in bellmix.error("fisher", g, table, "--memory", "1K")
