"""The R package, installed from its tarball, beside Python and the command."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bellmix
from r_package import LIBRARY, ROOT, install, run_r

PENGUINS = pd.read_csv(ROOT / "examples/data/penguins.csv").iloc[:, 2:6]
COMPLETE = PENGUINS.dropna()
COUNTS = np.arange(len(COMPLETE)) % 3

# Numbers pass as bytes, since R's reading of decimals can differ in the last bit.
PRELUDE = f"""
library(bellmix)
values <- readBin("penguins.f64", "double", {PENGUINS.size})
penguins <- as.data.frame(matrix(values, ncol = 4, byrow = TRUE))
names(penguins) <- c{tuple(PENGUINS.columns)}
complete <- na.omit(penguins)
counts <- (seq_len(nrow(complete)) - 1) %% 3
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.ascontiguousarray(PENGUINS).tofile("penguins.f64")


def numbers_from_r(expression):
    run_r(f'{PRELUDE}writeBin(as.double({expression}), "out.f64")')
    return np.fromfile("out.f64")


def command(*arguments):
    return subprocess.check_output([ROOT / "build/bellmix", *map(str, arguments)], text=True)


def gaussians(X=PENGUINS, sample_weight=None, **options):
    mixture = bellmix.GaussianMixture(3, missing="marginalize", random_state=7, **options)
    return mixture.fit(X, sample_weight=sample_weight)


FITS = {
    "bellmix(penguins, 3, seed = 7)": gaussians,
    "bellmix(penguins, 3, 'VEV', seed = 7)": lambda: gaussians(covariance_type="VEV"),
    "bellmix(penguins, 3, noise = TRUE, seed = 7)": lambda: gaussians(noise=True),
    "bellmix(complete, 3, weights = counts, seed = 7)": lambda: gaussians(COMPLETE, COUNTS),
    "bellmix(penguins, 3, 'diag', algorithm = 'em', restarts = 3, seed = 7)": lambda: gaussians(
        covariance_type="diag", algorithm="em", n_init=3
    ),
    "bellmix(complete, 3, factors = 1, seed = 7)": lambda: bellmix.GaussianMixture(
        3, covariance_type="factor", n_factors=1, random_state=7
    ).fit(COMPLETE),
    "bellmix(complete, 3, df = 'auto', seed = 7)": lambda: bellmix.StudentMixture(
        3, random_state=7
    ).fit(COMPLETE),
    "bellmix_select(penguins, 1:4, criterion = 'icl', seed = 7)$best": lambda: (
        bellmix.select(
            PENGUINS, range(1, 5), criterion="icl", missing="marginalize", random_state=7
        ).best
    ),
}


@pytest.mark.parametrize("call", FITS)
def test_one_seed_gives_pythons_file_byte_for_byte(call):
    FITS[call]().save("python.bmx")
    run_r(f'{PRELUDE}write_bellmix({call}, "r.bmx")')
    assert Path("r.bmx").read_bytes() == Path("python.bmx").read_bytes()


@pytest.mark.parametrize("name", ["model.bmx", "model.json"])
def test_pythons_file_scores_and_samples_alike_in_r(name):
    model = gaussians(noise=True)
    model.save(name)
    found = numbers_from_r(f"""{{
        model <- read_bellmix("{name}")
        backwards <- rev(penguins)
        drawn <- simulate(model, 5, seed = 7)
        c(predict(model, backwards), predict(model, backwards, "log_density"),
          t(predict(model, backwards, "prob")[, 1:3]), t(drawn[order(attr(drawn, "component")), ]))
    }}""")
    wanted = (
        model.predict(PENGUINS) + 1,
        model.score_samples(PENGUINS),
        model.predict_proba(PENGUINS),
        model.sample(5)[0],
    )
    np.testing.assert_array_equal(found, np.concatenate(wanted, axis=None))


def test_the_command_matches_the_columns_of_rs_file_by_name():
    labels = numbers_from_r('predict(write_bellmix(bellmix(rev(penguins), 3), "r.bmx"))')
    printed = command("predict", "r.bmx", ROOT / "examples/data/penguins.csv")
    np.testing.assert_array_equal(np.array(printed.split()[1:], int) + 1, labels)
    assert list(bellmix.load("r.bmx").feature_names_in_) == list(PENGUINS.columns[::-1])


def test_the_commands_model_of_unnamed_columns_goes_by_position_and_keeps_them():
    COMPLETE.to_csv("bare.csv", header=False)
    command("fit", "bare.csv", "-k", 3, "--columns", "2..5", "-o", "bare.bmx")
    labels = numbers_from_r('predict(write_bellmix(read_bellmix("bare.bmx"), "r.bmx"), complete)')
    printed = command("predict", "r.bmx", "bare.csv")
    np.testing.assert_array_equal(np.array(printed.split()[1:], int) + 1, labels)
    assert Path("r.bmx").read_bytes() == Path("bare.bmx").read_bytes()


@pytest.mark.parametrize("sample", sorted(ROOT.glob("tests/samples/*.bmx")), ids=lambda p: p.name)
def test_every_version_of_the_model_file_is_read(sample):
    means = numbers_from_r(f'read_bellmix("{sample}")$means')
    np.testing.assert_array_equal(means, bellmix.load(sample).means_.ravel())


def test_it_has_the_librarys_kernels_for_every_instruction_set():
    def kernels(library):
        symbols = subprocess.check_output(["nm", library], text=True)
        return set(re.findall(r" (bmx_kernels_\w+)$", symbols, re.MULTILINE))

    install()
    ours = kernels(LIBRARY / "bellmix/libs/bellmix.so")
    wanted = {name for name in kernels(ROOT / "build/libbellmix.so") if name.endswith("_64")}
    assert len(wanted) > 1
    assert wanted <= ours


def test_it_has_the_librarys_version():
    assert run_r('cat(format(packageVersion("bellmix")))') == bellmix.__version__
