"""mclust's covariance forms in the command."""

import xml.etree.ElementTree as ET

import pytest


def test_a_form_is_saved_shown_and_fitted_on(bellmix, faithful):
    fit = bellmix.json("fit", faithful, "-k", 2, "--covariance", "vve", "-o", "m.bmx")
    assert fit["covariance_type"] == "VVE"
    assert 2320 < fit["bic"] < 2320.44  # mclust stops at 2320.433
    bellmix("convert", "m.bmx", "m.json")
    assert bellmix.json("show", "m.json")["covariance_type"] == "VVE"
    again = bellmix.json("fit", faithful, "--init", "m.json")
    assert (again["covariance_type"], again["bic"]) == ("VVE", pytest.approx(fit["bic"]))
    other = bellmix.json("fit", faithful, "--init", "m.bmx", "--covariance", "EEV")
    assert other["covariance_type"] == "EEV"
    assert "with VVE covariance" in bellmix.error(
        "fit", faithful, "--init", "m.bmx", "--covariance", "EEI"
    )


def test_select_ranks_all_the_forms(bellmix, faithful):
    table = bellmix.csv("select", faithful, "-k", "2,3", "--covariance", "all", "--plot", "b.svg")
    assert (len(table), table.covariance_type.nunique()) == (28, 14)
    assert list(table.covariance_type[:2]) == ["tied", "VVE"]
    picture = ET.parse(bellmix.folder / "b.svg").getroot()
    places = {text.text: float(text.get("x", 0)) for text in picture.findall(".//{*}text")}
    assert all(places[name] < float(picture.get("width")) - 60 for name in table.covariance_type)
    some = bellmix.csv("select", faithful, "-k", 2, "--covariance", "EEE, tied,VEV")
    assert sorted(some.covariance_type) == ["VEV", "tied"]


def test_mistakes_are_named(bellmix, faithful):
    for command in "fit", "select":
        message = bellmix.error(command, faithful, "-k", 2, "--covariance", "VXV", status=2)
        assert "tied (EEE)" in message
        assert 'EVV, factor, not "VXV"' in message
    prior = "--weight-prior", "dirichlet-process"
    assert "prior cannot have EII" in bellmix.error(
        "fit", faithful, "-k", 2, "--covariance", "EII", *prior
    )
