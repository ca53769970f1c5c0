"""The types of string arguments: that they are the library's names, and that mypy holds to them."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import bellmix
from bellmix import _fisher_vector, _kaldi, typing
from bellmix._capi import MISSING, fixed, forms, mixture, select
from bellmix._input.arguments import EstimatorArguments
from bellmix._model.handle import MODEL_FORMATS
from bellmix._selection.search import _ONE_MODEL_ARGUMENTS

ROOT = Path(__file__).resolve().parents[2]

NAMES = {
    "CovarianceType": forms.FORMS,
    "Algorithm": mixture.ALGORITHMS,
    "InitParams": mixture.STARTS,
    "Missing": MISSING,
    "ParameterName": mixture.PARAMETER_NAMES,
    "WeightPrior": mixture.WEIGHT_PRIORS,
    "Criterion": select.CRITERIA,
    "ModelFormat": MODEL_FORMATS,
    "ArchiveFormat": ("auto", *_kaldi._FORMATS),
    "FisherConvention": _fisher_vector._CONVENTIONS,
    "FisherPart": _fisher_vector._PARTS,
    "PwlFunction": fixed.FUNCTIONS,
}

# Each call, with a right value and a wrong one.
CALLS = [
    ("bellmix.GaussianMixture(covariance_type={})", "diag", "diagonal"),
    ("bellmix.GaussianMixture(algorithm={})", "em", "EM"),
    ("bellmix.GaussianMixture(init_params={})", "k-means++", "kmeans++"),
    ("bellmix.GaussianMixture(freeze=[{}])", "means", "mean"),
    ("bellmix.GaussianMixture(freeze={{{}: [0]}})", "means", "mean"),
    ("bellmix.GaussianMixture(freeze={})", "means", "mean"),
    ("bellmix.GaussianMixture.from_parameters(X, X, X, {})", "VEV", "VEX"),
    ("bellmix.StudentMixture(covariance_type={})", "tied", "shared"),
    ("bellmix.BayesianGaussianMixture(missing={})", "marginalize", "marginalise"),
    (
        "bellmix.BayesianGaussianMixture(weight_concentration_prior_type={})",
        "dirichlet_process",
        "dirichlet",
    ),
    ("bellmix.MixtureClassifier(covariance_types={})", "all", "any"),
    ("bellmix.select(X, covariance_types=['full', {}])", "diag", "diagonal"),
    ("bellmix.select(X, criterion={})", "icl", "BIC"),
    ("bellmix.select(X, missing={})", "error", "drop"),
    ("bellmix.select(X).model(2, {})", "diag", "diagonal"),
    ("bellmix.fit_many([X], 2, covariance_type={})", "diag", "diagonal"),
    ("bellmix.likelihood_ratio_test(X, {})", "diag", "diagonal"),
    ("model.adapt(X, update={})", "weights", "variances"),
    ("model.save('model', {})", "json", "yaml"),
    ("bellmix.fisher_vector(X, model, {})", "yael", "opencv"),
    ("bellmix.fisher_vector(X, model, parts=[{}])", "variances", "covariances"),
    ("bellmix.read_archive('feats', {})", "scp", "txt"),
    ("bellmix.pwl.design({}, 2048)", "tanh", "tan"),
]

PRELUDE = """\
import numpy as np
import bellmix
class Tensor:
    def data_ptr(self) -> int: return 0
    def backward(self) -> None: ...
X, model = np.zeros((9, 2)), bellmix.GaussianMixture()
model.score_samples(Tensor()).backward()
model.score_samples(X).astype(int)
"""


def test_each_literal_has_the_librarys_names():
    literals = {
        name: set(get_args(value)) for name, value in vars(typing).items() if get_args(value)
    }
    assert literals == {name: set(names) for name, names in NAMES.items()}


def test_the_keywords_of_select_are_the_estimators():
    keywords = {*bellmix.GaussianMixture().get_params(), *bellmix.StudentMixture().get_params()}
    own = {"n_components", "covariance_type", *_ONE_MODEL_ARGUMENTS}
    assert EstimatorArguments.__optional_keys__ == keywords - own


def is_ours(function):
    return str(getattr(function, "__module__", "")).startswith("bellmix")


def public_functions():
    for module in bellmix, bellmix.pwl, bellmix.integer:
        for value in (getattr(module, name) for name in module.__all__):
            members = inspect.getmembers(value) if inspect.isclass(value) else [("", value)]
            for name, member in members:
                is_public = name == "__init__" or not name.startswith("_")
                if is_public and inspect.isroutine(member) and is_ours(member):
                    yield member


def test_a_plain_string_is_a_name_that_the_caller_chooses():
    """Or a device's, which may end in any number."""
    plain = {
        name
        for function in public_functions()
        if not function.__qualname__.startswith(("Graph.", "Program.", "Fits.__init__"))
        for name, parameter in inspect.signature(function).parameters.items()
        if re.search(r"\bstr\b", text := str(parameter.annotation)) and "_SupportsArray" not in text
    }
    assert plain == {"checkpoint", "color_by", "device", "path", "values"}


def test_mypy_takes_each_right_value_and_catches_each_wrong_one(tmp_path):
    pytest.importorskip("mypy")
    lines = [call.format(repr(value)) for call, *values in CALLS for value in values]
    (tmp_path / "program.py").write_text(PRELUDE + "\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--config-file", ROOT / "pyproject.toml"]
    done = subprocess.run(
        [*command, "--follow-imports=silent", "program.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(ROOT / "python")},
        capture_output=True,
        text=True,
    )
    program = (tmp_path / "program.py").read_text().splitlines()
    caught = re.findall(r"^program.py:(\d+): error", done.stdout, re.MULTILINE)
    assert {program[int(line) - 1] for line in caught} == set(lines[1::2]), (
        done.stdout + done.stderr
    )
