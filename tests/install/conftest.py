import os
import shutil
import subprocess
import sys

import pytest

FIT = """
import importlib.resources, sys
import bellmix
assert bellmix.__file__.startswith(sys.prefix)
assert (importlib.resources.files("bellmix") / "py.typed").is_file()
print(*sorted(bellmix.GaussianMixture(2).fit([[-1], [1], [99], [101]]).means_.round().ravel() + 1))
"""


class Environment:
    """A new virtual environment outside the checkout, whose PATH has only the tools it is given."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "venv"
        subprocess.run([sys.executable, "-m", "venv", self.prefix], check=True)
        hidden = ("PYTHON", "BELLMIX", "CUDA", "CMAKE")
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
        self.variables |= {"PATH": str(self.prefix / "bin"), "CC": "cc"}

    def add_tools(self, *names):
        for name in names:
            (self.prefix / "bin" / name).symlink_to(shutil.which(name))

    def run(self, *command, status=0):
        """Returns what the command prints, or its errors if it is meant to fail."""
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def check_package(self):
        assert self.run("python", "-c", FIT).split() == ["1.0", "101.0"]

    def check_command(self):
        (self.folder / "two groups.csv").write_text("x\n-1\n1\n99\n101\n")
        self.run("bellmix", "fit", "two groups.csv", "-k", "2", "-o", "model.bmx")
        labels = self.run("bellmix", "predict", "model.bmx", "two groups.csv").split()[1:]
        assert labels in (["0", "0", "1", "1"], ["1", "1", "0", "0"])
        assert "absent.csv" in self.run("bellmix", "fit", "absent.csv", "-k", "2", status=1)
        assert (self.prefix / "share/man/man1/bellmix.1").is_file()


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)
