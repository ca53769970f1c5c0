"""The binary formats, against NumPy."""

import gzip
import io
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

REAL_TYPES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g"]
ROWS = np.arange(24.0).reshape(8, 3) ** 2


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_with_header(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + bytes(64)


def claiming(shape):
    return npy_with_header(f"{{'descr': '<f8', 'fortran_order': True, 'shape': {shape}}}")


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def vecs(array):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in array)


def assert_reads_as(bellmix, expected, *source, **options):
    """`--keep` prints the values that were read, and a fit shows that they are the ones used."""
    expected = expected.reshape(len(expected), -1)
    fit = bellmix.summary(*source, "--covariance", "diag", "-o", "m.bmx", **options)
    kept = bellmix.csv("predict", "m.bmx", *source, "--keep", f"1..{expected.shape[1]}", **options)
    precision = np.float32 if expected.dtype.char in "ef" else np.float64
    assert_array_equal(kept.iloc[:, :-1].to_numpy(precision), expected.astype(precision))
    values = expected.astype(np.float64)
    assert_allclose(fit["means"][0], values.mean(axis=0), rtol=0, atol=1e-4 * abs(values).max())


@pytest.mark.filterwarnings("ignore:.*created on Python 2")
def test_every_public_numpy_file_loads_as_in_numpy_or_is_refused_by_name(bellmix, data_dir):
    paths = sorted((data_dir / "npy").rglob("*.np[yz]"))
    assert len(paths) == 37
    for path in paths:
        loaded = np.load(path)
        for name, array in loaded.items() if path.suffix == ".npz" else [(None, loaded)]:
            source = (path, "--array", name) if name else (path,)
            if array.dtype.kind not in "biuf":
                assert array.dtype.str in bellmix.error("fit", *source, "-k", 1)
            elif array.ndim not in (1, 2):
                assert f"shape {array.shape}" in bellmix.error("fit", *source, "-k", 1)
            elif not np.isfinite(array).all():
                assert "row 1, column 1: the value is" in bellmix.error(
                    "fit", *source, "-k", 1, "--missing", "error"
                )
            else:
                assert_reads_as(bellmix, array, *source)


@pytest.mark.parametrize("code", REAL_TYPES)
@pytest.mark.parametrize(
    ("byte_order", "order", "version"), [("<", "F", (1, 0)), (">", "C", (3, 0))]
)
def test_every_real_dtype(bellmix, code, byte_order, order, version):
    dtype = np.dtype(byte_order + code)
    random = np.random.default_rng(0)
    if dtype.kind == "f":
        values = random.normal(size=(9, 3)) * [1e-6, 1, 1e3]
    elif dtype.kind == "b":
        values = random.integers(0, 2, (9, 3))
    else:
        values = random.integers(np.iinfo(code).min, np.iinfo(code).max, (9, 3), dtype=code)
    array = values.astype(dtype, order=order)
    assert_reads_as(bellmix, array, bellmix.write(npy(array, version), "rows.npy"))


@pytest.mark.parametrize("order", "CF")
def test_an_array_of_several_blocks(bellmix, order):
    array = np.random.default_rng(0).normal(size=(70_000, 2)).astype("f4", order=order)
    assert_reads_as(bellmix, array, bellmix.write(npy(array), "rows.npy"))


@pytest.mark.parametrize(("code", "precision"), [("u1", "f4"), ("f4", "f4"), ("i2", "f8")])
def test_results_have_the_precision_of_the_rows(bellmix, code, precision):
    data = bellmix.write(npy(np.array([1, 2, 7], code)), "rows.npy")
    bellmix("fit", data, "-k", 1, "-o", "m.bmx")
    digits = {"f4": 9, "f8": 17}[precision]
    for text in bellmix("score", "m.bmx", data).split()[1:]:
        assert text == f"{float(np.array(float(text), precision)):.{digits}g}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("rows.npy", npy(ROWS), []),
        ("rows.npz", npz(rows=ROWS), []),
        ("ROWS.FVECS", vecs(ROWS.astype("<f4")), ["--format", "fvecs"]),
        ("rows.ivecs", vecs(ROWS.astype("<i4")), ["--format", "ivecs"]),
    ],
    ids=["npy", "npz", "fvecs", "ivecs"],
)
def test_files_gzip_and_standard_input(bellmix, name, content, options, pack):
    assert_reads_as(bellmix, ROWS, bellmix.write(pack(content), name + ".gz" * (pack is not bytes)))
    assert_reads_as(bellmix, ROWS, "-", *options, stdin=pack(content))


def test_public_vector_files(bellmix, data_dir):
    floats = data_dir / "vectors/siftsmall_query.fvecs"
    expected = np.fromfile(floats, "<f4").reshape(100, 129)[:, 1:]
    assert_reads_as(bellmix, expected, floats)
    assert_reads_as(bellmix, expected, floats.with_suffix(".bvecs"))


def zip_of_csv():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("rows.csv", "1,2\n")
    return file.getvalue()


BAD_FILES = {
    "cut.npy": (npy(ROWS)[:-9], "cut short: it has 22 of 8 x 3 values"),
    "two.npy": (npy(ROWS) * 2, "goes on after its array"),
    "cut-header.npy": (npy(ROWS)[:40], "cut short inside its .npy header"),
    "text.npy": (b"1,2\n3,4\n5,6\n7,8\n", "does not start as a .npy file"),
    "version.npy": (npy(ROWS).replace(b"\1\0", b"\4\0", 1), "version 4.0"),
    "no-shape.npy": (npy_with_header("{'descr': '<f8', 'fortran_order': True}"), "corrupt"),
    "huge.npy": (claiming((10**12, 1000)), "it has 8 of 1000000000000 x 1000 values"),
    "overflow.npy": (claiming((2**64, 2)), "too large"),
    "wide.npy": (claiming((1, 10**9)), "the limit is 1048576"),
    "no-rows.npy": (npy(ROWS[:0]), "has no rows"),
    "objects.npy": (npy(ROWS.astype(object)), "Python objects"),
    "records.npy": (npy(np.zeros(2, "f4,f4")), "structured dtype"),
    "inf.npy": (npy(np.where(ROWS == 49, np.inf, ROWS)), "row 3, column 2: the value is infinite"),
    "cut.npy.gz": (gzip.compress(npy(ROWS))[:-4], "gzip data are cut short"),
    "crc.npy.gz": (gzip.compress(npy(ROWS))[:-8] + bytes(8), "gzip data are corrupt"),
    "two.npz": (npz(a=ROWS, b=ROWS), "several arrays (a, b); pick one with --array"),
    "cut.npz": (npz(a=ROWS)[:-30], "cut short or corrupt"),
    "crc.npz": (npz(a=ROWS).replace(ROWS[7].tobytes(), bytes(24)), "corrupt"),
    "table.zip": (zip_of_csv(), "no NumPy arrays"),
    "cut.fvecs": (vecs(ROWS.astype("<f4"))[:-1], "row 8 has 15 of its 16 bytes"),
    "ragged.bvecs": (b"\1\0\0\0a\2\0\0\0ab", "row 2 claims 2 values, but the first has 1"),
    "negative.ivecs": (b"\xff" * 8, "row 1 claims -1 values"),
    "huge.fvecs": (b"\xff\xff\xff\x7f", "the limit is 1048576"),
    "empty.fvecs": (b"", "empty"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(bellmix, name):
    content, cause = BAD_FILES[name]
    message = bellmix.error("fit", bellmix.write(content, name), "-k", 1)
    assert name in message
    assert cause in message


def test_a_damaged_header_never_crashes(bellmix):
    random = np.random.default_rng(0)
    for _ in range(60):
        content = bytearray(npy(ROWS))
        content[random.integers(6, 75)] = random.choice(list(b"\0\xff'(),:{}[19 "))
        assert bellmix.attempt("fit", "-", "-k", 1, stdin=content).returncode in (0, 1)


@pytest.mark.parametrize("descr", ["=f8", "f8"])
def test_a_type_in_native_order(bellmix, descr):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (8, 3)}}"
    data = bellmix.write(npy_with_header(header)[:-64] + ROWS.tobytes(), "x.npy")
    assert_reads_as(bellmix, ROWS, data)
