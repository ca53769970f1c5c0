"""Files larger than --memory, and several files at once."""

import gzip
import os
import resource
import subprocess

import numpy as np
import pytest

MIB = 2**20
SMALL = "--memory", "1M"  # less than any fit needs, so the rows always go to disk


def clusters(n, d, dtype=np.float64):
    """Four overlapping clusters, sorted by cluster."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d), np.float32).astype(dtype, copy=False)
    X += np.repeat(rng.normal(0, 2, (4, d)).astype(dtype), n // 4, axis=0)
    return X


def as_csv(X, names="abc"):
    return "\n".join([",".join(names), *(",".join(map(repr, row)) for row in X.tolist())]) + "\n"


def as_vecs(X):
    lengths = np.full((len(X), 1), X.shape[1], np.int32)
    return np.hstack([lengths.view(np.uint8), X.view(np.uint8)]).tobytes()


def assert_same_fit(got, wanted, tolerance=1e-9):
    for name in ("n_rows", "n_iter", "columns"):
        assert got[name] == wanted[name]
    for name in ("weights", "means", "covariances", "log_likelihood", "bic", "total_weight"):
        np.testing.assert_allclose(got[name], wanted[name], tolerance, tolerance, err_msg=name)


@pytest.mark.skipif("BELLMIX_COMMAND" in os.environ, reason="a sanitiser reserves terabytes")
def test_a_file_four_times_the_cap_fits_and_scores_under_it(bellmix):
    cap = 64 * MIB

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    path = bellmix.folder / "big.npy"
    np.save(path, np.tile(clusters(2**16, 64), (8, 1)) + np.arange(2**19)[:, None] / 2**19)
    assert path.stat().st_size > 4 * cap
    fit = "fit", path, "-k", 4, "--covariance", "diag", "--threads", 2
    bellmix(*fit, "--max-iter", 0, "-o", "start.bmx", preexec_fn=limit_memory)
    assert "each pass reads them from disk\n" in bellmix.notes  # the default heeds the cap too
    fit += "--init", "start.bmx", "--max-iter", 2
    capped = bellmix.json(*fit, "--memory", cap, "-o", "end.bmx", preexec_fn=limit_memory)
    assert_same_fit(capped, bellmix.json(*fit, "--memory", "2G"))
    assert "disk" not in bellmix.notes
    labels = bellmix("predict", "end.bmx", path, "--threads", 2, preexec_fn=limit_memory)
    assert labels.count("\n") == 2**19 + 1
    path.unlink()


@pytest.mark.parametrize("seed", range(3))
def test_the_memory_limit_does_not_change_a_float32_fit(bellmix, seed):
    """With more components than clusters, EM is slow and would magnify any difference."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120_000, 3)) + np.repeat(8 * rng.normal(size=(6, 3)), 20_000, axis=0)
    np.save(bellmix.folder / "rows.npy", X.astype("float32"))
    fit = "fit", "rows.npy", "-k", 8
    in_memory = bellmix.json(*fit)
    for memory in "1M", "16M":
        assert_same_fit(bellmix.json(*fit, "--memory", memory), in_memory, 1e-4)


@pytest.mark.parametrize("covariance", ["full", "diag", "tied", "spherical"])
def test_sorted_rows_on_disk_get_the_start_and_fit_of_rows_in_memory(bellmix, covariance):
    np.save(bellmix.folder / "rows.npy", clusters(40_000, 3) + 1e6)
    fit = "fit", "rows.npy", "-k", 4, "--covariance", covariance, "--seed", 5
    plain = *fit, "--algorithm", "em"
    on_disk = bellmix.json(*plain, *SMALL)
    assert_same_fit(on_disk, bellmix.json(*plain))
    np.testing.assert_allclose(on_disk["weights"], 0.25, atol=0.05)
    searched = bellmix.json(*fit, *SMALL)
    assert searched["log_likelihood"] > on_disk["log_likelihood"]
    # Extrapolation magnifies the last place of a mean, which is 1e-10 here.
    assert_same_fit(searched, bellmix.json(*fit), 1e-7)


@pytest.mark.parametrize("covariance", ["full", "diag", "spherical"])
@pytest.mark.parametrize("seed", [3, 7, 8])
def test_the_memory_limit_changes_no_bit_of_a_float64_fit(bellmix, covariance, seed):
    """Two of the clusters nearly coincide, so these fits crawl along a ridge."""
    np.save(bellmix.folder / "rows.npy", clusters(40_000, 3) + 1e6)
    fit = "fit", "rows.npy", "-k", 4, "--covariance", covariance, "--seed", seed
    on_disk, in_memory = bellmix.json(*fit, *SMALL), bellmix.json(*fit)
    for name in "n_iter", "weights", "means", "covariances":
        assert on_disk[name] == in_memory[name]


def test_the_memory_limit_changes_no_bit_among_thousands_of_components(bellmix):
    """Their float32 rows are summed in float64, where the order of the additions shows."""
    np.save(bellmix.folder / "rows.npy", clusters(40_000, 3, np.float32))
    fit = "fit", "rows.npy", "-k", 2048, "--covariance", "diag"
    on_disk, in_memory = bellmix.json(*fit, *SMALL), bellmix.json(*fit)
    for name in "n_iter", "weights", "means", "covariances":
        assert on_disk[name] == in_memory[name]


@pytest.mark.parametrize("way", ["file", "gzip", "pipe"])
def test_text_with_weights_and_holes_is_parsed_once(bellmix, way):
    X = clusters(20_000, 3)
    X[:, 2] = np.arange(len(X)) % 3
    X[::7, 0] = np.nan
    text = as_csv(X).encode()
    path = bellmix.write(gzip.compress(text, 1) if way == "gzip" else text)
    options = "-k", 2, "--weights", "c", "--missing", "drop"
    on_disk = bellmix.json("fit", "-" if way == "pipe" else path, *options, *SMALL, stdin=text)
    assert "a temporary copy" in bellmix.notes
    assert bellmix.notes.count("dropped 2858 of 20000 rows") == 1
    assert_same_fit(on_disk, bellmix.json("fit", path, *options))


def test_holes_are_marginalized_though_some_blocks_have_none_and_some_a_whole_column(bellmix):
    X = clusters(40_000, 3)
    X[:15_000, 0] = X[30_000::5, 1] = X[-1] = np.nan
    np.save(bellmix.folder / "rows.npy", X)
    fit = "fit", "rows.npy", "-k", 2, "--max-iter", 2
    assert_same_fit(bellmix.json(*fit, *SMALL), bellmix.json(*fit))


@pytest.mark.parametrize(
    ("name", "columns", "copied"),
    [
        ("c.npy", "1..128", False),
        ("c.npy", "3..9", False),
        ("c.npy", "3,9", True),
        ("fortran.npy", "3..9", True),
        ("swapped.npy", "3..9", True),
        ("rows.fvecs", "3..9", False),
        ("rows.bvecs", "3..9", False),
    ],
)
def test_a_binary_file_is_read_in_place_if_it_can_be(bellmix, name, columns, copied):
    X = np.random.default_rng(1).integers(0, 256, (33_000, 128), np.uint8)
    floats = X[:9000].astype(np.float32)
    X = X if name == "rows.bvecs" else floats
    if name.endswith("vecs"):
        bellmix.write(as_vecs(X), name)
    else:
        stored = {"c.npy": X, "fortran.npy": np.asfortranarray(X), "swapped.npy": X.astype(">f4")}
        np.save(bellmix.folder / name, stored[name])
    fit = bellmix.summary(name, "--columns", columns, "--covariance", "diag", *SMALL)
    assert ("temporary copy" in bellmix.notes) == copied
    used = X[:, [int(column[1:]) - 1 for column in fit["columns"]]].astype(np.float64)
    np.testing.assert_allclose(fit["means"][0], used.mean(0), 1e-6)
    np.testing.assert_allclose(fit["covariances"][0], used.var(0), 1e-5)


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_several_files_count_as_one_whatever_their_formats(bellmix, memory):
    X = np.random.default_rng(2).integers(0, 200, (30_000, 3)).astype(np.float64)
    X[20_000:] += 0.1
    bellmix.write(as_vecs(X[:12_000].astype(np.uint8)), "1.bvecs")
    np.save(bellmix.folder / "2.npy", X[12_000:19_000].astype(np.float32))
    np.save(bellmix.folder / "3.npy", X[19_000:29_000])
    np.save(bellmix.folder / "4.npy", X[:0])
    bellmix.write(as_csv(X[29_000:]), "5.csv")
    np.save(bellmix.folder / "all.npy", X)
    parts = "1.bvecs", "2.npy", "3.npy", "4.npy", "5.csv"
    fit = bellmix.json("fit", *parts, "-k", 2, "--memory", memory, "-o", "model.bmx")
    assert_same_fit(fit, bellmix.json("fit", "all.npy", "-k", 2))
    scores = bellmix.csv("score", "model.bmx", *parts, "--memory", memory).log_density
    np.testing.assert_allclose(
        scores, bellmix.csv("score", "model.bmx", "all.npy").log_density, 1e-5
    )


def test_later_files_are_matched_to_the_first_by_name(bellmix):
    bellmix.write("id,x,y\np,1,10\nq,3,30\n", "a.csv")
    bellmix.write("y;x;id\n50;5;r\n", "b.csv")
    bellmix.write("x,z\n1,2\n", "c.csv")
    fit = bellmix.json("fit", "a.csv", "b.csv", "-k", 1, "-o", "model.bmx")
    np.testing.assert_allclose(fit["means"], [[3, 30]])
    assert list(bellmix.csv("predict", "model.bmx", "a.csv", "b.csv", "--keep", "id").id) == [
        *"pqr"
    ]
    message = bellmix.error("fit", "a.csv", "c.csv", "-k", 1)
    assert 'c.csv has no column "y", which the first file names' in message
    bellmix("fit", "b.csv", "c.csv", "-k", 1, "--columns", "1..2")
    assert "column x is taken for the first file's y" in bellmix.notes


def test_a_fault_in_a_later_file_is_placed_in_it(bellmix):
    first = bellmix.write("x\n1\n2\n")
    bellmix.write("x\n3\ninf\n", "b.csv")
    np.save(bellmix.folder / "c.npy", np.zeros((2, 2)))
    fit = "fit", "-k", 1, first
    assert "b.csv, line 3, column 1 (x): the value is infinite" in bellmix.error(*fit, "b.csv")
    assert "c.npy gives 2 columns, but the first file has 1" in bellmix.error(*fit, "c.npy")
    assert "cannot open d.csv" in bellmix.error(*fit, "b.csv", "d.csv")
    assert "overwrite the data" in bellmix.error(*fit, "c.npy", "-o", "c.npy")


def test_the_temporary_copy_leaves_nothing_and_a_full_disk_is_reported(bellmix):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    path = bellmix.write(as_csv(clusters(400, 3)))
    fit, here = ("fit", path, "-k", 1, *SMALL), {**os.environ, "TMPDIR": str(bellmix.folder)}
    bellmix(*fit, env=here)
    assert f"copy in {bellmix.folder}" in bellmix.notes
    assert "File too large; set TMPDIR" in bellmix.error(*fit, env=here, preexec_fn=limit_files)
    assert "No such file" in bellmix.error(*fit, env={**here, "TMPDIR": "absent"})
    assert list(bellmix.folder.iterdir()) == [path]


def test_a_file_that_is_cut_during_the_fit_is_an_error(bellmix):
    path = bellmix.folder / "rows.npy"
    np.save(path, clusters(40_000, 16))
    line = bellmix.line("fit", path, "-k", 2, "--tol", 0, "--max-iter", 10**9, *SMALL)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        next(note for note in process.stderr if "from disk" in note)
        os.truncate(path, 1000)
        message = process.stderr.read()
    assert process.returncode == 1
    assert "has changed" in message or "was cut short" in message


def test_a_first_file_with_only_a_header_adds_nothing(bellmix):
    blank, full = bellmix.write("id,x\n", "0.csv"), bellmix.write("id,x\na,1\nb,3\n", "1.csv")
    assert bellmix.json("fit", blank, blank, full, "-k", 1) == bellmix.summary(full)
    assert "no rows" in bellmix.error("fit", blank, blank, "-k", 1)


@pytest.mark.parametrize("option", ["--columns", "--keep"])
def test_scoring_notes_a_number_that_picks_another_column_of_a_later_file(bellmix, option):
    files = bellmix.write("x,y\n1,2\n3,5\n", "0.csv"), bellmix.write("y,x\n2,1\n", "1.csv")
    bellmix("fit", files[0], "-k", 1, "-o", "m.bmx")
    bellmix("score", "m.bmx", *files, option, "x,y")
    assert not bellmix.notes
    bellmix("score", "m.bmx", *files, option, "1,2")
    assert "1.csv: column y is taken for the first file's x" in bellmix.notes
