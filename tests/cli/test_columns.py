"""Which columns are fitted, and how they are found again."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(12, 2)).round(2), columns=["a", "b"])
DISTINCT = RANDOM.choice(500, 12, replace=False)


def write(bellmix, frame, name="data.csv", **options):
    return bellmix.write(frame.to_csv(index=False, **options), name)


@pytest.mark.parametrize("name", ["id", "patient_id", "PatientID", "ID code", "Sample No.", "key"])
@pytest.mark.parametrize("offset", [0, 0.0, 2**62])
def test_an_identifier_is_left_out(bellmix, name, offset):
    data = write(bellmix, FRAME.assign(**{name: DISTINCT + offset}))
    assert bellmix.summary(data)["columns"] == ["a", "b"]
    assert f"an identifier: {name}" in bellmix.notes
    assert bellmix.summary(data, "--columns", "1..")["columns"] == ["a", "b", name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, DISTINCT) for name in ("acid", "heat_index", "NO", "idle")),
        ("id", DISTINCT // 200),
        ("id", DISTINCT + 0.5),
        ("year", range(2000, 2012)),
    ],
)
def test_a_measurement_is_not(bellmix, name, values):
    data = write(bellmix, FRAME.assign(**{name: values}))
    assert bellmix.summary(data)["columns"] == ["a", "b", name]


def test_one_note_lists_all_that_is_left_out(bellmix):
    bellmix.summary(
        write(bellmix, FRAME.assign(n=np.arange(1.0, 13), id=DISTINCT, s="x", e=np.nan))
    )
    listed = "left out a row counter: n; an identifier: id; text: s; what is empty: e; see"
    assert listed in bellmix.notes


def test_a_counter_alone_is_the_data(bellmix):
    assert bellmix.summary(write(bellmix, pd.DataFrame({"n": range(11)})))["means"] == [[5]]


def test_a_model_of_a_file_with_a_counter_scores_its_later_rows(bellmix):
    frame = FRAME.reset_index()
    bellmix.summary(write(bellmix, frame, header=False), "-o", "m.bmx")
    whole = bellmix("score", "m.bmx", "data.csv").splitlines()
    part = bellmix("score", "m.bmx", write(bellmix, frame[9:], header=False)).splitlines()
    assert part[1:] == whole[10:]


def test_a_model_without_names_takes_a_counter_if_it_needs_it(bellmix):
    data = write(bellmix, FRAME.reset_index(), header=False)
    bellmix.summary(data, "--columns", "1..", "-o", "m.bmx")
    assert len(bellmix.csv("score", "m.bmx", data)) == 12


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ("--columns 3..", "cd"),
        ("--columns ..2,d", "abd"),
        ("--exclude b", "acd"),
        ("--exclude 1,3..", "b"),
        ("--columns 2.. --exclude c", "bd"),
    ],
)
def test_open_ranges_and_exclude(bellmix, options, columns):
    data = bellmix.write("a,b,c,d\n1,2,3,4\n5,7,6,9\n")
    assert bellmix.summary(data, *options.split())["columns"] == list(columns)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--columns -a", "--exclude leaves a column out"),
        ("--columns 3..", 'no column "3.."'),
        ("--exclude z", "which --exclude names"),
        ("--exclude a,b", "outside --exclude"),
    ],
)
def test_a_list_that_picks_nothing_is_refused(bellmix, options, cause):
    assert cause in bellmix.error("fit", bellmix.write("a,b\n1,2\n"), "-k", 1, *options.split())


@pytest.mark.parametrize(
    ("fitted", "given", "same"),
    [
        ("body_mass_g,x", "Body Mass (g),x", True),
        ("body_mass_g,x", "BODY-MASS-G,X", True),
        ("bill_length_mm,year", "Bill Length Mm,year", True),
        ("Sepal.Length,x_1", "sepalLength,x1", True),
        ("power_mW,b", "Power (mW),b", True),
        ("power_mW,b", "power_MW,b", False),
        ("stress_mPa,b", "stress_MPa,b", False),
        ("Co,depth", "CO,depth", False),
        ("g,r", "G,R", False),
        ("PM2.5,b", "PM25,b", False),
        ("CD4-,b", "CD4,b", False),
        ("x',b", "x,b", False),
        ("rate_m_s,b", "rate_ms,b", False),
        ("rate s-1,b", "rate s1,b", False),
    ],
)
def test_names_match_only_if_the_meaning_cannot_differ(bellmix, fitted, given, same):
    rows = "\n1.5,2\n3,5\n4,1\n"
    bellmix.summary(bellmix.write(fitted + rows), "-o", "m.bmx")
    expected = bellmix("score", "m.bmx", "data.csv")
    bellmix.write(given + rows)
    if same:
        assert bellmix("score", "m.bmx", "data.csv") == expected
    else:
        assert "has no column" in bellmix.error("score", "m.bmx", "data.csv")


def test_stand_ins_never_match_real_names(bellmix):
    rows = "9.5,1,2\n8,3,5\n7,4,1\n"
    named, bare = bellmix.write("y,x1,x2\n" + rows), bellmix.write(rows, "bare.csv")
    for files in (named, bare), (bare, named):
        assert "needs numbers" in bellmix.error("fit", *files, "-k", 1, "--columns", "x1,x2")
        assert_allclose(bellmix.summary(*files, "--columns", "2..")["means"], [[8 / 3, 8 / 3]])
    bellmix.summary(named, "--columns", "x1,x2", "-o", "named.bmx")
    assert "gives 3 columns" in bellmix.error("score", "named.bmx", bare)
    bellmix.summary(bare, "--columns", "x1,x2", "-o", "bare.bmx")
    assert "only numbers them" in bellmix.error("score", "bare.bmx", named)
    drawn = bellmix("sample", "bare.bmx", "--labels").encode()
    assert len(bellmix.csv("score", "bare.bmx", "-", stdin=drawn)) == 10
    bellmix.summary(bellmix.write("x3,x1,x2\n" + rows), "-o", "turned.bmx")
    assert "could be places" in bellmix.error("score", "turned.bmx", bare)
    partly = bellmix.write("a,,x2\n" + rows)
    assert_allclose(bellmix.summary(partly, "--columns", "x2")["means"], [[8 / 3]])


@pytest.mark.parametrize(
    ("dtype", "code"), [("f8", "-99999"), ("f4", "-999.9"), ("i2", "-32768"), ("f4", "9.96921e+36")]
)
def test_a_null_value_in_an_array(bellmix, dtype, code):
    np.save(bellmix.folder / "x.npy", np.array([[1, 2], [2, float(code)], [3, 6]], dtype))
    assert f"row 2, column 2: {code} is far" in bellmix.error("fit", "x.npy", "-k", 1)
    fit = bellmix.summary("x.npy", "--na-values", code, "--missing", "drop", "-o", "m.bmx")
    assert fit["means"] == [[2, 4]]
    if dtype != "f4":
        assert len(bellmix.csv("score", "m.bmx", "x.npy")) == 3
        assert f"--na-values {code}" in bellmix.notes


def test_null_values_are_judged_over_all_the_files(bellmix):
    bellmix.write("a\n-999\n-999\n", "off.csv")
    files = bellmix.write("a\n1\n2\n"), "off.csv"
    assert "off.csv, line 2" in bellmix.error("fit", *files, "-k", 1)
    assert "-999 is far" in bellmix.error("select", *files[::-1])
    assert bellmix.summary(*files, bellmix.write("a\n-800\n", "low.csv"))["n_rows"] == 5


def test_bytes_can_have_missing_values(bellmix):
    np.save(bellmix.folder / "x.npy", np.uint8([1, 255, 3]))
    assert bellmix.summary("x.npy", "--na-values", 255, "--missing", "drop")["means"] == [[2]]


def test_an_empty_column_of_an_array_or_of_every_file_is_left_out(bellmix):
    np.save(bellmix.folder / "x.npy", [[np.nan, 1], [np.nan, 3]])
    assert bellmix.summary("x.npy")["columns"] == ["x2"]
    files = bellmix.write("a,b,c\n1,,\n3,,\n"), bellmix.write("a,b,c\n1,4,\n3,4,\n", "2.csv")
    assert bellmix.summary(*files)["columns"] == ["a", "b"]
