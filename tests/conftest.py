"""Fixtures that every test folder shares."""

import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data_dir() -> Path:
    """The public data sets, which are kept beside the checkout and read in place."""
    if not SHARED_DATA.is_dir():
        reason = f"the test data are not at {SHARED_DATA}"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA
