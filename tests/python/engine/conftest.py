"""Runs each test here on every available device. Pick one with `pytest -k cuda`."""

import os
import re
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from bellmix import GaussianMixture, _capi

# Stopping after a set number of iterations is the rule here, and so is data in odd units.
QUIET = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:reg_covar=.* drowns"
)


def pytest_collection_modifyitems(items):
    """PoCL imitates a GPU slowly. Unless BELLMIX_TEST_ALL is set, it runs a test's first cases and
    then every fifth."""
    seen = Counter()
    for item in items:
        if not item.path.is_relative_to(Path(__file__).parent):
            continue
        item.add_marker(QUIET)
        device = getattr(item, "callspec", None) and item.callspec.params.get("device")
        if DEVICES.get(device, "").startswith(POCL) and not os.environ.get("BELLMIX_TEST_ALL"):
            seen[item.function] += 1
            if seen[item.function] > 4 and seen[item.function] % 5:
                item.add_marker(pytest.mark.skip(reason="PoCL runs a sample"))


def devices():
    for index in range(_capi.lib.bmx_device_count()):
        device = _capi.Device()
        _capi.lib.bmx_device_info(index, device)
        if device.available:
            yield device.name.decode(), device.description.decode()


DEVICES = dict(devices())
POCL = ("pthread-", "cpu-")  # how its descriptions start


@pytest.fixture(scope="session", params=list(DEVICES))
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def _spare_pocl(request):
    """Of the largest cases, PoCL runs only the plain float32 ones."""
    name = request.node.name
    large = re.search(r"\b(200|2048|sift128|sift64|patch64|6001|30011)\b", name)
    plain = "float32" in name and not any(
        move in name for move in ("shifted", "shrunk", "enlarged")
    )
    if large and not plain and DEVICES[request.getfixturevalue("device")].startswith(POCL):
        pytest.skip("too slow on PoCL")


@pytest.fixture(scope="session")
def mixture(device):
    """The estimator, seeded and on the device."""
    return partial(GaussianMixture, device=device, random_state=0)


@pytest.fixture(scope="session")
def given(device):
    """`from_parameters`, on the device."""
    return lambda *arguments: GaussianMixture.from_parameters(*arguments).set_params(device=device)
