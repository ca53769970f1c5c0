"""Runs each test here on every available device. Pick one with `pytest -k cuda`."""

import math
import os
import re
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path

import pytest

from bellmix import GaussianMixture, devices

# Stopping after a set number of iterations is the rule here, and so are components on few rows.
QUIET = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::bellmix.CollapseWarning"
)

DEVICES = {device.name: device.description for device in devices() if device.available}
POCL = ("pthread-", "cpu-")  # how its descriptions start
LARGE = re.compile(r"\b(2048|200-100|sift128|sift64|patch64)\b")  # in a case's name


def sample(cases):
    """PoCL imitates a GPU slowly, so it gets a few of a test's small cases, always the same."""
    small = [case for case in cases if not LARGE.search(case.name)]
    small.sort(key=lambda case: zlib.crc32(case.name.encode()))
    return small[: math.ceil(1.5 * math.sqrt(len(small)))]


def pytest_collection_modifyitems(items):
    on_pocl = defaultdict(list)
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(QUIET)
            device = hasattr(item, "callspec") and item.callspec.params.get("device")
            if DEVICES.get(device, "").startswith(POCL) and not os.environ.get("BELLMIX_TEST_ALL"):
                on_pocl[item.function].append(item)
    for cases in on_pocl.values():
        for case in set(cases) - set(sample(cases)):
            case.add_marker(pytest.mark.skip(reason="PoCL runs a sample; see BELLMIX_TEST_ALL"))


@pytest.fixture(scope="session", params=list(DEVICES))
def device(request):
    return request.param


@pytest.fixture(scope="session")
def mixture(device):
    """The estimator, seeded and on the device."""
    return partial(GaussianMixture, device=device, random_state=0)


@pytest.fixture(scope="session")
def given(device):
    """`from_parameters`, on the device."""
    return lambda *arguments: GaussianMixture.from_parameters(*arguments).set_params(device=device)
