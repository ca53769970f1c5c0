"""The command as a process: arguments, terminals, signals and failing output."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

SUBCOMMANDS = [
    "fit",
    "score",
    "predict",
    "sample",
    "impute",
    "regress",
    "marginal",
    "condition",
    "show",
    "devices",
]
MANUAL = Path(__file__).resolve().parents[2] / "docs/command.md"


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_help_has_examples_and_the_manual_has_every_option(bellmix, name):
    text = bellmix(name, "--help")
    assert f"\n  {name} " in bellmix("--help")
    assert f"Examples:\n  bellmix {name}" in text
    assert text == bellmix("help", name)
    assert set(re.findall(r"--[a-z-]+", text)) <= set(re.findall(r"--[a-z-]+", MANUAL.read_text()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fitt", 'no command "fitt"'),
        ("fit -k 2", "fit needs DATA"),
        ("fit a.csv", "with -k"),
        ("show a.bmx b.bmx", '"b.bmx" is one argument too many'),
        ("fit a.csv -k 2 --memory 2X", "a size such as 500M"),
        ("fit a.csv -k", "-k needs a value"),
        ("fit a.csv -k 0", "at least 1"),
        ("fit a.csv -k -1", "a whole number"),
        ("fit a.csv -k 99999999999999999999", "a whole number"),
        ("fit a.csv -k 2 --tol nan", "--tol must be auto or a number"),
        ("fit a.csv -k 2 --covariance round", "full (VVV), diag (VVI), tied (EEE), spherical"),
        ("fit a.csv -k 2 --freeze means,all", "weights,means,covariances"),
        ("fit a.csv -k 2 --colour", "unknown option --colour"),
        ("score m.bmx a.csv --proba", "unknown option --proba"),
        ("select a.csv --init m.bmx", "select takes no --init: a model has one k"),
        ("select a.csv --freeze means", "select takes no --freeze: the criteria"),
        ("impute m.bmx a.csv --missing drop", "impute takes no --missing"),
        ("fisher m.bmx a.csv --missing marginalize", "--missing must be error|drop"),
    ],
)
def test_a_mistake_in_the_arguments_has_status_2(bellmix, arguments, message):
    assert message in bellmix.error(*arguments.split(), status=2)


def test_help_shows_only_what_a_subcommand_takes(bellmix):
    assert re.findall(r"--missing \S+", bellmix("fisher", "--help")) == ["--missing error|drop"]
    assert "--missing" not in bellmix("impute", "--help")


def test_a_list_that_is_given_twice_gets_a_note(bellmix, penguins):
    assert bellmix.summary(penguins, "--columns", 3, "--columns", 8)["columns"] == ["year"]
    assert "only the last --columns counts" in bellmix.notes


def test_the_cpu_is_the_first_device(bellmix):
    assert list(bellmix.csv("devices").iloc[0, :2]) == ["cpu", "yes"]


def test_a_closed_pipe_stops_the_work(bellmix, model):
    reading, writing = os.pipe()
    os.close(reading)
    assert bellmix.attempt("sample", model, "-n", 10**15, stdout=writing).returncode == 0
    assert not bellmix.notes
    os.close(writing)


@pytest.mark.parametrize(
    ("output", "message"),
    [("data.csv", "overwrite the data"), ("no/m.bmx", "No such file"), (".", "not an ordinary")],
)
def test_a_bad_place_for_the_model_is_refused(bellmix, output, message):
    data = bellmix.write("x\n1\n2\n")
    assert message in bellmix.error("fit", data, "-k", 1, "-o", output)
    assert data.read_text() == "x\n1\n2\n"


def read_until(terminal, pattern):
    text = b""
    while not re.search(pattern, text):
        text += os.read(terminal, 4096)
    return text


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_model_whole(bellmix, model, penguins):
    before = model.read_bytes()
    model.chmod(0o600)
    endless = "--tol", 0, "--max-iter", 10**12, "--threads", 1
    line = bellmix.line("fit", penguins, "-k", 3, "--missing", "drop", *endless, "-o", model)
    terminal, its_end = pty.openpty()
    with subprocess.Popen(line, stderr=its_end) as process:
        os.close(its_end)
        read_until(terminal, rb"\r\[[= ]{20}\] iteration \d+")
        process.send_signal(signal.SIGINT)
        assert b"\r\x1b[Kbellmix: note: saved" in read_until(terminal, b"interrupted\r\n")
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert model.read_bytes() == before
    assert len(bellmix.csv("show", "model.bmx.partial")) == 3
    assert (bellmix.folder / "model.bmx.partial").stat().st_mode == model.stat().st_mode


def test_a_terminal_gets_the_model_laid_out_to_be_read(bellmix):
    data = bellmix.write("é,north\n1,4877455.25\n2,4877456.25\n")
    terminal, its_end = pty.openpty()
    bellmix.attempt("fit", data, "-k", 1, stdout=its_end)
    os.close(its_end)
    lines = read_until(terminal, b"north.*\n").decode().splitlines()
    os.close(terminal)
    assert lines[-3:] == [
        "                    mean     sd",
        "é                  1.500  0.500",
        "north        4877455.750  0.500",
    ]
