"""Fixtures for the Python package's tests and the engine's."""

import csv

import numpy as np
import pytest

pytest.register_assert_rewrite("reference")

from reference import COVARIANCE_TYPES, FLOATS, normal  # noqa: E402

# Each table's numeric columns; None means all of them.
TABLES = {
    "tables/faithful": None,
    "tables/iris": slice(0, 4),
    "tables/acidity": None,
    "tables/wine": slice(1, None),
    "tables/gvhd-pos": None,
    "tables/gvhd-control": None,
    "tables/penguins": slice(2, 6),
    "tables/quakes": slice(1, None),
    "tables/nyc-weather": ["temp", "dewp", "humid", "wind_speed", "pressure"],
    "tables/usgs-earthquakes": ["time", "longitude", "latitude", "mag"],
    "points/autzen-utm": None,
}


@pytest.fixture(scope="session")
def table(data_dir):
    """Reads a public table's numeric columns, leaving out the rows with missing values."""

    def read(name, columns=None):
        (path,) = (path for path in TABLES if path.endswith(f"/{name}"))
        with (data_dir / f"{path}.csv").open(newline="") as file:
            header, *lines = csv.reader(file)
        columns = columns or TABLES[path] or slice(None)
        if isinstance(columns, list):
            columns = [header.index(column) for column in columns]
        cells = np.array(lines)[:, columns]
        return cells[~np.isin(cells, ["", "NA"]).any(1)].astype(np.float64)

    return read


@pytest.fixture(params=[path.split("/")[1] for path in TABLES])
def each_table(request, table):
    return table(request.param)


@pytest.fixture(params=COVARIANCE_TYPES)
def covariance_type(request):
    return request.param


@pytest.fixture(params=FLOATS)
def dtype(request):
    return request.param


@pytest.fixture
def blobs():
    """300 rows in three overlapping clusters."""
    return normal(0, (300, 2)) + np.repeat([[0, 0], [4, 0], [0, 5]], 100, axis=0)
