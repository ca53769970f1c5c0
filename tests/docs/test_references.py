"""What the manual points at exists, and what the product has is in the manual."""

import re
import subprocess

import pytest
from manual import PAGES, ROOT, prose
from sklearn.mixture import GaussianMixture

import bellmix
import chart

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unmentioned(names, pattern, *pages):
    """The names for which `pattern`, with the name in place of {}, is on none of the pages."""
    text = "".join((ROOT / page).read_text() for page in pages)
    return [name for name in names if not re.search(pattern.format(re.escape(name)), text)]


def help_of(*subcommand):
    return subprocess.check_output([ROOT / "build/bellmix", *subcommand, "--help"], text=True)


@pytest.fixture(scope="module")
def subcommands():
    names = re.findall(r"^  (\w+)", help_of().split("Commands:")[1].split("\n\n")[0], re.MULTILINE)
    assert "fit" in names
    return names


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_files_that_are_named_exist(page):
    folders = "bench|cli|cmake|docs|examples|include|python|r|scripts|src|tests"
    paths = re.findall(rf"[` ]((?:{folders})/[\w./-]*\w)", page.read_text())
    assert [path for path in paths if "NAME" not in path and not (ROOT / path).exists()] == []


@each_page
def test_c_names_exist(page):
    private = "src/**/*.h" if page.name == "architecture.md" else "src/backend/*.h"
    sources = (*ROOT.glob("include/bellmix/*.h"), *ROOT.glob(private))
    c_name = r"\b(?:bmx|BMX)_\w+"
    declared = set(re.findall(c_name, "".join(path.read_text() for path in sources)))
    assert set(re.findall(c_name, prose(page))) - declared == set()


@each_page
def test_pip_extras_exist(page):
    extras = re.findall(r"pip install '\.\[(\w+)\]'", page.read_text())
    assert unmentioned(extras, r"\n{} = \[", "pyproject.toml") == []


def test_the_readme_lists_every_page():
    assert unmentioned([page.name for page in PAGES[1:]], r"\|.*\(docs/{}\)", "README.md") == []


def test_every_header_is_listed():
    headers = [path.name for path in ROOT.glob("include/bellmix/*.h")]
    assert unmentioned(headers, r"\|.*`{}`", "docs/c-library.md") == []


def test_every_subcommand_is_listed(subcommands):
    assert unmentioned(subcommands, r"\n\| `{}\b", "docs/command.md") == []


def test_every_option_is_explained(subcommands):
    helps = "".join(map(help_of, subcommands))
    options = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", helps, re.MULTILINE))
    assert "--seed" in options
    unexplained = unmentioned(options, r"{}(?![\w-])", *PAGES)
    # One page gives its options under the names that Python and C have for them.
    shared_names = [option[2:].replace("-", "_") for option in unexplained]
    assert unmentioned(shared_names, "`{}`", "docs/fisher-vectors.md") == []


def test_every_python_name_is_listed():
    added = set(dir(bellmix.GaussianMixture)) - set(dir(GaussianMixture))
    added |= set(bellmix.GaussianMixture().get_params()) - set(GaussianMixture().get_params())
    names = [name for name in (*bellmix.__all__, *added) if not name.startswith(("_", "set_"))]
    assert unmentioned(names, r"[`.]{}\b", "docs/python.md") == []


def test_every_r_name_is_listed():
    namespace = (ROOT / "r/NAMESPACE").read_text()
    exported = re.search(r"^export\((.*)\)", namespace, re.MULTILINE)[1].split(", ")
    generics = re.findall(r"^S3method\((\w+),", namespace, re.MULTILINE)
    assert unmentioned([*exported, *generics], r"\n\|.*`{}\(", "docs/r.md") == []


def test_the_chart_shows_the_tables():
    assert (ROOT / "docs/speed.svg").read_text() == chart.draw(), "run python bench/chart.py"
