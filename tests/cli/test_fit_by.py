"""fit --by, against a separate run of fit for each group."""

import csv
import io
import json
import os
import pty
import resource
import signal
import subprocess
import time
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest


def make_table(names, seed=0, n=60):
    """Groups of different sizes, with their rows shuffled together."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(names, rng.integers(n, 2 * n, len(names))))
    values = rng.normal(size=(len(groups), 2)) + 6 * rng.integers(2, size=(len(groups), 1))
    return pd.DataFrame({"x": values[:, 0], "g": groups, "y": values[:, 1]})


def write(bellmix, frame, name="data.csv"):
    return bellmix.write(frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC), name)


def files_in(folder):
    return sorted(path.name for path in folder.iterdir())


def names_in(result):
    return [fit["group"] for fit in result["groups"]]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--algorithm em --seed 4 --covariance diag --threads 3",
        "--weights w --noise",
        "--student --missing drop",
        "--errors w,v",
        "--weight-prior dirichlet-process",
        "--factors 1 --missing drop",
    ],
)
def test_each_group_has_a_separate_fit(bellmix, options):
    frame = make_table(["b", "a", "c"])
    frame["w"], frame["v"] = 0.5 + np.arange(len(frame)) % 3 / 4, 0.25
    frame.loc[frame.index[frame.g == "c"][:4], "y"] = np.nan
    shared = "-k", 2, "--columns", "x,y", *options.split()
    data = write(bellmix, frame)
    result = bellmix.json("fit", data, "--by", "g", "-o", "models", *shared)
    table = bellmix.csv("fit", data, "--by", "g", *shared)
    assert (result["by"], names_in(result)) == ("g", ["a", "b", "c"])
    for fit in result["groups"]:
        name, path = fit.pop("group"), bellmix.folder / fit.pop("file")
        own = write(bellmix, frame[frame.g == name], "own.csv")
        assert fit == bellmix.json("fit", own, "-o", "own.bmx", *shared)
        assert path.read_bytes() == (bellmix.folder / "own.bmx").read_bytes()
        want, lines = bellmix.csv("fit", own, *shared), table[table.g == name]
        np.testing.assert_array_equal(lines[want.columns], want)
        for column in ("n_rows", "log_likelihood", "bic", "aic", "n_iter", "converged"):
            assert set(lines[column]) == {fit[column]}
        assert lines.collapsed.tolist()[:2] == fit["collapsed"]


@pytest.mark.parametrize("seed", range(3))
def test_one_component_gives_each_group_its_weighted_mean(bellmix, seed):
    frame = make_table(np.arange(-20, 280), seed, n=5).assign(w=lambda f: 1 + f.index % 4)
    parts = write(bellmix, frame[:700], "a.csv"), write(bellmix, frame[700:], "b.csv")
    table = bellmix.csv("fit", *parts, "-k", 1, "--by", "g", "--weights", "w")
    sums = frame.assign(x=frame.x * frame.w).groupby("g").sum()
    assert table.g.tolist() == sums.index.tolist()
    assert table.n_rows.tolist() == frame.groupby("g").size().tolist()
    assert "mean_g" not in table
    np.testing.assert_allclose(table.mean_x, sums.x / sums.w, rtol=1e-12, atol=1e-12)


def test_array_files_group_by_a_column_of_numbers(bellmix):
    frame = make_table([10, 2.5, 1])
    np.save(bellmix.folder / "data.npy", frame.to_numpy(np.float32))
    result = bellmix.json("fit", "data.npy", "-k", 1, "--by", 2)
    assert names_in(result) == ["1", "2.5", "10"]
    means = [fit["means"][0] for fit in result["groups"]]
    np.testing.assert_allclose(means, frame.groupby("g").mean(), rtol=1e-5)


NAMES = [
    *("7", "007", "7.0", "1E5", "12345678901234567890", "12345678901234567891", "NA", "é ü"),
    *("a/b", "a%2Fb", "..", "-x", "=1+1", 'say "a,b"', "two\nlines", "\x1b[31m", "\u009b"),
]


def test_names_stay_text(bellmix):
    data = write(bellmix, make_table(NAMES, n=5))
    arguments = "fit", data, "-k", 1, "--by", "g"
    result = bellmix.json(*arguments, "-o", "models/")
    assert names_in(result) == sorted(NAMES)
    files = files_in(bellmix.folder / "models")
    assert sorted(unquote(file) for file in files) == sorted(f"{name}.bmx" for name in NAMES)
    assert all(file.isprintable() and file[0] not in ".-" for file in files)
    assert {fit["file"] for fit in result["groups"]} == {f"models/{file}" for file in files}
    cells = [line[0] for line in csv.reader(io.StringIO(bellmix(*arguments)))][1:]
    assert cells == ["'" * (name[0] in "=-") + name for name in sorted(NAMES)]


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_terminal_gets_no_control_character(bellmix, options):
    data = write(bellmix, make_table(["\x1b[31m", "\u009b"]))
    ours, theirs = pty.openpty()
    bellmix.attempt("fit", data, "-k", 1, "--by", "g", *options, stdout=theirs)
    os.close(theirs)
    text = ""
    while text.count("n_iter" if options else "BIC") < 2:
        text += os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert "\x1b" not in text
    assert "\u009b" not in text
    assert ("\\u001B[31m" if options else "g: ?[31m") in text


def test_failed_groups_are_named_and_lose_no_other(bellmix):
    frame = make_table(["a", "c"])
    extra = pd.DataFrame({"x": [1, np.nan, np.nan], "g": ["b", "d", "d"], "y": [2, 3, 4]})
    data = write(bellmix, pd.concat([frame, extra]))
    arguments = "fit", data, "-k", 2, "--by", "g", "--missing", "drop"
    done = bellmix.attempt(*arguments, "-o", "models")
    assert done.returncode == 1
    assert 'group "b" failed: cannot fit 2 components to 1 row' in bellmix.notes
    assert bellmix.notes.endswith("error: 2 of 4 groups failed: b, d\n")
    assert pd.read_csv(io.BytesIO(done.stdout)).g.tolist() == ["a", "a", "c", "c"]
    assert files_in(bellmix.folder / "models") == ["a.bmx", "c.bmx"]
    groups = json.loads(bellmix.attempt(*arguments, "--json").stdout)["groups"]
    assert groups[3] == {"group": "d", "n_rows": 0, "error": "cannot fit 2 components to 0 rows"}
    assert "means" in groups[2]

    assert "4 of 4 groups" in bellmix.error("fit", data, "-k", 500, "--by", "g", "-o", "none")
    assert not (bellmix.folder / "none").exists()


def test_each_trouble_gets_one_note(bellmix):
    frame = make_table(list("abcdefghijkl")).assign(w=1.0)
    frame.loc[frame.index[frame.g == "c"][:20], ["x", "y"]] = 30
    frame.loc[frame.g == "d", "w"] = 1e-3
    options = "--algorithm", "em", "--tol", 0, "--max-iter", 2, "--weights", "w"
    table = bellmix.csv("fit", write(bellmix, frame), "-k", 2, "--by", "g", *options)
    assert table.g[table.collapsed].tolist() == ["c"]
    assert set(table.g[table.bic.isna()]) == {"d"}
    collapsed, unconverged, uncounted, _ = bellmix.notes.splitlines()
    assert "collapsed in group c; component" in collapsed
    assert "not converged in groups a, b, c, d, e, f, g, h and 4 more" in unconverged
    assert "no BIC or AIC in group d" in uncounted


def test_rows_with_no_group(bellmix):
    data = bellmix.write("g,x\na,1\n,50\n a ,2\nb,4\n ,60\nb,8\n")
    assert bellmix.csv("fit", data, "-k", 1, "--by", "g").mean_x.tolist() == [1.5, 6]
    assert "left out 2 rows whose g is empty" in bellmix.notes
    message = bellmix.error("fit", data, "-k", 1, "--by", "g", "--missing", "error")
    assert "line 3, column 1 (g): the group is missing" in message
    data = bellmix.write("x,g\n1,\n2.5,\n7,\n")
    assert "no groups" in bellmix.error("fit", data, "-k", 1, "--by", "g")


def test_na_values_name_no_group(bellmix):
    data = bellmix.write("g,x\n1,1\n-999,50\n1,2\nnd,60\n2,4\n2,8\n")
    table = bellmix.csv("fit", data, "-k", 1, "--by", "g", "--na-values", "-999,ND")
    assert table.mean_x.tolist() == [1.5, 6]
    assert "left out 2 rows" in bellmix.notes


def test_an_archive_groups_by_keys_that_are_utf8(bellmix):
    entries = b"a [\n1\n3 ]\nb [\n10\n20 ]\n"
    table = bellmix.csv("fit", bellmix.write(entries, "x.ark"), "-k", 1, "--by", "key")
    assert table.set_index("key").mean_x1.to_dict() == {"a": 2, "b": 15}
    data = bellmix.write(entries + b"caf\xe9 [\n1\n2 ]\n", "x.ark")
    assert "name is not UTF-8" in bellmix.error("fit", data, "-k", 1, "--by", "key")


def test_a_starting_model_serves_every_group(bellmix):
    data = write(bellmix, make_table(["a", "b"]))
    whole = bellmix.json("fit", data, "-k", 2, "-o", "all.bmx")
    result = bellmix.json("fit", data, "--init", "all.bmx", "--freeze", "means", "--by", "g")
    assert [fit["means"] for fit in result["groups"]] == [whole["means"]] * 2
    assert result["groups"][0]["weights"] != result["groups"][1]["weights"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--by g --labels g", 2, "--by cannot go with"),
        ("--by g --checkpoint state", 2, "--by cannot go with"),
        ("--by h", 1, '"h"'),
        ("--by g,x", 1, "--by takes one column"),
        ("--by g -o model.bmx", 1, "names a folder"),
        ("--by g -o data.csv", 1, "is a file"),
        ("--by g -o no/such", 1, "cannot make the folder no/such"),
        ("--by g --factors 2 -o models", 1, "factors"),
    ],
)
def test_mistakes_are_refused(bellmix, options, status, message):
    data = write(bellmix, make_table(["a", "b"]))
    assert message in bellmix.error("fit", data, "-k", 2, *options.split(), status=status)
    assert files_in(bellmix.folder) == ["data.csv"]


def test_rows_must_fit_in_memory(bellmix):
    np.save(bellmix.folder / "data.npy", np.random.default_rng(0).integers(9, size=(200_000, 3)))
    message = bellmix.error("fit", "data.npy", "-k", 1, "--by", 1, "--memory", "1M")
    assert "--by needs the rows in memory" in message


def test_saving_destroys_nothing(bellmix):
    data, models = write(bellmix, make_table(["a", "b"])), bellmix.folder / "models"
    arguments = "fit", data, "-k", 2, "--by", "g", "-o", "models"
    models.mkdir()
    (models / "b.bmx").write_text("notes")
    assert "models/b.bmx would replace a file of another kind" in bellmix.error(*arguments)
    assert files_in(models) == ["b.bmx"]
    bellmix(*arguments, "--force")
    before = {path: path.read_bytes() for path in models.iterdir()}

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    done = bellmix.attempt(*arguments, "--covariance", "diag", preexec_fn=limit_files)
    assert done.returncode == 1
    assert "cannot write models/a.bmx" in bellmix.notes
    assert {path: path.read_bytes() for path in models.iterdir()} == before
    assert "file" not in pd.read_csv(io.BytesIO(done.stdout))

    long = write(bellmix, make_table(["a", "b" * 300]), "long.csv")
    assert "too long" in bellmix.error("fit", long, "-k", 2, "--by", "g", "-o", "other")
    assert not (bellmix.folder / "other").exists()


def test_ctrl_c_leaves_no_file(bellmix):
    data = write(bellmix, make_table(["a", "b", "c"]))
    endless = "--algorithm", "em", "--tol", 0, "--max-iter", 10**9
    line = bellmix.line("fit", data, "-k", 2, "--by", "g", "-o", "models", "--json", *endless)
    with subprocess.Popen(
        line,
        cwd=bellmix.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (bellmix.folder / "models").exists():
            time.sleep(0.01)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        output, notes = process.communicate(timeout=20)
    assert process.returncode == -signal.SIGINT
    assert json.loads(output)["groups"] == []
    assert b"fitted 0 of 3 groups" in notes
    assert files_in(bellmix.folder) == ["data.csv"]
