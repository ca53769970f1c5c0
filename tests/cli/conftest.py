"""Running the command. BELLMIX_COMMAND picks another build of it, such as the sanitised one."""

import io
import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


class Command:
    """Runs bellmix in a scratch folder."""

    path = Path(os.environ.get("BELLMIX_COMMAND", ROOT / "build/bellmix")).resolve()

    def __init__(self, folder):
        self.folder = folder
        self.notes = ""  # the latest run's standard error

    def write(self, content, name="data.csv"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def line(self, *arguments):
        return [self.path, *map(str, arguments)]

    def attempt(self, *arguments, stdin=b"", stdout=subprocess.PIPE, **options):
        done = subprocess.run(
            self.line(*arguments),
            cwd=self.folder,
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            **options,
        )
        self.notes = done.stderr.decode(errors="replace")
        assert all(line.startswith("bellmix: ") for line in self.notes.split("\n")[:-1]), self.notes
        assert self.notes.count("bellmix: error: ") == (done.returncode != 0), self.notes
        return done

    def __call__(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, self.notes
        return done.stdout.decode()

    def error(self, *arguments, status=1, **options):
        """The message of a run that must fail."""
        assert self.attempt(*arguments, **options).returncode == status, self.notes
        return self.notes.splitlines()[-1]

    def csv(self, *arguments, **options):
        """The output as a frame. Python parses the floats, since some pandas round them badly."""
        text = self(*arguments, **options)
        frame, cells = (pd.read_csv(io.StringIO(text), dtype=dtype) for dtype in (None, object))
        return frame.assign(**cells[frame.select_dtypes(float).columns].astype(float))

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def summary(self, data, *arguments, **options):
        """One Gaussian's fit, which changes if any number in the file is read differently."""
        return self.json("fit", data, "-k", 1, *arguments, **options)


@pytest.fixture
def bellmix(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def faithful(data_dir):
    return data_dir / "tables/faithful.csv"


@pytest.fixture(scope="session")
def penguins():
    return ROOT / "examples/data/penguins.csv"


@pytest.fixture
def model(bellmix, penguins):
    """Three components over the penguins' four measurements."""
    bellmix("fit", penguins, "-k", 3, "--columns", "3..6", "--missing", "drop", "-o", "model.bmx")
    return bellmix.folder / "model.bmx"
