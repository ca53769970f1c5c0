"""bellmix summary, and the same from fit and select on a terminal."""

import os
import pty

import numpy as np
import pytest


@pytest.mark.parametrize("run", ["fit -k 3", "select -k 2..3"])
def test_a_terminal_gets_the_summary(bellmix, faithful, run):
    ours, theirs = pty.openpty()
    bellmix.attempt(*run.split(), faithful, "--covariance", "EEE", "-o", "m.bmx", stdout=theirs)
    shown = os.read(ours, 1 << 16).decode().replace("\r", "")
    os.close(ours)
    os.close(theirs)
    assert shown.endswith(bellmix("summary", "m.bmx", faithful))
    assert "(EEE), 11 free parameters\n272 rows, log-likelihood -1126.32\nBIC 2314.30, ICL" in shown


def test_json_agrees_with_predict_and_select(bellmix, penguins):
    chosen = bellmix.json("select", penguins, "-k", 3, "--columns", "3..6", "-o", "m.bmx")
    summary = bellmix.json("summary", "m.bmx", penguins)
    assert (
        summary["sizes"]
        == np.bincount(bellmix.csv("predict", "m.bmx", penguins).component).tolist()
    )
    for name in "n_parameters", "log_likelihood", "bic", "aic", "icl":
        assert summary[name] == pytest.approx(chosen[name], rel=1e-12)


def test_rows_on_disk_give_the_same(bellmix):
    np.save(bellmix.folder / "x.npy", np.random.default_rng(0).normal(size=(400000, 3)))
    bellmix("fit", "x.npy", "-k", 2, "--max-iter", 1, "-o", "m.bmx")
    whole = bellmix("summary", "m.bmx", "x.npy")
    assert bellmix("summary", "m.bmx", "x.npy", "--memory", "8M") == whole
    assert "disk" in bellmix.notes


def test_noise_is_summed_up_and_drawn(bellmix, data_dir):
    chevron = data_dir / "tables/chevron.csv"
    bellmix("fit", chevron, "-k", 2, "--noise", "-o", "m.bmx")
    summary = bellmix.json("summary", "m.bmx", chevron)
    assert summary["noise_size"] == (bellmix.csv("predict", "m.bmx", chevron).component < 0).sum()
    svg = bellmix("plot", "m.bmx", chevron)
    assert f">{summary['noise_weight']:.1%}<" in svg.split(">noise<")[1]
