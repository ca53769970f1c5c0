"""Nothing that the command writes destroys a file, changes a cell or steers a terminal."""

import os
import pty
import struct

import pytest

ROWS = "a,b\n1,2\n3,5\n5,2\n"


@pytest.fixture
def fitted(bellmix):
    """Independent columns with means 3 and 3, in m.bmx."""
    bellmix("fit", bellmix.write(ROWS), "-k", 1, "--covariance", "diag", "-o", "m.bmx")
    return bellmix.folder / "m.bmx"


@pytest.mark.parametrize(
    "text",
    [
        'a,tel,b,key\n1.50,+44 20,{},1234567890123456789\n1e0,"=x, ""y""\r\nz",007,00501\n',
        "\ufeffLakes\r\n\r\na;b;c\r\nmm;kg;\r\n1,5; {};1.500\r\n# note\r\n2,5;1;2\r\n\r\nBy: me",
        "| a | b |\n|---|---|\n| 1 | {}|\n| 2 | 5 |\n",
        "1.5\t2\n{0}\t{0}\n4\t$200.5\n",
        "@relation t\n@attribute a real\n@attribute b real\n@attribute c {{1}}\n@data\n1,{},1\n",
    ],
)
@pytest.mark.parametrize("missing", ["", "NA", '"n/a"'])
def test_impute_changes_only_the_missing_values(bellmix, fitted, text, missing):
    data = bellmix.write(text.format(missing))
    assert bellmix("impute", fitted, data, "--memory", 1) == text.format(3)


def test_impute_keeps_the_decimal_mark_and_the_encoding(bellmix):
    bellmix("fit", bellmix.write("a,b\n1,2\n2,3\n"), "-k", 1, "--covariance", "diag", "-o", "m.bmx")
    for text, filled in ("a;b;ß\n0,5;{};é\n", "2,5"), ('a,b\n"0,5",{}\n', '"2,5"'):
        for encoding in "windows-1252", "utf-16":
            data = bellmix.write(text.format("").encode(encoding))
            done = bellmix.attempt("impute", "m.bmx", data, "--encoding", encoding)
            assert done.stdout == text.format(filled).encode(encoding)
    data = bellmix.write('Lakes\n\nb;s;t;a\n;"x;y";z;0,50\n')
    assert bellmix("impute", "m.bmx", data, "--keep", "s") == 'b;s;a\n2,5;"x;y";0,50\n'


@pytest.mark.parametrize(
    "run",
    [
        "fit data.csv -k 1 -o",
        "select data.csv -k 1 -o",
        "select data.csv -k 1 --plot",
        "adapt m.bmx data.csv -o",
        "marginal m.bmx --columns a -o",
        "convert m.bmx",
        "plot m.bmx -o",
    ],
)
def test_only_a_file_of_the_same_kind_or_an_empty_one_is_replaced(bellmix, fitted, run):
    other = bellmix.write(ROWS, "p1.tsv")
    assert "--force" in bellmix.error(*run.split(), other)
    assert other.read_text() == ROWS
    bellmix(*run.split(), other, "--force")
    saved = other.read_bytes()
    assert saved != ROWS.encode()
    for content in b"", saved:
        bellmix(*run.split(), bellmix.write(content, "p1.tsv"))
        assert other.read_bytes() == saved


@pytest.mark.parametrize(
    ("run", "appended", "cause"),
    [
        ("fit data.csv -k 1 --force -o hard", None, "is an input too"),
        ("fit f.scp -k 1 --force -o 2.ark", None, "2.ark is an input too"),
        ("fit scp:- -k 1 --force -o 2.ark", None, "2.ark is an input too"),
        ("fit data.csv -k 1 --init m.bmx -o ./m.bmx", None, "the one that is read"),
        ("fit data.csv -k 1 --init m.bmx --checkpoint m.bmx", None, "is an input too"),
        ("fit data.csv -k 1 -o new --checkpoint ./new", None, "different files"),
        ("select data.csv -k 1 -o dangling --plot new", None, "different files"),
        ("fit data.csv -k 1 -o m.bmx", "m.bmx", "different files"),
        ("impute m.bmx data.csv", "hard", "is an input too"),
        ("score m.bmx f.scp", "2.ark", "2.ark is an input too"),
        ("sample m.bmx", "m.bmx", "is an input too"),
        ("convert m.bmx /dev/stdout --force", "m.bmx", "is an input too"),
    ],
)
def test_an_output_that_is_also_an_input_or_output_is_refused(
    bellmix, fitted, run, appended, cause
):
    folder = bellmix.folder
    for name in "1.ark", "2.ark":
        bellmix.write(b"u \0BFM " + struct.pack("<bibi4f", 4, 2, 4, 2, 1, 2, 3, 5), name)
    listing = bellmix.write("p 1.ark:2\nq 2.ark:2\n", "f.scp").read_bytes()
    os.link(folder / "data.csv", folder / "hard")
    (folder / "dangling").symlink_to("new")
    with (folder / (appended or "log")).open("ab") as output:
        before = {path: path.read_bytes() for path in folder.iterdir() if path.exists()}
        assert cause in bellmix.error(*run.split(), stdout=output, stdin=listing)
    assert before == {path: path.read_bytes() for path in folder.iterdir() if path.exists()}


def test_force_updates_a_model_in_place(bellmix, fitted):
    bellmix("marginal", fitted, "--columns", "b", "-o", fitted, "--force")
    assert bellmix.json("show", fitted)["columns"] == ["b"]


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_written_to_and_gets_only_the_model(bellmix, fitted, name):
    log = bellmix.write("earlier\n", "log")
    fit = "fit", "data.csv", "-k", 1, "--covariance", "diag", "-o", name
    with log.open("ab") as output:
        bellmix.attempt(*fit, stdout=output)
    assert log.read_bytes() == b"earlier\n" + fitted.read_bytes()
    assert bellmix.attempt(*fit).stdout == fitted.read_bytes()


def test_a_read_only_model_is_refused_before_the_work(bellmix, fitted):
    fitted.chmod(0o444)
    assert "Permission denied" in bellmix.error("fit", "absent", "-k", 1, "-o", fitted, "--force")


@pytest.mark.parametrize(
    "run",
    [
        "predict n.bmx data.csv --keep 3",
        "impute n.bmx data.csv",
        "sample n.bmx -n 1",
        "show n.bmx",
        "show n.bmx --json",
        "convert n.bmx /dev/stdout --to json",
        "fit data.csv -k 1 --columns z",
    ],
)
def test_control_characters_do_not_reach_a_terminal(bellmix, run):
    steering = "\x1b]0;t\x07\x9b2J\x08"
    data = bellmix.write(f"a{steering},b,s\n1,2,{steering}\n3,5,y\n4,1,z\n")
    bellmix("fit", data, "-k", 1, "-o", "n.bmx")
    terminal, its_end = pty.openpty()
    bellmix.attempt(*run.split(), stdout=its_end)
    os.write(its_end, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(terminal, 4096)
    os.close(its_end)
    os.close(terminal)
    text = shown.decode() + bellmix.notes
    assert "]0;t" in text
    assert not set(text) & set("\x1b\x07\x9b\x08")
    assert steering in bellmix("predict", "n.bmx", data, "--keep", "s")
