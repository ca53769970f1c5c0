"""Kaldi's archives as DATA, other systems' models as MODEL, and convert and gselect."""

import gzip
import json
import struct

import numpy as np
import pytest

G = {
    "covariance_type": "diag",
    "weights": [0.25, 0.75],
    "means": [[0, 0], [2, 1]],
    "covariances": [[1, 1], [4, 0.25]],
}
POINTS = np.array([[1, 1], [0, 0.5], [3, 2]])
DENSITIES = [-2.120449, -2.537981, -4.246372]


def entry(key, rows, kind="F"):
    rows = np.array(rows, {"F": np.float32, "D": np.float64}[kind], ndmin=2)
    shape = struct.pack("<bibi", 4, len(rows) * bool(rows.size), 4, rows.shape[1])
    return f"{key} \0B{kind}M ".encode() + shape + rows.tobytes()


ARK = entry("none", []) + entry("a,b", POINTS[:2]) + entry("gap", []) + entry("c", POINTS[2:])


@pytest.fixture
def g(bellmix):
    return bellmix.write(json.dumps(G), "g.json")


@pytest.mark.parametrize(
    ("name", "features"),
    [("vosk-en-us.dubm", "vosk"), ("ami-diag8.dubm", "ami"), ("ami-full7.ubm", "ami")],
)
def test_kaldis_own_scores_and_lists(bellmix, data_dir, name, features):
    folder, stem = data_dir / "kaldi", name.split(".")[0]
    operands = folder / name, folder / f"{features}-feats.ark"
    lines = [line.split() for line in (folder / f"{stem}.loglikes.txt").read_text().splitlines()]
    keys, scores = zip(
        *((key, float(v)) for key, _, *values, _ in lines for v in values), strict=True
    )
    got = bellmix.csv("score", *operands, "--memory", "2M")
    assert tuple(got.key) == keys
    np.testing.assert_allclose(got.log_density, scores, rtol=0, atol=2e-3)
    lists = bellmix("gselect", *operands, "-n", 5, "--memory", "200K")
    assert lists == (folder / f"{stem}.gselect5.txt").read_text()


def test_every_way_to_give_an_archive(bellmix, g):
    text = "a,b  [\n  1 1 \n  0 0.5 ]\nc [ 3 2 ]\n"
    first, last = ARK.index(b"a,b ") + 4, ARK.rindex(b"c ") + 2
    script = f"a,b feats.ark:{first}\nc feats.ark:{last}\n"
    for arguments, stdin in [
        ([bellmix.write(ARK, "feats.ark")], b""),
        ([bellmix.write(gzip.compress(ARK), "feats.gz")], b""),
        ([bellmix.write(text, "feats.txt")], b""),
        ([bellmix.write(script, "feats.scp")], b""),
        ([bellmix.write(entry("a,b", POINTS[:2], "D") + entry("c", POINTS[2:]), "mixed")], b""),
        ([bellmix.write(entry("a,b", POINTS[:2]) + entry("c", POINTS[2:], "D"), "mixed2")], b""),
        ([bellmix.write(ARK[: last - 2], "1.ark"), "ark,s,cs:-"], ARK[last - 2 :]),
        (["-"], ARK),
        (["scp:-"], script.encode()),
        (["t,scp,cs:-"], script.encode()),
        (["-", "--format", "scp"], script.encode()),
    ]:
        got = bellmix.csv("score", g, *arguments, stdin=stdin)
        assert got.key.tolist() == ["a,b", "a,b", "c"]
        np.testing.assert_allclose(got.log_density, DENSITIES, atol=1e-6)


def test_columns_of_an_archive(bellmix, g):
    ark = bellmix.write(entry("a", np.c_[[7, 8, 9], POINTS]), "feats.ark")
    got = bellmix.csv("predict", g, ark, "--columns", "2..3", "--keep", "1")
    assert got.to_dict("list") == {"key": ["a"] * 3, "x1": [7, 8, 9], "component": [1] * 3}
    fitted = bellmix.summary(ark)
    assert fitted["stand_in_columns"]
    np.testing.assert_allclose(fitted["means"], [[8, *POINTS.mean(0)]], rtol=1e-6)
    assert "keys are not numbers" in bellmix.error("fit", ark, "-k", 1, "--columns", "key")


def test_a_header_with_units_is_no_archive(bellmix):
    table = bellmix.write("length [mm],mass [ g ]\n1,2\n3,5\n")
    assert bellmix.summary(table)["means"] == [[2, 3.5]]


def test_faults_name_the_file_the_key_and_the_cause(bellmix, g):
    for name, content, message in [
        ("x.ark", ARK[:-1], f"x.ark: key c, byte {len(ARK) - 1}: cut short"),
        ("x.ark", ARK + entry("wide", [1, 2, 3]), "x.ark: key wide has 3 columns, but"),
        ("x.ark", entry("a", [1, 2, 3]), "x.ark gives 3 columns, but the model has 2"),
        ("x.ark", ARK + entry("d", [[0, 0], [0, np.inf]]), "x.ark: key d, row 2, column 2: the"),
        ("x.ark", entry("none", []), "x.ark has no rows"),
        ("x.ark.gz", gzip.compress(ARK * 9)[:-9], "gzip data are cut short"),
        ("x.scp", "a touch ran |\n", "x.scp: key a, line 1: the entry is a shell command"),
        ("x.scp", "a absent.ark:2\n", "x.scp: key a, line 1: absent.ark: No such file"),
        ("x.scp", "a g.json:2\n", "x.scp: key a, line 1: g.json: byte 2: expected the ["),
    ]:
        assert message in bellmix.error("score", g, bellmix.write(content, name).name)
    assert "is a shell command" in bellmix.error("score", g, "ark:touch ran |")
    assert not (bellmix.folder / "ran").exists()
    files = bellmix.write(ARK, "x.ark"), bellmix.write("1,1\n2,2\n")
    assert "must have keys, or none" in bellmix.error("score", g, *files)
    assert "overwrite the data" in bellmix.error("fit", "ark:x.ark", "-k", 1, "-o", "x.ark")


def test_selection_gives_ties_to_the_higher_index_and_keeps_empty_entries(bellmix):
    twins = G | {"weights": [1 / 3] * 3, "means": [[0, 0], [3, 2], [0, 0]]}
    model = bellmix.write(json.dumps(twins | {"covariances": [[1, 1]] * 3}), "twins.json")
    ark = bellmix.write(ARK + entry("c", []), "feats.ark")
    assert bellmix("gselect", model, ark) == "none \na,b 2 0 1 ; 2 0 1 ; \ngap \nc 1 2 0 ; \nc \n"
    lists = {"none": [0], "a,b": [2, 1, 2, 1, 2], "gap": [0], "c": [1, 1, 1]}
    assert bellmix("gselect", model, "-", "-n", 1, "--binary", stdin=ARK).encode() == b"".join(
        f"{key} \0B".encode() + b"".join(struct.pack("<bi", 4, value) for value in values)
        for key, values in lists.items()
    )
    table = bellmix.write("1,1\n2,2\n", "my data.csv")
    assert "cannot be a Kaldi key" in bellmix.error("gselect", model, table)


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["out.bmx"], b"\x89BMX"),
        (["out.JSON"], b"{"),
        (["-o", "out.dubm"], b"\0B<DiagGMM> <GCONSTS> FV \4\2\0\0\0"),
        (["out.dubm.txt"], b"<DiagGMM> \n"),
        (["out.bmx", "--to", "yael"], bytes.fromhex("02000000 02000000 0000803e 0000403f")),
    ],
)
def test_commands_take_what_convert_writes(bellmix, g, arguments, start):
    bellmix("convert", g, *arguments)
    (path,) = bellmix.folder.glob("out*")
    assert path.read_bytes().startswith(start)
    table = bellmix.write("a,b\n1,1\n0,0.5\n3,2\n")
    np.testing.assert_allclose(bellmix.csv("score", path, table).log_density, DENSITIES, atol=1e-6)
    started = bellmix.json("fit", table, "--init", path, "--max-iter", 0)
    assert {name: started[name] for name in G} == G


def test_a_fit_is_saved_as_its_name_says(bellmix):
    table = bellmix.write("a,b\n1,1\n0,0.5\n3,2\n")
    bellmix("fit", table, "-k", 1, "-o", "out.ubm")
    assert "drops the column names" in bellmix.notes
    assert (bellmix.folder / "out.ubm").read_bytes().startswith(b"\0B<FullGMM>")
    assert "needs --covariance diag" in bellmix.error("fit", "absent", "-k", 1, "-o", "out.gmm")


def test_printed_json_is_a_model(bellmix, g, model, penguins):
    named = bellmix.write(bellmix("show", model, "--json"), "named.json")
    scores = (bellmix("score", path, penguins, "--missing", "drop") for path in (model, named))
    assert next(scores) == next(scores)
    unnamed = bellmix.write(bellmix("show", g, "--json"), "unnamed.json")
    assert len(bellmix.csv("score", unnamed, bellmix.write("a,b\n1,1\n0,0.5\n"))) == 2
    assert "one FILE" in bellmix.error("convert", g, status=2)
    assert "diagonal" in bellmix.error("convert", model, "out.gmm")
    assert not (bellmix.folder / "out.gmm").exists()


def test_a_compressed_matrix_is_held_to_the_memory_allowed(bellmix, g):
    header = b"big \0BCM " + struct.pack("<ffii", 0, 1, 2**30, 2)
    data = bellmix.write(gzip.compress(header) + gzip.compress(bytes(2**20)) * 80, "big.ark.gz")
    assert "passes the limit of 64 MiB" in bellmix.error("score", g, data, "--memory", "8M")


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
def test_selection_starts_with_the_likeliest_component(bellmix, faithful, covariance):
    bellmix("fit", faithful, "-k", 3, "--covariance", covariance, "-o", "model.bmx")
    bellmix.write(faithful.read_bytes())
    best = bellmix("gselect", "model.bmx", "data.csv", "-n", 1).replace(";", "").split()[1:]
    assert list(map(int, best)) == list(bellmix.csv("predict", "model.bmx", faithful)["component"])
