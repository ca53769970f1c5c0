"""bellmix select and bellmix plot."""

import os
import pty
import re
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def panels(svg):
    return ElementTree.fromstring(svg).findall(f"{SVG}svg")


def dots(panel):
    paths = (path.get("d") for path in panel.iter(f"{SVG}path"))
    return np.array(re.findall(r"M([\d.]+) ([\d.]+)h0", "".join(paths)), float)


def test_prints_the_table_and_saves_the_best(bellmix, faithful):
    table = bellmix.csv("select", faithful, "-k", "1..4", "-o", "m.bmx", "--plot", "bic.svg")
    assert "BIC chooses 3 components, tied covariance" in bellmix.notes
    assert len(table) == 16
    assert table.bic.is_monotonic_increasing
    assert table.bic[0] <= 2314.3163  # mclust's
    total = bellmix.csv("score", "m.bmx", faithful).log_density.sum()
    assert total == pytest.approx(table.log_likelihood[0], abs=1e-8)
    labels = texts((bellmix.folder / "bic.svg").read_text())
    assert {"BIC (lower is better)", "spherical", "diag", "tied", "full"} <= set(labels)


def test_json_holds_the_model_and_the_table(bellmix, faithful):
    options = ("-k", "4, 1-2", "--covariance", "full,diag", "--criterion", "icl")
    result = bellmix.json("select", faithful, *options)
    assert {(row["n_components"], row["covariance_type"]) for row in result["table"]} == {
        (k, name) for k in (1, 2, 4) for name in ("full", "diag")
    }
    assert (result["criterion"], result["n_rows"], len(result["means"])) == ("icl", 272, 2)
    assert result["icl"] == min(row["icl"] for row in result["table"])


def test_a_terminal_gets_a_grid(bellmix, faithful):
    ours, theirs = pty.openpty()
    bellmix.attempt("select", faithful, "-k", "2,3", stdout=theirs)
    shown = os.read(ours, 1 << 16).decode()
    assert re.search(r"3 .* 2314\.30\*", shown)
    assert re.search("component +0 +1 +2", shown)
    assert "-o picture.svg" in bellmix.error("plot", "m.bmx", stdout=theirs, status=2)
    os.close(ours)
    os.close(theirs)


def test_penguins_as_they_are(bellmix, penguins):
    result = bellmix.json("select", penguins, "-k", "1..7", "--covariance", "tied")
    assert (result["n_rows"], result["n_components"]) == (344, 4)
    assert "8 cells are missing" in bellmix.notes


def test_weather_as_it_is(bellmix, data_dir):
    weather = data_dir / "tables/nyc-weather.csv"
    table = bellmix.csv("select", weather, "-k", "1,2", "--covariance", "diag,tied")
    assert re.search("collapsed on repeated values in (precip|visib)", bellmix.notes)
    assert list(table.collapsed) == [False, False, False, True]
    assert table.bic.idxmin() == 3


def test_rows_on_disk_give_the_same_table(bellmix):
    rng = np.random.default_rng(0)
    np.save(
        bellmix.folder / "x.npy", rng.normal(size=(400000, 2)) + 9 * (rng.random((400000, 1)) < 0.3)
    )
    options = ("select", "x.npy", "-k", "1,2", "--covariance", "diag")
    whole, streamed = bellmix.csv(*options), bellmix.csv(*options, "--memory", "8M")
    assert list(streamed.icl) == pytest.approx(list(whole.icl), rel=1e-9)


@pytest.mark.parametrize("counts", ["0..3", "5..2", "1..", "two", "1,,2", "-3", "1.5", "1..99999"])
def test_bad_counts(bellmix, faithful, counts):
    assert "-k" in bellmix.error("select", faithful, "-k", counts, status=2)


def test_outputs_are_checked_before_the_work(bellmix, model):
    data = bellmix.write("a\n1\n2\n4\n")
    assert "overwrite" in bellmix.error("select", data, "--plot", data)
    assert "SVG" in bellmix.error("select", data, "--plot", "bic.png")
    assert "cannot save" in bellmix.error("plot", model, "-o", "nowhere/picture.svg")
    assert "at least 5" in bellmix.error("select", data, "-k", "5..6", "-o", "m.bmx")
    assert not (bellmix.folder / "m.bmx").exists()


def test_ctrl_c_leaves_no_files(bellmix):
    np.save(bellmix.folder / "x.npy", np.random.default_rng(0).normal(size=(20000, 20)))
    line = bellmix.line("select", "x.npy", "-k", "1..40", "-o", "m.bmx", "--plot", "bic.svg")
    with subprocess.Popen(line, cwd=bellmix.folder, stderr=subprocess.DEVNULL) as process:
        time.sleep(0.4)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()
    assert [path.name for path in bellmix.folder.iterdir()] == ["x.npy"]


@pytest.mark.parametrize("covariance", ["full", "diag", "tied", "spherical"])
def test_ellipses_hold_95_percent_of_their_rows(bellmix, covariance):
    X = np.random.default_rng(0).normal(size=(3000, 2))
    X = X @ {"diag": np.diag([1, 50]), "spherical": np.eye(2)}.get(covariance, [[1, 80], [0, 50]])
    np.save(bellmix.folder / "x.npy", X + np.array([1e9, 0]))
    bellmix("fit", "x.npy", "-k", 1, "--covariance", covariance, "-o", "m.bmx")
    (panel,) = panels(bellmix("plot", "m.bmx", "x.npy"))
    (ellipse,) = panel.iter(f"{SVG}ellipse")
    x, y, degrees = map(float, re.findall(r"[-\d.]+", ellipse.get("transform")))
    turned = (dots(panel) @ [1, 1j] - complex(x, y)) * np.exp(-1j * np.radians(degrees))
    reach = np.hypot(turned.real / float(ellipse.get("rx")), turned.imag / float(ellipse.get("ry")))
    assert len(reach) == 3000
    assert np.mean(reach < 1) == pytest.approx(0.95, abs=0.012)


def test_the_columns_shown_decide_the_layout(bellmix, model, penguins):
    assert len(panels(bellmix("plot", model, penguins))) == 10
    pair = bellmix("plot", model, penguins, "--show", "Body Mass (g),1")
    assert {"body_mass_g", "bill_length_mm"} <= set(texts(pair))
    assert len(dots(*panels(pair))) == 342
    assert "density" in texts(bellmix("plot", model, penguins, "--show", "bill_depth_mm"))
    assert len(dots(panels(bellmix("plot", model))[1])) == 0
    assert "wings" in bellmix.error("plot", model, "--show", "wings")


def test_many_rows_are_sampled_evenly(bellmix):
    np.save(
        bellmix.folder / "x.npy",
        np.arange(250000.0)[:, None] * [1, 1] + np.random.default_rng(0).normal(size=(250000, 2)),
    )
    bellmix("fit", "x.npy", "-k", 1, "-o", "m.bmx")
    svg = bellmix("plot", "m.bmx", "x.npy", "--max-points", 2000)
    assert "A sample of 2000 of 250000 rows" in texts(svg)[-1]
    assert np.histogram(dots(*panels(svg))[:, 0], 5)[0] == pytest.approx([400] * 5, abs=65)


@pytest.mark.parametrize("scale", [1e-140, 1, 1e140])
def test_odd_names_and_values_stay_well_formed(bellmix, scale):
    names = ["</text><script>&", "é\x01", "w" * 500]
    frame = pd.DataFrame(scale * np.random.default_rng(0).normal(size=(200, 3)), columns=names)
    frame[names[2]] = 7.0
    frame.iloc[0, 0] = 1000 * scale
    data = bellmix.write(frame.to_csv(index=False))
    bellmix("select", data, "-k", "1..2", "-o", "m.bmx", "--plot", "bic.svg")
    svg = bellmix("plot", "m.bmx", data)
    assert {names[0], "é?"} <= set(texts(svg))
    assert "(1 off the scale)" in texts(svg)[-1]
    assert not re.search(r"\b(nan|inf)\b", svg + (bellmix.folder / "bic.svg").read_text())


def test_rows_take_the_colours_of_known_classes(bellmix, model, penguins):
    svg = bellmix("plot", model, penguins, "--show", "1,2", "--color-by", "sex", "--contours")
    assert {"sex", "female", "male", "unknown"} <= set(texts(svg))
    assert "<ellipse" not in svg
    counts = {}
    for path in panels(svg)[0].iter(f"{SVG}path"):
        counts[path.get("stroke")] = counts.get(path.get("stroke"), 0) + len(dots(path))
    assert counts == {"#0072b2": 165, "#e69f00": 168, "#999": 9, "#222": 0}
    assert "a picture holds 48" in bellmix.error(
        "plot", model, penguins, "--color-by", "body_mass_g"
    )
    assert "needs DATA" in bellmix.error("plot", model, "--color-by", "sex", status=2)


def test_classes_stay_text(bellmix):
    data = bellmix.write("x,c\n1,-1\n2,</text>\n4,\x01\n")
    bellmix("fit", data, "-k", 1, "--columns", "x", "-o", "m.bmx")
    assert {"-1", "</text>", "?"} <= set(texts(bellmix("plot", "m.bmx", data, "--color-by", "c")))


def test_limits_cut_the_axes(bellmix, model, penguins):
    plot = "plot", model, penguins, "--show", "1,2", "--limits"
    svg, table = bellmix(*plot, "bill_length_mm=40..50,2=..18"), pd.read_csv(penguins)
    inside = table.bill_length_mm.between(40, 50) & (table.bill_depth_mm <= 18)
    assert len(dots(*panels(svg))) == inside.sum()
    assert f"({342 - inside.sum()} off the scale)" in texts(svg)[-1]
    assert not re.search(r"\b(nan|inf)\b", bellmix(*plot, "1=0..1e-290,2=1e300..", "--contours"))
    for limits, fault in (
        ("1=5..2", "rise"),
        ("1=5", "range"),
        ("1=a..", "number"),
        ("3=0..", "--show"),
    ):
        assert fault in bellmix.error(*plot, limits)
