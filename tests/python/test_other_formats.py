"""Other systems' model files and archives, from Python."""

import json
import struct

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import bellmix
from bellmix import GaussianMixture
from reference import COVARIANCE_TYPES, moved, random_case

G = [0.25, 0.75], [[0, 0], [2, 1]], [[1, 1], [4, 0.25]], "diag"


@pytest.mark.parametrize("name", ["compressed", "cm2", "cm3"])
def test_compressed_archives_decode_to_kaldis_bits(data_dir, name):
    ours, theirs = (
        [(key, rows.dtype, rows.shape, rows.tobytes()) for key, rows in bellmix.read_archive(path)]
        for path in (data_dir / f"kaldi/ami-feats_{name}{end}.ark" for end in ("", ".decoded"))
    )
    assert ours == theirs
    assert len(ours) == (10 if name == "compressed" else 2)


def test_text_agrees_with_binary_and_both_with_the_raw_bytes(data_dir):
    path = data_dir / "kaldi/ami-feats.ark"
    binary = dict(bellmix.read_archive(path))
    entries = (
        key.encode() + b" \0BFM " + struct.pack("<bibi", 4, len(rows), 4, 13) + rows.tobytes()
        for key, rows in binary.items()
    )
    assert b"".join(entries) == path.read_bytes()
    text = dict(bellmix.read_archive(data_dir / "kaldi/ami-feats_ascii.ark"))
    assert list(text) == list(binary)[:2]
    for key, rows in text.items():
        np.testing.assert_allclose(rows, binary[key], rtol=1e-6)


def test_a_script_with_a_long_entry(tmp_path):
    X = np.arange(1_200_000, dtype=np.float32).reshape(-1, 6)
    (tmp_path / "bare").write_bytes(b"\0BFM " + struct.pack("<bibi", 4, len(X), 4, 6) + X.tobytes())
    script = tmp_path / "feats.scp"
    script.write_text(f"all {tmp_path}/bare\npart {tmp_path}/bare:0[3:199000,1:4]\nbad ls |\n")
    entries = bellmix.read_archive(script)
    np.testing.assert_array_equal(next(entries)[1], X)
    np.testing.assert_array_equal(next(entries)[1], X[3:199001, 1:5])
    with pytest.raises(ValueError, match=r"feats\.scp: key bad, line 3: .*shell command"):
        next(entries)
    with pytest.raises(FileNotFoundError, match="absent"):
        next(bellmix.read_archive(tmp_path / "absent"))


@pytest.mark.parametrize("token", [b"FM", b"CM", b"CM2"])
def test_segments_of_one_long_matrix(tmp_path, token):
    n, d, rng = 30_000, 3, np.random.default_rng(0)
    header = b"%s " % token + struct.pack("<ffii", -1, 4, n, d)
    body = {
        b"FM": b"FM " + struct.pack("<bibi", 4, n, 4, d) + rng.random((n, d), np.float32).tobytes(),
        b"CM": header + rng.bytes(d * (8 + n)),
        b"CM2": header + rng.bytes(2 * d * n),
    }[token]
    ark, script = tmp_path / "long.ark", tmp_path / "segments.scp"
    ark.write_bytes(b"a \0B" + body)
    ((_, whole),) = bellmix.read_archive(ark)
    starts = [20_000, 0, 29_990, 5]
    script.write_text("".join(f"s{i} {ark}:2[{i}:{i + 9}]\n" for i in starts))
    got = [rows for _, rows in bellmix.read_archive(script)]
    np.testing.assert_array_equal(got, [whole[i : i + 10] for i in starts])
    ark.write_bytes(b"a \0B" + body[:40_000])
    with pytest.raises(ValueError, match=r"key s20000, line 1: .*cut short"):
        next(bellmix.read_archive(script))


def test_a_compressed_matrix_too_large_to_hold_is_read_in_place(tmp_path):
    n, d, rng = 2**23, 3, np.random.default_rng(0)
    quartiles, codes = rng.bytes(8 * d), [rng.bytes(10) for _ in range(d)]
    head, small = (b"a \0BCM " + struct.pack("<ffii", -1, 4, m, d) + quartiles for m in (n, 10))
    ark, script = tmp_path / "sparse.ark", tmp_path / "segments.scp"
    with ark.open("wb") as file:
        file.write(head)
        for column in codes:
            file.seek(n - 10, 1)
            file.write(column)
        file.write(small + b"".join(codes))
    entries = [f"2[{n - 10}:{n - 1}]", f"2[{n - 4}:{n - 3},1:2]", len(head) + n * d + 2]
    script.write_text("".join(f"key {ark}:{entry}\n" for entry in entries))
    (_, end), (_, part), (_, expected) = bellmix.read_archive(script)
    np.testing.assert_array_equal(end, expected)
    np.testing.assert_array_equal(part, expected[6:8, 1:])


def test_the_yael_model_survives_every_format(data_dir, tmp_path):
    path = data_dir / "yael/sift-pca32-k256.gmm"
    model = bellmix.load(path)
    stored = np.hstack([a.ravel() for a in (model.weights_, model.means_, model.covariances_)])
    np.testing.assert_array_equal(stored, np.fromfile(path, np.float32)[2:])
    for name in "copy.gmm", "copy.bmx", "copy.json":
        model.save(tmp_path / name)
        bellmix.load(tmp_path / name).save(tmp_path / "back", format="yael")
        assert (tmp_path / "back").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["vosk-en-us.dubm", "ami-diag8.dubm", "ami-full7.ubm"])
def test_a_kaldi_model_is_written_as_kaldi_wrote_it(data_dir, tmp_path, name):
    model = bellmix.load(data_dir / "kaldi" / name)
    model.save(tmp_path / name)
    ours, theirs = (folder.joinpath(name).read_bytes() for folder in (tmp_path, data_dir / "kaldi"))
    k, start = model.n_components, theirs.index(b"FV ") + 8
    assert ours[:start] + ours[start + 4 * k :] == theirs[:start] + theirs[start + 4 * k :]
    constants = [np.frombuffer(each, np.float32, k, start) for each in (ours, theirs)]
    np.testing.assert_allclose(*constants, rtol=2e-6)  # Kaldi sums these in float32


def test_the_text_form(tmp_path):
    GaussianMixture.from_parameters(*G).save(tmp_path / "g.txt")
    assert (tmp_path / "g.txt").read_text() == (
        "<DiagGMM> \n<GCONSTS>  [ -3.2241714 -4.62555933 ]\n<WEIGHTS>  [ 0.25 0.75 ]\n"
        "<MEANS_INVVARS>  [\n  0 0 \n  0.5 4 ]\n<INV_VARS>  [\n  1 1 \n  0.25 4 ]\n</DiagGMM> \n"
    )


@hypothesis.settings(max_examples=40, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.integers(1, 130),
    st.integers(1, 5),
    st.sampled_from(COVARIANCE_TYPES),
    st.sampled_from(["json", "kaldi", "kaldi-text"]),
    st.sampled_from([1e-30, 1, 1e30]),
    st.sampled_from([0, 1e3, 1e7]),
)
def test_a_saved_model_scores_the_same(
    tmp_path_factory, d, k, covariance_type, format, scale, offset
):
    path = tmp_path_factory.getbasetemp() / "model"
    model, X = random_case(d, 5, d, k, covariance_type)
    model, X = moved(model, scale, offset * scale), (X + offset) * scale
    model.save(path, format)
    bound = 0 if format == "json" else 2e-3
    np.testing.assert_allclose(
        bellmix.load(path).score_samples(X), model.score_samples(X), rtol=0, atol=bound
    )


@pytest.mark.parametrize("d", [9, 10, 32, 60, 123, 137, 0x4200, 0x8B1F, 0xFEFF])
def test_a_yael_model_that_starts_like_another_format(tmp_path, d):
    model = GaussianMixture.from_parameters([1], np.ones((1, d)), [4], "spherical")
    model.save(tmp_path / "model.gmm")
    np.testing.assert_array_equal(bellmix.load(tmp_path / "model.gmm").covariances_, [[4] * d])


def test_json_keeps_names_as_text(tmp_path, blobs):
    names = ['"a\\\n', "größe \U0001f427"]
    model = GaussianMixture(2, random_state=0).fit(pd.DataFrame(blobs, columns=names))
    path = tmp_path / "model.json"
    model.save(path)
    content = json.loads(path.read_bytes())
    assert content["columns"] == names
    assert content["covariances"] == model.covariances_.tolist()
    path.write_text(json.dumps(content))  # with every escape
    assert bellmix.load(path).feature_names_in_.tolist() == names


def test_a_model_that_a_format_cannot_hold_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.gmm"
    path.write_text("old")
    for parameters, message in [
        (([1], [[0]], [[[1]]], "full"), "diagonal covariances, not full"),
        (([1], [[4878000.123]], [[1]], "diag"), "would move the model by 0.12"),
        (([1], [[0]], [[1e60]], "diag"), "cannot hold this model"),
    ]:
        with pytest.raises(ValueError, match=message):
            GaussianMixture.from_parameters(*parameters).save(path)
    with pytest.raises(ValueError, match="format must be one of"):
        GaussianMixture.from_parameters(*G).save(path, "htk")
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    "vector",
    [
        b" [ 0 1 2 3 4 ]\n",
        b"\0BFV \4\5\0\0\0" + np.arange(5, dtype="<f4").tobytes(),
        b"\0BDV \4\5\0\0\0" + np.arange(5, dtype="<f8").tobytes(),
    ],
    ids=["text", "float", "double"],
)
def test_a_range_on_a_vector_picks_elements(vector, tmp_path):
    def read(suffix, entry=vector):
        (tmp_path / "v.ark").write_bytes(b"v " + entry)
        (tmp_path / "v.scp").write_text(f"v {tmp_path}/v.ark:2{suffix}\n")
        return dict(bellmix.read_archive(tmp_path / "v.scp"))["v"].tolist()

    assert read("[0:0]") == [[0]]
    assert read("[1:3]") == read("[0:0,1:3]") == [[1, 2, 3]]
    assert read("[3:7]") == [[3, 4]]
    assert read("[:]") == [[0, 1, 2, 3, 4]]
    assert read("[0:0]", b" [\n  0 1 ]\n") == [[0, 1]]  # a matrix of one row
    for suffix in "[3:8]", "[5:5]":
        with pytest.raises(ValueError, match="goes past the entry's 5 elements"):
            read(suffix)


def test_kaldis_specifiers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "feats").write_text("a [ 1 2 ]\n")
    (tmp_path / "list").write_text("a feats:2\n")
    for name in "ark:feats", "t,ark:feats", "ark,t:feats", "o, s, cs, ark:feats", "p,scp,bg:list":
        assert dict(bellmix.read_archive(name))["a"].tolist() == [[1, 2]]
    for name in "t:feats", "ark,scp:feats", "x,ark:feats", "ark,:feats", "ark", "bark:feats":
        with pytest.raises(FileNotFoundError, match=name):
            list(bellmix.read_archive(name))
