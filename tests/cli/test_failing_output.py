"""Every subcommand reports a full disk, ends quietly at a closed pipe, and loses no file."""

import os
import re
import resource
from pathlib import Path

import pytest

RUNS = [
    "fit data.csv -k 2 -o old.bmx",
    "fit data.csv -k 2 --json -o old.json",
    "select data.csv -k 1..2 -o old.bmx",
    "select data.csv -k 1..2 --json --plot old.svg",
    "score model.bmx data.csv",
    "predict model.bmx data.csv --proba",
    "sample model.bmx",
    "impute model.bmx data.csv",
    "regress model.bmx data.csv --target y",
    "marginal model.bmx --columns x",
    "condition model.bmx --given x=1",
    "show model.bmx",
    "show model.bmx --json",
    "plot model.bmx data.csv",
    "summary model.bmx data.csv",
    "adapt model.bmx data.csv",
    "fisher model.bmx data.csv",
    "fisher model.bmx data.csv --to fvecs",
    "fisher model.bmx data.csv --to ark",
    "gselect model.bmx data.csv",
    "gselect model.bmx data.csv --binary",
    "pwl relu -o old.h",
    "pwl relu --json -o old.bin",
    "bootstrap model.bmx data.csv --replicates 9",
    "lrt data.csv --covariance EII --max-components 2 --replicates 19",
    "devices",
    "fit --help",
    "--help",
    "--version",
]
SAVING_RUNS = [
    *(run for run in RUNS if "old." in run),
    "marginal model.bmx --columns x -o old.bmx",
    "condition model.bmx --given x=1 -o old.bmx",
    "plot model.bmx data.csv -o old.svg",
    "adapt model.bmx data.csv -o old.dubm",
    *(f"convert model.bmx old.{ending}" for ending in ("bmx", "json", "dubm", "txt", "gmm")),
    "pwl relu -o old.json",
    "pwl relu -o old.svg",
    "fit data.csv -k 2 --checkpoint state",
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def prepare(bellmix, run):
    """The files that the run saves hold something else of the same kind."""
    bellmix.write("x,y\n" + "".join(f"{i * i % 23},{i * 7 % 19}\n" for i in range(20)))
    bellmix("fit", "data.csv", "-k", 2, "--covariance", "diag", "-o", "model.bmx")
    older = bellmix("marginal", "model.bmx", "--columns", "y", "--json")
    for name in re.findall(r"old\.\w+", run):
        bellmix.write("<svg/>" if "svg" in name else older, name)


def saved_without_failure(bellmix, run):
    prepare(bellmix, run)
    bellmix.attempt(*run.split())
    expected = contents(bellmix.folder)
    prepare(bellmix, run)
    assert (contents(bellmix.folder) != expected) == ("old." in run)
    return expected


def test_these_runs_cover_every_subcommand(bellmix):
    listed = re.findall(r"^  (\w+) ", bellmix("--help").split("Examples:")[0], re.MULTILINE)
    assert set(listed) == {run.split()[0] for run in RUNS + SAVING_RUNS if run[0] != "-"}


@pytest.mark.parametrize("run", RUNS)
def test_standard_output_on_a_full_disk(bellmix, run):
    expected = saved_without_failure(bellmix, run)
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in bellmix.error(*run.split(), stdout=full)
    assert contents(bellmix.folder) == expected


@pytest.mark.parametrize("run", RUNS)
def test_standard_output_to_a_closed_pipe(bellmix, run):
    expected = saved_without_failure(bellmix, run)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert bellmix.attempt(*run.split(), stdout=pipe).returncode == 0
    assert "pipe" not in bellmix.notes
    assert contents(bellmix.folder) == expected


@pytest.mark.parametrize("run", SAVING_RUNS)
def test_a_file_that_cannot_be_finished(bellmix, run):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    prepare(bellmix, run)
    before = contents(bellmix.folder)
    assert "File too large" in bellmix.error(*run.split(), preexec_fn=limit_files)
    assert contents(bellmix.folder) == before
