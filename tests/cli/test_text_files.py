"""Tables as people and programs save them: the same result as a clean one, or the cause."""

import csv
import gzip
import io
import itertools
import lzma

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

CLEAN = "a,b\n1.5,-2000\n3.25,4\n0.5,1234.5\n"
NAMED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n\n"),
    "empty rows": CLEAN.replace("\n", "\n,\n"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": "   a      b\n 1.5  -2000\n3.25      4 \n 0.5 1234.5\n",
    "aligned by tabs": "a\t\tb\n1.5\t\t-2000\n3.25\t4\n0.5\t\t1234.5\n",
    "title": "Survey of lakes, 2020\n\n" + CLEAN,
    "title with quotes": '"Lakes" of 2020\n' + CLEAN,
    "padded title": "Lakes,\n,\n" + CLEAN,
    "details": "Source:,NOAA\nYear:,2020\n" + CLEAN,
    "comments": '# made by "x\n' + CLEAN.replace("4\n", "4\n# checked, 2020\n#end\n"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": CLEAN.replace("b\n", "b\nmm,kg\n"),
    "totals": CLEAN.replace("\n", "\nx,").replace("a,", "id,a,")[:-2] + "Total,5.25,-761.5\n",
    "numpy's header": "# a b\n1.5e+00 -2.0e+03\n3.25 4\n.5 1.2345D+03\n",
    "R's table": '"a" "b"\n"1" 1.5  -2000\n"2" 3.25 4\n"3" 0.5 1234.5\n',
    "pandas' index": ",a,b\n0,1.5,-2000\n1,3.25,4\n2,0.5,1234.5\n",
    "thousands commas": 'a,b\n1.5,"-2,000"\n3.25,4\n0.5,"1,234.5"\n',
    "thousands points": "a;b\n1,5;-2.000\n3,25;4\n0,5;1.234,5\n",
    "thousands spaces": "a;b\n1,5;\u22122\u202f000\n3,25;4\u00a0\n0,5;1 234,5\n",
    "thousands apostrophes": "a;b\n1.5;2'000-\n3.25;+4\n0.5;1'234.5\n",
    "money and per cent": 'a,b\n150%,"($2,000.00)"\n325 %,$4\n50%,1234.5 €\n',
    "text with separators": 'a,c,b\n1.5,"x,\n""y""",-2000\n3.25,5" pipe;1;2,4\n0.5,1 2 3,1234.5\n',
    "text like comments": "id,a,b\n#f00,1.5,-2000\n# 2,3.25,4\n#0f0,0.5,1234.5\n",
    "text in another encoding": b"a,b,c\n1.5,-2000,\xe9\n3.25,4,\0\n0.5,1234.5,x\n",
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "DOS": CLEAN + "\x1a",
    "Markdown": "| a | b |\n|---|--:|\n| 1.5 | -2000 |\n| 3.25 | 4 |\n| 0.5 | 1234.5 |\n",
    "psql": CLEAN.replace(",", " | ").replace("b\n", "b\n----+----\n") + "(3 rows)\n",
    "underlined": CLEAN.replace("b\n", "b\n=====\n"),
    "marked header": "//" + CLEAN,
    "slashed comments": "// scan 1\n" + CLEAN,
    "a dash for a unit": CLEAN.replace("b\n", "b\n-,kg\n"),
    "one trailing separator": CLEAN.replace("4\n", "4,\n"),
    "footer": CLEAN + "\nSource: the survey, 2020\nAll rights reserved\n",
    "end mark": CLEAN + "END\n",
    "joined": CLEAN.replace("4\n", "4\n\ufeffa,b\n"),
    "means and sums": "id,a,b\nx,1.5,-2000\ny,3.25,4\nz,0.5,1234.5\nMean,1.75,-254\nSum:,5.25,\n",
    "gzip in two members": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "long comments": "# note\n" * 3000 + CLEAN,
    "long comments without spaces": "#rate,100\n#by me\n%x\n" * 1000 + CLEAN,
    "long footer": CLEAN + "\n" + "All rights reserved\n" * 50,
    "a title with an open quote": '"Lakes of 2020\n' + CLEAN,
    "dashes for units": CLEAN.replace("b\n", 'b\n"-",-\n'),
    "units in brackets": CLEAN.replace("b\n", "b\n(furlongs),[x/y]\n"),
    "an empty column": CLEAN.replace("\n", ",\n").replace("b,", "b,notes"),
    "statistics in the second column": "n,id,a,b\nA,x,1.5,-2000\nA,y,3.25,4\nA,z,0.5,1234.5\n"
    "B,Mean,1.75,-253.8\nB,SD,1.39,1632.6\nB,Median,1.5,4\nB,Min,0.5,-2000\nB,Max,3.25,1234.5\n",
    "ARFF": "% by me\n@RELATION t\n\n@attribute a REAL\n@attribute 'the class' {1,2}\n% note\n"
    "@attribute\t'b' numeric\n@attribute s string\n@data\n1.5,1,-2000,'x, y'\n% 7,1,7,7\n"
    "3.25,2,4,?\n0.5,1,1234.5,5\n",
    "gzip": gzip.compress(CLEAN.encode()),
}
BODY = CLEAN.removeprefix("a,b\n")
UNNAMED = {
    "plain": BODY,
    "title": "Lakes of the north\n" + BODY.replace(",", " "),
    "decimal commas and spaces": BODY.replace(",", " ").replace(".", ","),
    "decimal commas and semicolons": BODY.replace(",", ";").replace(".", ","),
    "comments without spaces": "#by,me\n#rate,100,200\n" * 600 + BODY,
    "the number of points": "3\n" + BODY.replace(",", " "),
    "comment": "# from the survey\n" + BODY,
}


@pytest.mark.parametrize("name", NAMED)
def test_another_spelling_gives_the_same_fit(bellmix, name):
    assert bellmix.summary(bellmix.write(NAMED[name])) == bellmix.summary(bellmix.write(CLEAN))


@pytest.mark.parametrize("name", UNNAMED)
def test_without_a_header_the_first_row_counts(bellmix, name):
    stand_ins = {"columns": ["x1", "x2"], "stand_in_columns": True}
    expected = bellmix.summary(bellmix.write(CLEAN)) | stand_ins
    assert bellmix.summary(bellmix.write(UNNAMED[name])) == expected


@pytest.mark.parametrize("labels", [["#f00"] * 3, ["#f00", "#0f0", "x"], ["A:", "B:", "C"]])
def test_without_a_header_any_label_starts_a_row(bellmix, labels):
    text = "".join(f"{label},{row}\n" for label, row in zip(labels, BODY.split(), strict=True))
    assert bellmix.summary(bellmix.write(text))["n_rows"] == 3


def test_every_public_table_reads_as_in_pandas(bellmix, data_dir):
    paths = sorted([*data_dir.glob("tables/*.csv"), *data_dir.glob("points/*")])
    assert len(paths) == 20
    for path in paths:
        layout = {"sep": " ", "header": None} if path.suffix == ".xyz" else {}
        numbers = pd.read_csv(path, **layout).select_dtypes("number")
        numbers = numbers.drop(columns=["rownames", "Source"], errors="ignore").dropna()
        fit = bellmix.summary(path, "--missing", "drop", "--covariance", "diag")
        assert fit["n_rows"] == len(numbers)
        assert_allclose(fit["means"], [numbers.mean()], rtol=1e-12)


def test_random_tables_in_every_dialect(bellmix):
    random = np.random.default_rng(0)
    quotings = csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL
    for separator, mark, quoting, header in itertools.product(
        ",;\t ", ".,", quotings, (True, False)
    ):
        shape = random.integers(2, 30), random.integers(2, 5)
        numbers = pd.DataFrame(random.normal(0, 10.0 ** random.integers(0, 5), shape).round(4))
        frame = numbers.add_prefix("c")
        words = ["red", "New York", "a,b", "c; d", 'say "no"', "é"]
        frame.insert(random.integers(shape[1] + 1), "label", random.choice(words, shape[0]))
        style = {"sep": separator, "decimal": mark, "quoting": quoting, "header": header}
        text = frame.to_csv(index=False, lineterminator=random.choice(["\n", "\r\n"]), **style)
        fit = bellmix.summary(bellmix.write(text), "--covariance", "diag")
        assert_allclose(fit["means"], [numbers.mean()], rtol=1e-10, err_msg=text)


def test_numbers_are_correctly_rounded(bellmix):
    """A fit to one row has that row for its mean."""
    random = np.random.default_rng(0)
    texts = ["9007199254740993", "9007199254740992.5", "0.30000000000000004", "1e23", "5e-324"]
    texts += ["4503599627370497.5", "9007199254740993.00000000000000000001", "0.0e99999999999"]
    for _ in range(20_000):
        digits = "".join(map(str, random.integers(0, 10, random.integers(1, 23))))
        point = random.integers(len(digits) + 1)
        exponent = random.choice(["", f"e{random.integers(-40, 40)}"])
        texts.append(f"{random.choice(['', '-'])}{digits[:point]}.{digits[point:]}{exponent}")
    fit = bellmix.summary(bellmix.write(",".join(texts)), "--covariance", "diag")
    assert fit["means"] == [[float(text) for text in texts]]


@pytest.mark.parametrize(
    "cell", ["", '""', "NA", "n/a", "NaN", "NULL", "#N/A", "-", ".", "-1.#IND"]
)
def test_spellings_of_missing(bellmix, cell):
    data = bellmix.write(f"id,x\np,{cell}\nq,1\nr,4\n")
    message = bellmix.error("fit", data, "-k", 1, "--missing", "error")
    assert "line 2, column 2 (x): the value is missing" in message
    assert bellmix.summary(data, "--missing", "drop")["means"] == [[2.5]]


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252", "utf-16be"])
def test_another_encoding_needs_its_name(bellmix, encoding):
    data = bellmix.write(("größe\tb\r\n" + "1\t2\r\n3\t5\r\n" * 40_000).encode(encoding))
    assert "--encoding" in bellmix.error("fit", data, "-k", 1)
    fit = bellmix.summary(data, "--encoding", encoding)
    assert (fit["columns"], fit["n_rows"]) == (["größe", "b"], 80_000)


@pytest.mark.parametrize(
    ("text", "encoding", "mean"),
    [
        ("a;b\n1\xa0000,5;2\n3\xa0000,5;1\n", "windows-1252", 2000.5),
        ("身長\r\n1\r\n2\r\n", "utf-16", 1.5),
        ("\r\na\r\n1\r\n2\r\n", "utf-16", 1.5),
    ],
)
def test_the_error_names_the_likely_encoding(bellmix, text, encoding, mean):
    data = bellmix.write(text.encode(encoding))
    assert f"--encoding {encoding}" in bellmix.error("fit", data, "-k", 1)
    assert bellmix.summary(data, "--encoding", encoding)["means"][0][0] == mean


def test_another_encoding_matters_only_in_the_columns_that_are_used(bellmix):
    data = bellmix.write("Größe;b;Gerät\n1;2;Säge\n3;5;Föhn\n".encode("cp1252"))
    assert bellmix.summary(data, "--columns", "b", "-o", "m.bmx")["means"] == [[3.5]]
    for arguments in "predict --keep 1", "score --columns Größe":
        assert "--encoding windows-1252" in bellmix.error(*arguments.split(), "m.bmx", data)
    assert bellmix.attempt("impute", "m.bmx", data).stdout == data.read_bytes()
    bellmix.summary(bellmix.write("b;Gerät\n2;Säge\n5;Föhn\n".encode("cp1252")))
    assert "left out text: Ger?t" in bellmix.notes


FRACTIONS = "1.5,2.5\n" * 12
TENTHS = "".join(f"2,{i % 10}\n" for i in range(30))
DOUBTFUL = [
    ("a;b\n1.250;7\n3.750;9\n", "line 2, column 1", "--decimal", "point", [2.5, 8]),
    ("a;b\n1.250;7\n3.750;9\n", "between thousands", "--decimal", "comma", [2500, 8]),
    ('a,b\n7,"1,250"\n9,"3,750"\n', "line 2, column 2", "--decimal", "point", [8, 2500]),
    ("a;b\n" + "1;2\n" * 1999 + "1;2,5\n", "line 2001", "--decimal", "comma", [1, 2.00025]),
    ("0,1\n" + FRACTIONS, "data or the columns' names", "--header", "1", [1.5, 2.5]),
    ("2019,2020\n" + FRACTIONS, "line 1", "--header", "1", [1.5, 2.5]),
    ("id,400,410,420\n" + "p,0.5,1.5,2.5\n" * 12, "line 1", "--header", "1", [0.5, 1.5, 2.5]),
    ("pH,400\n1,2\n3,4\n", 'line 1, column 1: "pH"', "--header", "1", [2, 3]),
    ("Lakes\nacidity\n1\n2\n", 'line 2, column 1 (Lakes): "acidity"', "--header", "2", [1.5]),
    ("Lakes\npH\n1,5\n2,5\n", 'line 2, column 1 (Lakes): "pH"', "--header", "2", [2]),
    ("Lakes, north, south\n1,2\n3,4\n", "the header has 3", "--header", "none", [2, 3]),
    ("1,5\n2,5\n5\n", "line 3", "--separator", "none", [3]),
    (TENTHS, "two whole numbers or one", "--decimal", "comma", [2.45]),
    (TENTHS, "line 1", "--separator", "comma", [2, 4.5]),
    ("1,05, 2,5\n3,5, 4,5\n", "seem to be decimal marks", "--separator", "comma", [2, 5, 3, 5]),
    ("a:b\n1:2\n3:5\n", 'the cell "1:2"', "--separator", ":", [2, 3.5]),
    ("a,b\n" + FRACTIONS + "18,30\n", "line 14: the row adds up", "--totals", "skip", [1.5, 2.5]),
    ("a\n" + "1\n" * 9 + "9\n", "line 11: the row adds up", "--totals", "keep", [1.8]),
    ("a\tb\n950\t1\n1.250\t3\n", "line 3, column 1", "--decimal", "comma", [1100, 2]),
    ("a\n" + "9\n7\n" * 1000 + "1.000\n", "line 2002", "--decimal", "comma", [17000 / 2001]),
    ('s,a\nA,1\n",2\n",3\nB,6\n', "line 3: a quoted cell runs", "--quote", "none", [3]),
    ('s,a\nA,1\n",2\n",3\nB,5\n', "look like rows", "--quote", "double", [3]),
    ('s,a\nA,1\n",2\nB,6\n', "line 3: a quotation mark is never", "--quote", "none", [3]),
    ("s,a,b\nA,<1,<1\nB,2,3\nC,4,5\n", "line 2, column 2", "--na-values", "<1", [3, 4]),
    ("a,b\nlow,high\n2,3\n4,5\n", "line 2, column 1", "--skip", "2", [3, 4]),
    ("a,b\n2,3\n4,5\n\n2020 Jo\n7,7\n", "line 5", "--skip", "5..", [3, 4]),
    ("s,a,b\np,1,2\nq,3,4\nMean,2,9\n", "line 4", "--totals", "keep", [2, 5]),
    ("s,a\nJo,1\nAl,4\nMax,4\n", "line 4", "--totals", "keep", [3]),
    ("s,a\np,1\np,2\np,3\np Total,6\n" + "q,2\n" * 20, "line 5", "--totals", "skip", [2]),
    ("a\n1\n-99999\n3\n", "line 3, column 1 (a): -99999", "--na-values", "-99999", [2]),
    ("a\n1\n999\n2\n", "999 is far from the rest", "--nulls", "keep", [334]),
    ("a\n1\nND\n-9.0\n3\nnd\nnd\n", 'line 3, column 1 (a): "ND"', "--na-values", "-9, ND", [2]),
]


@pytest.mark.parametrize(
    ("text", "cause", "option", "value", "means"), DOUBTFUL, ids=range(len(DOUBTFUL))
)
def test_a_doubtful_file_names_the_option_that_settles_it(
    bellmix, text, cause, option, value, means
):
    message = bellmix.error("fit", bellmix.write(text), "-k", 1)
    assert cause in message
    assert option in message
    assert_allclose(bellmix.summary("data.csv", option, value)["means"], [means], rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "columns", "note"),
    [
        ("pH\n2,5\n3\n4,25\n", ["pH"], "one column with decimal commas"),
        ("2,5\n3,05\n", ["x1"], "one column with decimal commas"),
        ("Results of run 3\n1 5\n", ["x1", "x2"], "skipped line 1"),
        ("0,1\n1.5,2.5\n3.5,0.5\n", ["x1", "x2"], "line 1 is taken as data"),
        ("a,a,b\n1,2,3\n4,6,5\n", ["a", "a_2", "b"], "repeats column names"),
        ("a,,c\n1,,3\n2,NA,5\n", ["a", "c"], "left out what is empty: x2"),
        ("when,x\n2020-01-05 10:00,1\n2020-01-06 11:30,2\n", ["x"], "left out text: when"),
        (",0,1\n0,5,7\n1,3,4\n", ["0", "1"], "as an index"),
        ("n,x\n" + "".join(f"{i},{i * i}\n" for i in range(12)), ["x"], "a row counter: n"),
        ("Lakes\n\nNa,K\n1,2\n4,3\n", ["Na", "K"], "skipped line 1"),
        ("2,5\n3,1\n", ["x1", "x2"], "if it is one, give --decimal comma"),
        ("firm,a\nShell,1\nBP,2\nTotal,7\n", ["a"], '"Total" are taken as data'),
    ],
)
def test_what_the_reader_decided_is_noted(bellmix, text, columns, note):
    assert bellmix.summary(bellmix.write(text))["columns"] == columns
    assert note in bellmix.notes


BROKEN = [
    ("", "is empty"),
    ("a,b\n", "no rows of numbers"),
    ("a,b\n1,2\n3,oops\n5,6\n", 'line 3, column 2 (b): "oops" is not a number'),
    ("a,b\n1,oops\n3,4\n5,6\n", 'line 2, column 2 (b): "oops"'),
    ("id,b\np,oops\nq,4\nr,6\n", 'line 2, column 2 (b): "oops"'),
    ("1,oops\n3,4\n5,6\n", 'line 1, column 2: "oops"'),
    ("a,b\n#DIV/0!,#DIV/0!\n3,4\n5,6\n", 'line 2, column 1 (a): "#DIV/0!"'),
    ('a,b\n"x\ny",1\n\nz,2\r\nw,1.2.3\n', 'line 6, column 2 (b): "1.2.3"'),
    ("a,b\n1,2\n3,0x10\n", '"0x10" is not a number'),
    ("a,b\n1,2\n3,-inf\n", "line 3, column 2 (b): the value is infinite"),
    ("a,b\n1,2\n3,1e999\n", "line 3, column 2 (b): the value is infinite"),
    ("a,b\n1,2\n3,4\n5\n", "line 4: the row has 1 cell, but the header has 2"),
    ("a,b\n1,2\n3,4\n5e", "line 4: the row has 1 cell"),
    ("id,a,b\np,1,2\nq,3,4\nr", "line 4: the row has 1 cell"),
    ("a,b\n1,2\n3,4\nsecond run\n5,6\n", "line 4: this is not a row of the table"),
    ("id,a\np,1\nq,2\n\nr,oops\n", 'line 5, column 2 (a): "oops"'),
    ("1,2,3;\n4,5,6;\n", 'line 1, column 3: "3;" is not a number'),
    (b"a,b\n1,2\x80\n3,4\x80\n", "line 2: the text is not UTF-8"),
    ('[{"a":1,"b":2}]', "is JSON"),
    (lzma.compress(CLEAN.encode()), "compressed with xz"),
    ("id,a,b\n#1,1,2\n#2,3\n#3,4,4\n", "line 3: the row has 2 cells"),
    ("a,b\n1,2\n1,234,5\n3,4\n", "line 3: the row has 3 cells"),
    ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: the row has 4 cells, but the header has 2"),
    ("1,2\n3,4,5\n6,7,8\n", "line 1: the row has 2 cells"),
    ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "line 3: a quotation mark is never closed"),
    ('a,b\n1,x\n2,"y\n3,"z"\n4,w\n', "line 3: a quotation mark is out of place"),
    ("A,<0.1,<0.1\nB,2,3\nC,3,5\n", 'line 1, column 2: "<0.1"'),
    ("ND,ND\n2.5,3\n3,5\n", 'line 1, column 1: "ND"'),
    (",a,b\nA,low,low\nB,2,3\nC,3,5\n", 'line 2, column 2 (a): "low"'),
    ("a,b\n(D),(D)\n2,3\n3,5\n", 'line 2, column 1 (a): "(D)"'),
    ("A,1\nB,2,3\nC,3,5\n", "line 1: the row has 2 cells"),
    ("7\n1 2 3\n4 6 5\n", "line 1: the row has 1 cell"),
    ("a,b\n1,2\n#DIV/0!\n3,4\n", "line 3: the row has 1 cell"),
    ("a,b\n1,2\n3,4\n#N/A\n", "line 4: the row has 1 cell"),
    ("a,b\n1,2\n3,4\n<0.1,\n", 'line 4, column 1 (a): "<0.1"'),
    ("a,b\n1,2\n3,4\n\noops,5\n", 'line 5, column 1 (a): "oops"'),
    ("a,b\n1,2\n####,3\n3,4\n", 'line 3, column 1 (a): "####"'),
    ("s,a\np,1\n#q,oops\nr,4\n", 'line 3, column 2 (a): "oops"'),
    ("1,,\nx,y,z\n1,2,3\n4,6,5\n", 'line 2, column 1: "x"'),
    ("a,b\n1,2\n3,4\nNA\n", "line 4: the row has 1 cell"),
    ("a,b\n1,2\n3,4\nnot measured,\n", 'line 4, column 1 (a): "not measured"'),
    ("a,b\n" + FRACTIONS + "\nabout 3,5\n", 'line 15, column 1 (a): "about 3"'),
    ("a,b\n950,2\n1.200,4\n", "between thousands"),
    ("@relation t\n@attribute a real\n@data\n{0 1}\n", "a sparse ARFF file"),
    ("@relation t\n@attribute a real\n1\n", "then @data"),
    (b"FCS3.1    \0\0\xff", "is an FCS file"),
    (b"MATLAB 5.0 MAT-file\0\1IM", "is a MATLAB file"),
    (b"LASF\0\0\1", "is a LAS or LAZ point cloud"),
    ("# log\n~Version\nVERS. 2.0:\n~A\n1 2\n", "is a LAS well log"),
    ("\\fixlen = T\n| a | b |\n  1   2\n", "is an IPAC table"),
    ("|  a |  b |\n|real|real|\n   1    2\n", "is an IPAC table"),
    (b"\7\1\0\0\0\2", "a binary file of no known format"),
    (gzip.compress(CLEAN.encode()) + b"\n", "other bytes follow the gzip data"),
    (gzip.compress(CLEAN.encode()) + b"\x1f", "the gzip data are cut short"),
    (gzip.compress(CLEAN.encode())[:-5], "the gzip data are cut short"),
]


@pytest.mark.parametrize(("text", "message"), BROKEN, ids=range(len(BROKEN)))
def test_a_broken_file_is_refused_with_the_place_and_the_cause(bellmix, text, message):
    assert message in bellmix.error("fit", bellmix.write(text), "-k", 1)


def test_a_label_that_is_an_ordinary_value_drops_no_row(bellmix):
    rows = "x,average,2.5\n" + "x,poor,1\nMax,good,4\n" * 10 + "x,average,2.5\n"
    assert bellmix.summary(bellmix.write("s,rating,a\n" + rows))["n_rows"] == 22
    assert bellmix.summary(bellmix.write("s,rating,a\n" + rows + "Total,,55\n"))["n_rows"] == 22


def test_a_label_alone_drops_no_row(bellmix):
    """Far from the end, even a row that adds up is data."""
    data = bellmix.write("firm,a\nShell,1\nBP,2\nTotal,3\n" + "Eni,2\n" * 20 + "Average,2\n")
    assert bellmix.summary(data)["n_rows"] == 24
    assert bellmix.summary(data, "--totals", "skip")["n_rows"] == 22


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("id,a\n,\np,1\n\nq,\n,\nr,2\nTotal,3\n", [None, 1, None, None, 2, 3]),
        ("a\r\n\r\n1\r\n\r\n\r\n2\r\n\r\n", [None, 1, None, None, 2]),
        ("a\r\r\n1\r\r\n---\r\r\n2\r\r\n", [1, None, 2]),
    ],
)
def test_every_row_gets_a_result(bellmix, text, values):
    bellmix("fit", bellmix.write("a\n-1\n1\n"), "-k", 1, "--reg-covar", 0, "-o", "unit.bmx")
    expected = -(np.array(values, float) ** 2 + np.log(2 * np.pi)) / 2
    for memory in ("1G", "1"):  # the second makes each row a block
        score = "score", "unit.bmx", bellmix.write(text), "--missing", "drop", "--memory", memory
        assert_allclose(bellmix.csv(*score)["log_density"], expected)


def test_dashes_under_the_header_get_a_result_only_if_they_are_a_row(bellmix):
    bellmix("fit", bellmix.write(NAMED["dashes for units"]), "-k", 1, "-o", "m.bmx")
    predict = "predict", "m.bmx", "data.csv"
    assert "line 2: the dashes could be units" in bellmix.error(*predict)
    assert len(bellmix.csv(*predict, "--skip", 2)) == 3
    assert len(bellmix.csv(*predict, "--na-values", "-")) == 4


def test_quoted_cells_come_back_as_written(bellmix):
    random = np.random.default_rng(0)
    cells = ["".join(random.choice([*'x"",; \n'], random.integers(8))) + "y" for _ in range(300)]
    frame = pd.DataFrame({"p": cells, "a": random.normal(size=300), "q": cells[::-1]})
    for separator in ",; \t":
        data = bellmix.write(frame.to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONNUMERIC))
        bellmix("fit", data, "-k", 1, "-o", "model.bmx")
        kept = bellmix.csv("score", "model.bmx", data, "--keep", "p,q")
        assert kept[["p", "q"]].equals(frame[["p", "q"]])


def test_quoted_line_breaks_may_straddle_any_read(bellmix):
    cells = [f'{"x" * (1 + i % 97)}\r\n""{i}\n' for i in range(12_000)]
    data = bellmix.write("a,p,q\n" + "".join(f'{i % 7},"{c}","{c}"\n' for i, c in enumerate(cells)))
    bellmix("fit", data, "-k", 1, "-o", "m.bmx")
    _, *rows = csv.reader(io.StringIO(bellmix("predict", "m.bmx", data, "--keep", "p,q")))
    assert rows == [[cell.replace('""', '"')] * 2 + ["0"] for cell in cells]


def test_an_encoding_that_holds_a_letter_back_gives_it_up(bellmix):
    data = bellmix.write("a,city\n1,Hanoi\n2,Hanoi".encode("cp1258"))
    bellmix("fit", data, "-k", 1, "-o", "m.bmx")
    kept = bellmix.csv("score", "m.bmx", data, "--encoding", "cp1258", "--keep", "city")
    assert list(kept["city"]) == ["Hanoi", "Hanoi"]


def test_limits_are_enforced(bellmix):
    endless = gzip.compress(b"1" * (33 << 20), compresslevel=1)
    assert "the limit of 32 MiB" in bellmix.error("fit", "-", "-k", 1, stdin=endless)
    wide = b"1," * (1 << 20) + b"1\n"
    assert "more columns" in bellmix.error("fit", "-", "-k", 1, stdin=wide)
    never_read = b"1," * 8192 + b"1\n" + b"broken\n"
    assert "the limit is 8192" in bellmix.error("fit", "-", "-k", 1, stdin=never_read)
    assert "the limit is 1048576" in bellmix.error("fit", "-", "-k", 2**20 + 1, stdin=b"a\n1\nx\n")


def test_what_is_held_whole_is_limited_after_decompression(bellmix):
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": True, "shape": (1 << 30, 2)}
    np.lib.format.write_array_header_1_0(header, shape)
    zeros = gzip.compress(bytes(1 << 20)) * 1000
    for start in (header.getvalue(), b"PK\3\4"):
        data = bellmix.write(gzip.compress(start) + zeros, "data.gz")
        assert "limit of 64 MiB" in bellmix.error("fit", data, "-k", 1, "--memory", "64M")


def test_a_file_that_cannot_be_read_is_named(bellmix):
    assert "absent.csv: No such file" in bellmix.error("fit", "absent.csv", "-k", 1)
    assert "Is a directory" in bellmix.error("fit", ".", "-k", 1)


@pytest.mark.parametrize("columns", ["1..2", "1-2", "1, 2"])
def test_a_range_of_columns_is_not_taken_for_a_name(bellmix, columns):
    data = bellmix.write("a,b,12\n1,2,3\n3,5,4\n")
    assert bellmix.summary(data, "--header", 1, "--columns", columns)["columns"] == ["a", "b"]
